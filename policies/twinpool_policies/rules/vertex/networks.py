"""Peering, Private Service Connect, encryption keys and network file systems."""

from __future__ import annotations

from twinpool.model.findings import WARNING
from twinpool.model.node import Node
from twinpool.schema.vertex import (
    CUSTOM_JOB_SPEC,
    DNS_PEERING_CONFIG,
    ENCRYPTION_SPEC,
    LUSTRE_MOUNT,
    NFS_MOUNT,
    PERSISTENT_RESOURCE,
    PIPELINE_JOB,
    PSC_INTERFACE_CONFIG,
    RAY_SPEC,
    WORKER_POOL_SPEC,
)
from twinpool_policies.rule import Context, Problem, check, declare, rule
from twinpool_policies.rules.constraints import Problems, as_warnings, distinct, matching, stated
from twinpool_policies.rules.vertex.common import (
    API,
    DOCS,
    ID,
    accelerator_of,
    address_of,
    machine_specs,
    parse_name,
    resource_name,
)

_NETWORKED = (PERSISTENT_RESOURCE, CUSTOM_JOB_SPEC, PIPELINE_JOB)
_NFS_DOCS = f"{DOCS}/training/train-nfs-share"
_PSC_DOCS = f"{DOCS}/general/vpc-psc-i-setup"


def _same_region(reference: Node) -> Problems:
    region, other = address_of(reference.root).location, parse_name(reference.peek()).location
    if region and other and other != region:
        yield Problem(
            reference, f"{reference.key} is in {other}, outside the region {region}.", f"Use one in {region}."
        )
    elif other and "-" not in other:
        yield Problem(reference, f"{reference.key} is in {other}, which is not a region.", "Use a regional one.")


@rule("network-name", *_NETWORKED, source=f"{API} CustomJobSpec.network")
def network_name(body: Node, context: Context) -> Problems:
    """The peered network has its full name, with the project's number and not its ID."""
    pattern, form = rf"projects/[0-9]+/global/networks/{ID}", "projects/NUMBER/global/networks/NAME"
    return matching(body.at("network"), pattern, "a network's full name with the project number", form)


@rule("reserved-ranges", *_NETWORKED, source=f"{API} CustomJobSpec.reservedIpRanges")
def reserved_ranges(body: Node, context: Context) -> Problems:
    """Reserved ranges are given by name. Ranges without a network only warn."""
    for entry in body.each("reservedIpRanges"):
        yield from matching(entry, ID, "the name of a range", "the name of the allocated range, such as ml-range")
    if body.get("reservedIpRanges") and not body.has("network"):
        message = "reservedIpRanges is set without the network that they belong to."
        yield Problem(body.at("reservedIpRanges"), message, "Set network, or remove the ranges.", WARNING)


@rule("peering-accelerator", PERSISTENT_RESOURCE, CUSTOM_JOB_SPEC, source=f"{DOCS}/training/using-private-ip")
def peering_accelerator(body: Node, context: Context) -> Problems:
    """VPC peering is not combined with an accelerator that does not support it."""
    if body.get("network"):
        accelerators = (accelerator_of(spec, context) for spec in machine_specs(body))
        for name in sorted(
            {accelerator.name for accelerator in accelerators if accelerator and not accelerator.peering}
        ):
            message = f"network asks for VPC peering, which the acceleratorType {name} does not support."
            yield Problem(body.at("network"), message, "Use pscInterfaceConfig instead.")


@rule("psc-attachment", PSC_INTERFACE_CONFIG, source=_PSC_DOCS)
def psc_attachment(config: Node, context: Context) -> Problems:
    """The network attachment is a name, or a full name in the same region. DNS peering without one only warns."""
    at = config.at("networkAttachment")
    if at.get():
        pattern = rf"(projects/[^/]+/regions/[^/]+/networkAttachments/)?{ID}"
        form = "its name, or projects/PROJECT/regions/REGION/networkAttachments/NAME"
        yield from matching(at, pattern, "a network attachment", form)
        yield from _same_region(at)
    elif config.get("dnsPeeringConfigs"):
        yield Problem(at, "dnsPeeringConfigs is set without a networkAttachment.", "Name the attachment.", WARNING)


@rule("dns-domain", DNS_PEERING_CONFIG, source=f"{API} DnsPeeringConfig")
def dns_domain(config: Node, context: Context) -> Problems:
    """A peered DNS domain ends in a dot."""
    return matching(
        config.at("domain"), r"\S*\.", "a DNS name with its final dot", "a form such as corp.example. instead"
    )


@rule("encryption-key", ENCRYPTION_SPEC, source=f"{DOCS}/general/cmek")
def encryption_key(encryption: Node, context: Context) -> Problems:
    """The key has its full name, and is in the resource's region."""
    at = encryption.at("kmsKeyName")
    yield from resource_name(at, "a key", "projects/PROJECT/locations/REGION/keyRings/RING/cryptoKeys/KEY")
    yield from _same_region(at)


def _private_address(at: Node) -> Problems:
    from ipaddress import ip_address  # only bodies with mounts pay for it

    if not at.get():
        return
    fix = "Use the server's private address, such as 10.0.0.2."
    try:
        if ip_address(at.value).is_global:
            yield Problem(at, f"{stated(at)}, which is a public address.", fix)
    except ValueError:
        yield Problem(at, f"{stated(at)}, which is not an IP address.", fix)


ADDRESS = declare("mount-address", "A file server is given by its private IP address.", source=_NFS_DOCS)


@check(ADDRESS, NFS_MOUNT)
def nfs_address(mount: Node, context: Context) -> Problems:
    return _private_address(mount.at("server"))


@check(ADDRESS, LUSTRE_MOUNT)
def lustre_address(mount: Node, context: Context) -> Problems:
    return _private_address(mount.at("instanceIp"))


@rule("nfs-path", NFS_MOUNT, source=f"{API} NfsMount")
def nfs_path(mount: Node, context: Context) -> Problems:
    """The exported path starts with a slash."""
    return matching(mount.at("path"), r"(?s)/.*", "an absolute path", "a leading slash, as in /share")


@rule("mount-point", WORKER_POOL_SPEC, RAY_SPEC, source=f"{API} NfsMount, LustreMount", severity=WARNING)
def mount_point(holder: Node, context: Context) -> Problems:
    """Each mount has its own mount point."""
    for key in ("nfsMounts", "lustreMounts"):
        yield from distinct((mount.at("mountPoint") for mount in holder.each(key)), lambda point: point.strip("/"))


MOUNT_NETWORK = declare(
    "mount-network", "NFS mounts have peering or a PSC interface. For Lustre this only warns.", source=_NFS_DOCS
)


def _reachable(body: Node, key: str, holders: list[Node]) -> Problems:
    if any(holder.peek(key) for holder in holders) and not (
        body.has("network") or body.has("pscInterfaceConfig", "networkAttachment")
    ):
        message = f"{key} is set, but no network leads to the server."
        yield Problem(body.at("network"), message, "Set network or pscInterfaceConfig.networkAttachment.")


@check(MOUNT_NETWORK, CUSTOM_JOB_SPEC)
def job_mount_network(job: Node, context: Context) -> Problems:
    pools = job.each("workerPoolSpecs")
    yield from _reachable(job, "nfsMounts", pools)
    yield from as_warnings(_reachable(job, "lustreMounts", pools))


@check(MOUNT_NETWORK, RAY_SPEC)
def ray_mount_network(ray: Node, context: Context) -> Problems:
    return _reachable(ray.root, "nfsMounts", [ray])

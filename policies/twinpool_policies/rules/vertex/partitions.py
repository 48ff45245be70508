"""GPUs that are cut into MIG slices, and replicas that span several hosts."""

from __future__ import annotations

from twinpool.catalog.hardware import Accelerator, Machine
from twinpool.model.findings import WARNING, either
from twinpool.model.node import Node
from twinpool.model.values import show
from twinpool.schema.vertex import CUSTOM_JOB_SPEC, MACHINE_SPEC, PERSISTENT_RESOURCE, SERVING_MACHINE_SPEC
from twinpool_policies.rule import Context, Problem, check, declare, rule
from twinpool_policies.rules.constraints import Problems, stated, within
from twinpool_policies.rules.vertex.common import API, DOCS, accelerator_of, is_tpu, machine_of, machine_specs, setting

_SPEC = f"{API} MachineSpec"


def _valid_sizes(accelerator: Accelerator, machine: Machine | None) -> str:
    fixed = machine.fixed_accelerator if machine else None
    gpus, where = (fixed[1], f"on one {machine.name}") if machine and fixed else (1, "on each GPU")
    sizes = either(
        f"{size} ({gpus * instances})"
        for size, instances in accelerator.partitions.items()
        if size not in accelerator.doubtful_partitions
    )
    return f"Use {sizes}; in brackets are the slices {where}."


@rule("partition-size", MACHINE_SPEC, SERVING_MACHINE_SPEC, source=f"{DOCS}/predictions/configure-compute")
def partition_size(spec: Node, context: Context) -> Problems:
    """The partition size is one that the accelerator supports."""
    size = spec.get("gpuPartitionSize")
    if not size:
        return
    at, machine, accelerator = spec.at("gpuPartitionSize"), machine_of(spec, context), accelerator_of(spec, context)
    if accelerator and accelerator.partitions:
        if size not in accelerator.partitions:
            message = f"{stated(at)}, which {accelerator.name} does not support."
            yield Problem(at, message, _valid_sizes(accelerator, machine))
        elif size in accelerator.doubtful_partitions:
            message = f"{stated(at)}, which {accelerator.name} supports but Google's device plugin does not list."
            yield Problem(at, message, _valid_sizes(accelerator, machine), WARNING)
    elif accelerator or (setting(spec, "acceleratorType") is None and spec.get("machineType")):
        able = [other.name for other in context.catalog.accelerators.values() if size in other.partitions]
        fault = f"{accelerator.name} cannot be partitioned" if accelerator else "there is no GPU to partition"
        fix = f"Remove it, or use a machine with {either(able)}." if able else "Remove it."
        yield Problem(at, f"{stated(at)}, but {fault}.", fix)


@rule("partition-count", MACHINE_SPEC, SERVING_MACHINE_SPEC, source=_SPEC)
def partition_count(spec: Node, context: Context) -> Problems:
    """With a partition size, acceleratorCount is 1, however many GPUs the machine has."""
    size = spec.get("gpuPartitionSize")
    if size and spec.get("acceleratorCount", default=0) > 1:
        at = spec.at("acceleratorCount")
        message = f"{stated(at)}, but with the gpuPartitionSize {show(size)} it must be 1."
        yield Problem(at, message, "Set acceleratorCount to 1: every GPU of the machine is still partitioned.")


@rule("multihost-count", MACHINE_SPEC, SERVING_MACHINE_SPEC, source=f"{DOCS}/predictions/use-multihost-gpu")
def multihost_count(spec: Node, context: Context) -> Problems:
    """The number of nodes in a replica is positive. Several nodes without whole GPUs only warn."""
    nodes = setting(spec, "multihostGpuNodeCount")
    if nodes is None:
        return
    at = spec.at("multihostGpuNodeCount")
    if nodes < 0:
        yield from within(at, 1)
    elif spec.has("gpuPartitionSize"):
        message = f"{stated(at)}, but with a gpuPartitionSize a replica is one slice of one GPU."
        yield Problem(at, message, "Remove one of the two.", WARNING)
    elif is_tpu(spec, context) or not (setting(spec, "acceleratorType") or accelerator_of(spec, context)):
        yield Problem(at, f"{stated(at)}, but the machine has no GPUs.", "Remove it.", WARNING)


UNCONFIRMED = declare(
    "feature-unconfirmed",
    "The API has GPU partitions, multihost nodes and TPUs, but Google documents none of them for pools, "
    "and only TPUs for jobs.",
    source=f"{DOCS}/training/persistent-resource-overview",
    severity=WARNING,
)


def _unconfirmed(body: Node, context: Context, place: str, *, tpus: bool) -> Problems:
    """One warning for the whole body, at the first use."""
    uses: dict[str, Node] = {}
    for spec in machine_specs(body):
        if spec.peek("gpuPartitionSize"):
            uses.setdefault("GPU partitions (gpuPartitionSize)", spec.at("gpuPartitionSize"))
        if (spec.peek("multihostGpuNodeCount") or 0) > 1:
            uses.setdefault("multihost nodes (multihostGpuNodeCount)", spec.at("multihostGpuNodeCount"))
        if tpus and is_tpu(spec, context):
            uses.setdefault("TPUs", spec.at("machineType"))
    if uses:
        message = f"Google does not document {either(uses)} for {place}, so the service may refuse or ignore them."
        yield Problem(next(iter(uses.values())), message, "Try them at a small size first.")


@check(UNCONFIRMED, PERSISTENT_RESOURCE)
def unconfirmed_on_pools(cluster: Node, context: Context) -> Problems:
    return _unconfirmed(cluster, context, "pools", tpus=True)


@check(UNCONFIRMED, CUSTOM_JOB_SPEC)
def unconfirmed_on_jobs(job: Node, context: Context) -> Problems:
    if context.cluster is None:  # otherwise the cluster has the warning
        yield from _unconfirmed(job, context, "training jobs", tpus=False)

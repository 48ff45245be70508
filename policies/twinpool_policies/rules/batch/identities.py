"""Managed identities, registry credentials and user accounts."""

from __future__ import annotations

from functools import lru_cache

from twinpool.kinds.batch_pool import is_empty
from twinpool.model.findings import WARNING
from twinpool.model.node import Node
from twinpool.model.values import known
from twinpool.schema.batch import BATCH_POOL, IDENTITY, LINUX_USER, USER_ACCOUNT
from twinpool.schema.batch_nodes import CONTAINER_REGISTRY, IDENTITY_REFERENCE
from twinpool_policies.rule import Context, Problem, check, declare, rule
from twinpool_policies.rules.batch.common import API, DOCS, arm_id, system_of
from twinpool_policies.rules.constraints import Problems, as_warnings, at_most, distinct, stated, together

# How the body of an OpenSSH key starts, and how it goes on when its cipher is "none".
_OPENSSH_KEY = "b3BlbnNzaC1rZXktdjEAAAAA"
_OPENSSH_CLEAR_KEY = f"{_OPENSSH_KEY}BG5vbmU"


@lru_cache(maxsize=1)  # by the node's identity: every reference in one pool asks for the same set
def _identities(pool: Node) -> frozenset[str]:
    return frozenset((known(name) or "").lower() for name in pool.get("identity", "userAssignedIdentities", default=()))


@rule("batch-identity", IDENTITY, source=f"{API} BatchPoolIdentity")
def batch_identity(identity: Node, context: Context) -> Problems:
    """The type UserAssigned, and no other, lists the ARM IDs of identities."""
    at = identity.at("userAssignedIdentities")
    for entry in at.each():
        yield from arm_id(entry, "an identity", "Microsoft.ManagedIdentity/userAssignedIdentities/NAME")
    kind = identity.get("type")
    if kind == "UserAssigned" and not at.get():
        yield Problem(at, "The type is UserAssigned, but userAssignedIdentities is empty.", "List one, or use None.")
    elif kind == "None" and at.get():
        yield Problem(identity.at("type"), "The type is None, but userAssignedIdentities is set.", "Use UserAssigned.")


@rule("batch-identity-reference", IDENTITY_REFERENCE, source=f"{DOCS}/managed-identity-pools")
def batch_identity_reference(reference: Node, context: Context) -> Problems:
    """An identity reference names one of the pool's own identities."""
    at = reference.at("resourceId")
    if at.get(default="").lower() not in _identities(reference.root):
        message = f"{stated(at)}, which is not among the pool's userAssignedIdentities."
        yield Problem(at, message, "Name one of them, or add it to identity.userAssignedIdentities.")


@rule("batch-identity-change", BATCH_POOL, source=f"{DOCS}/batch-pool-update-properties", severity=WARNING)
def batch_identity_change(pool: Node, context: Context) -> Problems:
    """A pool's identities change only while it is empty, since existing nodes keep the old ones."""
    if context.before and _identities(pool) != _identities(context.before) and not is_empty(context.before.value):
        message = "identity changes while the pool may have nodes, so old and new nodes will differ."
        yield Problem(pool.at("identity"), message, "Scale the pool to zero first.")


@rule("batch-registry", CONTAINER_REGISTRY, source=f"{DOCS}/batch-docker-container-workloads")
def batch_registry(registry: Node, context: Context) -> Problems:
    """A registry is read with a name and a password, or with an identity. Having neither only warns."""
    has_login = registry.has("userName") or registry.has("password")
    if not registry.has("identityReference"):
        yield from together(registry, "userName", "password")
        if not has_login:
            message = "The registry has neither userName and password nor an identityReference."
            yield Problem(registry, message, "Give one of them, or leave a public registry out.", WARNING)
    elif has_login:
        message = "The registry has an identityReference as well as a userName or password."
        yield Problem(registry.at("identityReference"), message, "Keep only the identity.")


USER = declare(
    "batch-user",
    "A user's name has up to 20 characters, uid and gid come together, and Windows settings are for Windows pools. "
    "A repeated name, or Linux settings on Windows, only warn.",
    source=f"{API} UserAccount",
)


@check(USER, BATCH_POOL)
def user_names(pool: Node, context: Context) -> Problems:
    if pool.get("userAccounts"):
        yield from as_warnings(distinct(user.at("name") for user in pool.each("userAccounts")))


@check(USER, USER_ACCOUNT)
def user_account(user: Node, context: Context) -> Problems:
    yield from at_most(user.at("name"), 20)
    system = system_of(user)
    if system == "linux" and user.get("windowsUserConfiguration") is not None:
        message = "windowsUserConfiguration is set, but the pool runs Linux."
        yield Problem(user.at("windowsUserConfiguration"), message, "Remove it.")
    elif system == "windows" and user.get("linuxUserConfiguration"):
        message = "linuxUserConfiguration is ignored, since the pool runs Windows."
        yield Problem(user.at("linuxUserConfiguration"), message, "Remove it.", WARNING)


@check(USER, LINUX_USER)
def user_ids(user: Node, context: Context) -> Problems:
    return together(user, "uid", "gid")


@rule("batch-ssh-key", LINUX_USER, source=f"{API} LinuxUserConfiguration.sshPrivateKey")
def batch_ssh_key(user: Node, context: Context) -> Problems:
    """An SSH key has no passphrase. One that goes unused, without inter-node communication, only warns."""
    at = user.at("sshPrivateKey")
    key = at.peek() or ""
    if "ENCRYPTED" in key or (_OPENSSH_KEY in key and _OPENSSH_CLEAR_KEY not in key):
        yield Problem(at, "sshPrivateKey is protected by a passphrase.", "Use a key without one.")
    if user.has("sshPrivateKey") and user.root.get("interNodeCommunication") != "Enabled":
        message = "sshPrivateKey is ignored without interNodeCommunication."
        yield Problem(at, message, "Remove it, or set interNodeCommunication to Enabled.", WARNING)

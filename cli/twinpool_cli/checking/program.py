"""Gives each cluster in stack config the defaults that the program gives it."""

from __future__ import annotations

from typing import Any

from twinpool.model.deployed import DeployedCluster, Record
from twinpool.model.values import Body, dig, pick, present, reveal
from twinpool.schema.reading import normalize
from twinpool.schema.spec import FOUNDATION
from twinpool.stack.project import needs_account, supplied_by_foundation, with_defaults, with_secrets
from twinpool_cli.readers.item import by_form
from twinpool_cli.readers.stack_config import StackConfig

# Valid stand-ins for the names that a Foundation generates
_GROUP, _ACCOUNT = "from-foundation", "fromfoundation"
_IDENTITY = (
    f"/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/{_GROUP}"
    f"/providers/Microsoft.ManagedIdentity/userAssignedIdentities/{_GROUP}"
)
_ADDRESS = ("resourceGroupName", "accountName")


def foundation_batch(stack: StackConfig) -> Body:
    batch = normalize(FOUNDATION, stack.foundation.value).get("batch") if stack.foundation else None
    return batch if isinstance(batch, dict) else {}


def _stated_address(stack: StackConfig) -> Body:
    return pick(foundation_batch(stack), _ADDRESS)


def wanted_account(stack: StackConfig) -> Body | None:
    """The location and the stated names of the Foundation's Batch account, if the program declares one."""
    batch = foundation_batch(stack)
    declared = stack.foundation or any(map(needs_account, stack.clusters.value.values()))
    if not declared or reveal(batch.get("enabled")) is False:
        return None
    default = stack.azure_location and with_secrets(stack.azure_location.value)
    return present(location=default) | pick(batch, ("location", *_ADDRESS))


def foundation_values(stack: StackConfig, name: str) -> list[Any]:
    """The values that `as_the_program_has_it` assumes, and on which no token can rest."""
    stated = _stated_address(stack).values() if needs_account(stack.clusters.value[name]) else ()
    return [_GROUP, _ACCOUNT, _IDENTITY, *stated]


def as_the_program_has_it(
    stack: StackConfig,
    name: str,
    account: Record | None,
    deployed: DeployedCluster | None = None,
    *,
    on_foundation: bool = True,
) -> Any:
    """`account` is the Foundation's on the old side. `deployed` is an export's, and tells what config leaves open."""
    spec = with_defaults(stack.clusters.value[name], "vertex", stack.google)
    if deployed and deployed.vertex:
        spec = with_defaults(spec, "vertex", pick(deployed.vertex.current, ("project", "location")))
    if not needs_account(spec):
        return spec
    supplied = supplied_by_foundation(_GROUP, _ACCOUNT, _IDENTITY)
    pools = by_form(spec).get("pools")
    standing = deployed.pools if deployed and on_foundation else {}
    for pool, record in standing.items():
        if "accountname" not in by_form(by_form(dig(pools, pool)).get("batch")):
            supplied |= pick(record.current, supplied)
            break
    if account is None:
        return with_defaults(spec, "batch", supplied | _stated_address(stack))
    # A move of the account is the Foundation's to approve, so the pools are compared under its old names.
    unmoved = account.baseline.get("accountName") == supplied["accountName"]
    return with_defaults(spec, "batch", supplied | pick(account.baseline if unmoved else account.current, _ADDRESS))

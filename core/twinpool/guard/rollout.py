"""A plan against what is deployed: the changes, each Batch pool's name, and the inputs that must stay as they are."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from twinpool.catalog.hardware import Catalog
from twinpool.guard.comparison import Comparison, Target, compare
from twinpool.guard.ignoring import keep_ignored
from twinpool.kinds.batch_pool import is_empty
from twinpool.kinds.table import BATCH_POOL, PERSISTENT_RESOURCE
from twinpool.model.changes import Change, destructive
from twinpool.model.deployed import DeployedCluster, Record
from twinpool.model.marks import SIZE_MARK
from twinpool.model.names import digest
from twinpool.model.values import UNKNOWN, Body, dig, has_unknown, present, reveal
from twinpool.plan.batch import VM
from twinpool.plan.cluster import Layout, Plan
from twinpool.schema.batch import BATCH_NEEDS_EMPTY

_CONTAINERS = (*VM, "containerConfiguration")
VERTEX = Target(PERSISTENT_RESOURCE)
_MAX_STEM = 55  # a pool's name has up to 64 characters


class Rollout(NamedTuple):
    pools: dict[str, Body]  # as they are to be sent, each with its name
    comparisons: dict[Target, Comparison]  # of all that is deployed

    def changes(self, target: Target) -> list[Change] | None:
        """None if it is not deployed."""
        return self.comparisons[target].changes if target in self.comparisons else None


def twin(pool: str) -> Target:
    return Target(BATCH_POOL, pool)


def size_marks(deployed: DeployedCluster) -> dict[str, Any]:
    return {
        name: item.get("value")
        for name, record in deployed.pools.items()
        if isinstance(metadata := reveal(record.baseline.get("metadata")), list)
        for item in metadata
        if dig(item, "name") == SIZE_MARK
    }


def as_deployed(plan: Plan, layout: Layout) -> DeployedCluster:
    """What a plan left behind, for comparing two versions of a spec. Its generated names cannot be known."""
    return DeployedCluster(
        Record.of({"persistentResourceId": UNKNOWN} | plan.vertex) if layout.vertex else None,
        {name: Record.of({"poolName": UNKNOWN} | body) for name, body in plan.pools.items()},
        {name: Record.of(plan.jobs[name]) for name in layout.submitted},
    )


def pool_name(scope: Sequence[str], cluster: str, pool: str, earlier: Sequence[str]) -> str:
    """Follows from the names that it succeeds and from no setting, so it changes only with a replacement."""
    stem = re.sub(r"[^\w-]", "-", f"{cluster}-{pool}", flags=re.ASCII)[:_MAX_STEM]
    return f"{stem}-{digest(*scope, cluster, pool, [name.rpartition('/')[2] for name in earlier])}"


def roll_out(
    name: str,
    spec: Body,
    plan: Plan,
    layout: Layout,
    deployed: DeployedCluster,
    catalog: Catalog,
    scope: Sequence[str],
    ignored: Sequence[str] = (),
) -> Rollout:
    """`scope` is the project and the stack."""
    rollout = Rollout({}, {})

    def note(target: Target, record: Record, wanted: Callable[[Body], Body | None]) -> Comparison:
        rollout.comparisons[target] = compare(target, record, wanted, catalog)
        return rollout.comparisons[target]

    if deployed.vertex:
        note(VERTEX, deployed.vertex, lambda old: keep_ignored(old, plan.vertex, ignored) if layout.vertex else None)

    for pool in sorted(deployed.pools.keys() - plan.pools.keys()):
        note(twin(pool), deployed.pools[pool], lambda old: None)

    for pool, planned in plan.pools.items():
        record = deployed.pools.get(pool)
        if record is None:
            rollout.pools[pool] = {"poolName": pool_name(scope, name, pool, ())} | planned
            continue
        stated = {key for level in (spec, spec["pools"][pool]) for key in _keys(dig(level, "batch", *_CONTAINERS))}
        found = note(twin(pool), record, partial(_wanted_pool, planned, ignored, stated))
        if destructive(found.remaining) or record.doomed:
            rollout.pools[pool] = {"poolName": pool_name(scope, name, pool, record.ids)} | planned
        else:
            rollout.pools[pool] = _as_it_stands(record.current, found.wanted or {}, found.remaining)
    return rollout


def _wanted_pool(planned: Body, ignored: Sequence[str], stated: set[str], old: Body) -> Body:
    return _keep_prefetch(old, keep_ignored(old, planned, ignored), stated)


def _keys(value: Any) -> list[str]:
    return list(value) if isinstance(value, dict) else []


def _keep_prefetch(old: Body, new: Body, stated: set[str]) -> Body:
    """A new image tag must not cost the pool its nodes. Tasks pull what was not prefetched, so the old list stays."""
    before, after = dig(old, *_CONTAINERS), dig(new, *_CONTAINERS)
    if is_empty(old) or not (isinstance(before, dict) and isinstance(after, dict)):
        return new
    derived = {"containerImageNames"} - stated
    registries = before.get("containerRegistries", [])
    if isinstance(registries, list) and all(dig(each, "password") is None for each in registries):
        derived |= {"containerRegistries"} - stated
    kept = present(**after | {key: before.get(key) for key in derived if not has_unknown(before.get(key))})
    return new | {VM[0]: {VM[1]: dig(new, *VM) | {_CONTAINERS[-1]: kept}}}


def _as_it_stands(old: Body, new: Body, changes: list[Change]) -> Body:
    """An input that changes only in spelling keeps the deployed one, which Azure and Pulumi would take as a change."""
    changed = {change.path[0] for change in changes}
    kept = {
        field: old.get(field)
        for field in BATCH_NEEDS_EMPTY
        if field not in changed and old.get(field) != new.get(field)
        if reveal(old.get(field)) != reveal(new.get(field)) and not has_unknown(old.get(field))
    }
    return present(**{"poolName": old.get("poolName")} | new | kept)

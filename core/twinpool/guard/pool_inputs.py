"""The inputs of a deployed Batch pool: those that must stay as they are, though the plan would now derive others."""

from __future__ import annotations

from typing import Any

from twinpool.kinds.batch_pool import is_empty
from twinpool.model.changes import Change
from twinpool.model.values import Body, dig, has_unknown, merge, present, reveal
from twinpool.plan.batch import VM
from twinpool.schema.batch import BATCH_NEEDS_EMPTY

_CONTAINERS = (*VM, "containerConfiguration")
_FIXED, _ON_SHRINKING = ("scaleSettings", "fixedScale"), "nodeDeallocationOption"


def wanted_pool(old: Body, planned: Body, spec: Body, pool: str, has_nodes: bool) -> Body:
    if dig(old, *_FIXED, _ON_SHRINKING) == "TaskCompletion":
        planned = _letting_tasks_end(planned)
    if is_empty(old) and not has_nodes:
        return planned
    stated = {key for level in (spec, spec["pools"][pool]) for key in _keys(dig(level, "batch", *_CONTAINERS))}
    return _keep_prefetch(old, planned, stated)


def _keys(value: Any) -> list[str]:
    return list(value) if isinstance(value, dict) else []


def _keep_prefetch(old: Body, new: Body, stated: set[str]) -> Body:
    """A new image tag must not cost the pool its nodes. Tasks pull what was not prefetched, so the old list stays."""
    before, after = dig(old, *_CONTAINERS), dig(new, *_CONTAINERS)
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return new
    derived = {"containerImageNames"} - stated
    registries = before.get("containerRegistries", [])
    if isinstance(registries, list) and all(dig(each, "password") is None for each in registries):
        derived |= {"containerRegistries"} - stated
    kept = present(**after | {key: before.get(key) for key in derived if not has_unknown(before.get(key))})
    return new | {VM[0]: {VM[1]: dig(new, *VM) | {_CONTAINERS[-1]: kept}}}


def as_it_stands(old: Body, new: Body, changes: list[Change]) -> Body:
    """An input that changes only in spelling keeps the deployed one, which Azure and Pulumi would take as a change."""
    changed = {change.path[0] for change in changes}
    kept = {
        field: old.get(field)
        for field in BATCH_NEEDS_EMPTY
        if field not in changed and old.get(field) != new.get(field)
        if reveal(old.get(field)) != reveal(new.get(field)) and not has_unknown(old.get(field))
    }
    body = present(**{"poolName": old.get("poolName")} | new | kept)
    return _letting_tasks_end(body) if changes else body


def _letting_tasks_end(pool: Body) -> Body:
    """Any update also sets the size, and by default Batch ends the tasks on the nodes that it takes away."""
    fixed = dig(pool, *_FIXED)
    if not isinstance(fixed, dict) or _ON_SHRINKING in fixed:
        return pool
    return dict(merge(pool, {_FIXED[0]: {_FIXED[1]: {_ON_SHRINKING: "TaskCompletion"}}}))

"""Reports what a removed cluster or resource takes with it."""

from __future__ import annotations

from collections.abc import Sequence

from twinpool.guard.comparison import Target
from twinpool.kinds.batch_pool import is_empty
from twinpool.kinds.table import BATCH_POOL, PERSISTENT_RESOURCE
from twinpool.model.changes import REPLACES, Change
from twinpool.model.findings import ERROR, WARNING, Finding
from twinpool.model.kind import Kind
from twinpool_cli.checking.report import Report, Site
from twinpool_cli.readers.item import Baseline

_LISTED_LOSSES = 12


def add_removal(report: Report, site: Site, kind: Kind | None, old: Baseline) -> None:
    parts = {Target(kind or PERSISTENT_RESOURCE): old.record or old.children.vertex}
    parts |= {Target(BATCH_POOL, name): record for name, record in old.children.pools.items()}
    losses = []
    for target, record in parts.items():
        if record is None or target.kind.loss is None:
            continue
        losses.append(target.kind.loss(record.current))
        change = Change((), (), site.resource, None, REPLACES, True)
        if target.kind.shape is BATCH_POOL.shape:
            occupied = record.has_nodes or not is_empty(record.current)
            change = Change((), (), record.current.get("vmSize"), None, REPLACES, occupied)
        report.add_changes(site, target.kind.cloud, [change], None, target.key)
    report.add(site, [_removal(losses, old.protected)])


def _removal(losses: Sequence[str], protected: bool) -> Finding:
    lines = ["It is protected, and it is removed." if protected else "It is removed."]
    lines += [f"Deleting it destroys {loss}." for loss in losses[:_LISTED_LOSSES]]
    if len(losses) > _LISTED_LOSSES:
        lines.append(f"And {len(losses) - _LISTED_LOSSES} more pools.")
    if protected:
        fix = "Put it back, or first deploy `protect: false` in a change of its own."
    else:
        fix = "Put it back if that is not meant. A new name is a removal too."
    return Finding("cluster-removed", ERROR if protected else WARNING, (), "\n".join(lines), fix)

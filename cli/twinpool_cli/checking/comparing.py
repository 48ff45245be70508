"""What the comparisons of all kinds of file share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from twinpool.catalog.cost import FREE, Monthly
from twinpool.kinds import batch_pool, persistent_resource
from twinpool.kinds.batch_pool import is_empty
from twinpool.model.changes import REPLACES, Change
from twinpool.model.deployed import Record
from twinpool.model.findings import ERROR, WARNING, Finding
from twinpool.model.kind import Cloud, Kind
from twinpool.model.values import Body, conceal
from twinpool_cli.checking.report import Report, Site
from twinpool_policies.reviews.common import Options, Review

NEVER_DEPLOYED = "The old version has errors, so it may never have been deployed. `pulumi preview` judges the change."
_LISTED_LOSSES = 12


def body_cost(kind: Kind, body: Body | None, options: Options) -> Monthly:
    return kind.cost(conceal(body), options.settings.catalog) if kind.cost and body is not None else FREE


def add_cluster_review(report: Report, site: Site, review: Review, spec: Body) -> None:
    from twinpool_policies.reviews.cluster import origin_of

    report.add(site, review.findings)
    for target, changes in review.changes.items():
        part = site._replace(origin=partial(origin_of, spec, target))
        report.add_changes(part, target.kind.cloud, changes, review.token, target.key)


def add_removal(
    report: Report, site: Site, vertex: Record | None, pools: Mapping[str, Record], *, protected: bool
) -> None:
    """`pools` are by name within a cluster, or under "" for a lone one."""
    losses = [persistent_resource.loss(vertex.current)] if vertex else []
    losses += [batch_pool.loss(record.current) for record in pools.values()]
    report.add(site, [_removal(losses, protected)])
    if vertex:
        report.add_changes(site, Cloud.VERTEX, [Change((), (), site.resource, None, REPLACES, True)], None)
    for name, record in pools.items():
        occupied = record.has_nodes or not is_empty(record.current)
        change = Change((), (), record.current.get("vmSize"), None, REPLACES, occupied)
        report.add_changes(site, Cloud.BATCH, [change], None, name)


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

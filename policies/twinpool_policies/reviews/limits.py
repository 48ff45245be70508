"""The optional budget and quota of a cluster."""

from collections.abc import Iterator

from twinpool.catalog.cost import cluster_cost, cluster_quota, format_usd
from twinpool.model.findings import ERROR, WARNING, Finding, nearest
from twinpool.model.values import Body, conceal
from twinpool.stack.settings import Settings

_BUDGETS = ("idleMonthlyUsd", "peakMonthlyUsd")


def _limits(key: str, spec: Body, settings: Settings) -> Iterator[tuple[str, float, bool]]:
    """The cluster's own limits and the organization's. Both hold, so a spec cannot raise the other."""
    for source, own in ((conceal(spec.get(key)), True), (settings.body.get(key), False)):
        if isinstance(source, dict):
            yield from ((name, limit, own) for name, limit in source.items() if isinstance(limit, int | float))


def limit_findings(spec: Body, report: Body, settings: Settings) -> Iterator[Finding]:
    catalog = settings.catalog
    for name, limit, own in _limits("budget", spec, settings):
        cost = cluster_cost(report, catalog)[_BUDGETS.index(name)]
        path = ("budget", name) if own else ("pools",)
        said = f"The {name[:4]} cost is {format_usd(cost)} a month, and the budget is {format_usd(limit)}."
        if cost.known > limit:
            yield Finding("budget", ERROR, path, said, "Use fewer or smaller machines, or raise the budget.")
        elif not cost.complete:
            fix = "Give the missing prices in the settings; `twinpool plan` shows which."
            yield Finding("budget", WARNING, path, said, fix)
    limits = list(_limits("quota", spec, settings))
    needs = cluster_quota(report, catalog) if limits else {}
    for name, limit, own in limits:
        metric = name.removeprefix("aiplatform.googleapis.com/")
        path = ("quota", name) if own else ("pools",)
        if needs.get(metric, 0) > limit:
            message = f"At its largest the cluster needs {needs[metric]} of {metric}, and the quota is {limit}."
            yield Finding("quota", ERROR, path, message, "Lower a pool's maximum, or obtain more quota.")
        elif own and metric not in needs:
            close = nearest(metric, needs)
            fix = f"Did you mean {close[0]}?" if close else "`twinpool plan` shows the names."
            yield Finding("quota", WARNING, path, f"The cluster uses no quota named {name}.", fix)

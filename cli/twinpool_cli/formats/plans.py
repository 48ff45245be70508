"""A cluster's pools on both clouds, side by side."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from twinpool.catalog.cost import (
    HOURS_A_MONTH,
    Cost,
    Monthly,
    add_up,
    cluster_quota,
    combined,
    format_usd,
    pool_costs,
    pool_quota,
)
from twinpool.catalog.hardware import data_file
from twinpool.model.values import Body
from twinpool.stack.settings import Settings
from twinpool_cli.checking.report import Report
from twinpool_cli.formats import markdown, text
from twinpool_cli.formats.escaping import code_block, code_span, one_line, table_head, table_row
from twinpool_cli.formats.json_report import monthly_usd, usd
from twinpool_cli.formats.wording import CLOUDS

_WIDTH = 80
_LABEL, _COLUMN = 16, 30
_ABSENT = "-"
_LEFT_OUT = "They leave out Vertex AI's own fees, disks, network, licences, taxes and discounts."
_IDLE, _PEAK = "Idle a month", "Peak a month"


class Planned(NamedTuple):
    stack: str
    cluster: str
    report: Body  # the plan's equivalence report
    settings: Settings

    def costs(self) -> dict[str, dict[str, Cost]]:
        """By pool and cloud."""
        return {name: pool_costs(pool, self.settings.catalog) for name, pool in self.report["pools"].items()}

    def quota(self) -> dict[str, int]:
        return dict(sorted(cluster_quota(self.report, self.settings.catalog).items()))

    def remarks(self) -> list[str]:
        """The differences that belong to no one pool."""
        workloads = self.report["workloads"].items()
        return [*self.report["differences"], *(f"Workload {name}: {gap}" for name, gaps in workloads for gap in gaps)]


def _totals(costs: dict[str, dict[str, Cost]]) -> dict[str, Monthly]:
    totals = {cloud: add_up(each[cloud] for each in costs.values() if cloud in each) for cloud in CLOUDS}
    return totals | {"total": combined(totals.values())}


def _facts(side: Body, cost: Cost) -> dict[str, str]:
    """One cloud's column."""
    low, high = side.get("minNodes"), side.get("maxNodes")
    nodes = "unknown" if low is None or high is None else str(low) if low == high else f"{low} to {high}"
    gpus, spot = side.get("gpus"), side.get("maxSpotNodes")
    return {
        "Machine": side.get("machineType") or side.get("vmSize") or "unknown",
        "GPUs": f"{gpus:g} x {side['accelerator']}" if gpus and "accelerator" in side else "",
        "Slices a node": f"{side.get('slicesPerNode', 'unknown')} x {side['partition']}" if "partition" in side else "",
        "vCPUs": str(side.get("vcpus", "unknown")),
        "Memory": f"{side['memoryGb']:g} GB" if "memoryGb" in side else "unknown",
        "Nodes": nodes + ("" if not spot else ", Spot" if spot == high else f", {spot} of them Spot"),
        _IDLE: format_usd(cost.idle),
        _PEAK: format_usd(cost.peak),
    }


def _rows(pool: Body, costs: dict[str, Cost]) -> Iterator[tuple[str, str, str]]:
    vertex, batch = (_facts(pool[cloud], costs[cloud]) if cloud in pool else {} for cloud in CLOUDS)
    for label in vertex or batch:
        if vertex.get(label) or batch.get(label):
            yield label, vertex.get(label) or _ABSENT, batch.get(label) or _ABSENT


def _price_note(planned: Sequence[Planned]) -> str:
    own = " Your own prices override them." if any("prices" in each.settings.body for each in planned) else ""
    dates = data_file("prices")["asOf"]
    return (
        f"List prices in USD for machines alone, in us-central1 and eastus, at {HOURS_A_MONTH} hours a month: {dates}. "
        f"{_LEFT_OUT}{own} Idle is every pool at its minimum; peak and quota are at its maximum."
    )


@cache
def _wrapped(sentence: str, opening: str = "") -> str:
    """Most sentences recur from pool to pool, and wrapping is the slowest part of printing thousands."""
    indent = " " * len(opening)
    return textwrap.fill(
        one_line(sentence), _WIDTH, initial_indent=opening, subsequent_indent=indent, break_on_hyphens=False
    )


def _columns(label: str, vertex: str, batch: str) -> str:
    return one_line(f"  {label:<{_LABEL}} {vertex:<{_COLUMN}} {batch}")


def _cluster_text(planned: Planned) -> Iterator[str]:
    costs, title = planned.costs(), one_line(f"Cluster {planned.cluster} in {planned.stack}")
    yield f"{title}\n{'=' * min(len(title), _WIDTH)}"
    for name, pool in planned.report["pools"].items():
        lines = [one_line(f"Pool {name}"), _columns("", *CLOUDS.values())]
        lines += (_columns(*row) for row in _rows(pool, costs[name]))
        yield "\n".join([*lines, *(_wrapped(gap, "  * ") for gap in pool["differences"])])
    if remarks := planned.remarks():
        yield "\n".join(["Other differences", *(_wrapped(remark, "  * ") for remark in remarks)])
    rows = zip([*CLOUDS.values(), "Both clouds"], _totals(costs).values(), strict=True)
    totals = (_columns(label, *map(format_usd, cost)) for label, cost in rows)
    yield "\n".join(["Cost", _columns("", _IDLE, _PEAK), *totals])
    if quota := planned.quota():
        yield "\n".join(["Quota", *(one_line(f"  {amount:>9,}  {name}") for name, amount in quota.items())])


def as_text(planned: Sequence[Planned], report: Report) -> str:
    blocks = [block for each in planned for block in _cluster_text(each)]
    blocks += [_wrapped(_price_note(planned))] if planned else []
    return "\n\n".join([*blocks, *("\n".join(text.finding_lines(report, each)) for each in report.findings)])


def _cluster_markdown(planned: Planned) -> Iterator[str]:
    costs = planned.costs()
    yield f"## Cluster {code_span(planned.cluster)} in {code_span(planned.stack)}"
    for name, pool in planned.report["pools"].items():
        rows = (table_row(label, *map(code_span, cells)) for label, *cells in _rows(pool, costs[name]))
        yield f"### Pool {code_span(name)}"
        yield "\n".join([table_head("", *CLOUDS.values()), *rows])
        yield from _bullets(pool["differences"])
    if remarks := planned.remarks():
        yield from ("### Other differences", *_bullets(remarks))
    totals = zip([*CLOUDS.values(), "Both clouds"], _totals(costs).values(), strict=True)
    rows = (table_row(label, *(code_span(format_usd(each)) for each in cost)) for label, cost in totals)
    yield from ("### Cost and quota", "\n".join([table_head("", _IDLE, _PEAK), *rows]))
    if quota := planned.quota():
        rows = (table_row(code_span(name), f"{amount:,}") for name, amount in quota.items())
        yield "\n".join([table_head("Quota", "Needed"), *rows])


def _bullets(sentences: Sequence[str]) -> list[str]:
    return [code_block("\n".join(_wrapped(each, "* ") for each in sentences))] if sentences else []


def as_markdown(planned: Sequence[Planned], report: Report) -> str:
    blocks = [block for each in planned for block in _cluster_markdown(each)]
    blocks += [_price_note(planned)] if planned else []
    return "\n\n".join([*blocks, *(markdown.finding_block(each).strip() for each in report.findings)])


def _cluster_json(planned: Planned) -> Body:
    costs = planned.costs()
    pools = {
        name: pool
        | {
            cloud: pool[cloud] | {"idleMonthlyUsd": usd(cost.idle), "peakMonthlyUsd": usd(cost.peak)}
            for cloud, cost in costs[name].items()
        }
        | {"quota": pool_quota(pool, planned.settings.catalog)}
        for name, pool in planned.report["pools"].items()
    }
    cost = {part: monthly_usd(total) for part, total in _totals(costs).items()}
    address = {"stack": planned.stack, "cluster": planned.cluster}
    return address | planned.report | {"pools": pools, "cost": cost, "quota": planned.quota()}


def as_json(planned: Sequence[Planned], report: Report) -> str:
    prices = {"asOf": data_file("prices")["asOf"], "hoursAMonth": HOURS_A_MONTH, "note": _price_note(planned)}
    findings = [finding._asdict() for finding in report.findings]
    return json.dumps({"clusters": list(map(_cluster_json, planned)), "prices": prices, "findings": findings}, indent=2)

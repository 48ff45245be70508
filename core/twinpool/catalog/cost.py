"""Monthly cost and quota, from a cluster's equivalence report. A price that is missing is None, never zero."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from twinpool.catalog.hardware import Catalog
from twinpool.model.values import Body

HOURS_A_MONTH = 730
SPOT_CORES = "Batch Spot vCPUs"


class Cost(NamedTuple):
    """USD a month, for machines alone."""

    idle: float | None
    peak: float | None


class Total(NamedTuple):
    known: float
    complete: bool  # false if a part has no price, so that `known` is a lower bound


class Monthly(NamedTuple):
    idle: Total
    peak: Total


FREE = Monthly(Total(0, True), Total(0, True))
UNPRICED = Monthly(Total(0, False), Total(0, False))


def total(amounts: Iterable[float | None]) -> Total:
    each = list(amounts)
    return Total(sum(amount or 0 for amount in each), None not in each)


def _monthly(*parts: tuple[int | None, float | None]) -> float | None:
    """From numbers of nodes and their hourly prices. No nodes cost nothing, whatever the price."""
    hourly = total(None if nodes is None or price is None else nodes * price for nodes, price in parts if nodes != 0)
    return hourly.known * HOURS_A_MONTH if hourly.complete else None


def vertex_cost(side: Body, catalog: Catalog) -> Cost:
    name = side.get("machineType", "")
    machine, price = catalog.machines.get(name), catalog.vertex_price(name)
    if price is not None and side.get("gpus") != 0 and not (machine and machine.fixed_accelerator):
        each = catalog.vertex_price(side.get("accelerator", ""))
        price = None if each is None else price + each * side["gpus"]
    return Cost(_monthly((side.get("minNodes"), price)), _monthly((side.get("maxNodes"), price)))


def batch_cost(side: Body, catalog: Catalog) -> Cost:
    dedicated_price, spot_price = (catalog.batch_price(side.get("vmSize", ""), spot) for spot in (False, True))

    def at(nodes: int | None) -> float | None:
        if nodes is None:
            return None
        spot = min(nodes, side["maxSpotNodes"])
        return _monthly((nodes - spot, dedicated_price), (spot, spot_price))

    return Cost(at(side.get("minNodes")), at(side.get("maxNodes")))


def pool_costs(pool: Body, catalog: Catalog) -> dict[str, Cost]:
    """By cloud, for one pool of the report."""
    return {
        cloud: cost(pool[cloud], catalog)
        for cloud, cost in (("vertex", vertex_cost), ("batch", batch_cost))
        if cloud in pool
    }


def add_up(costs: Iterable[Cost]) -> Monthly:
    each = list(costs)
    return Monthly(total(cost.idle for cost in each), total(cost.peak for cost in each))


def combined(parts: Iterable[Monthly]) -> Monthly:
    idle, peak = (
        Total(sum(each.known for each in totals), all(each.complete for each in totals))
        for totals in zip(FREE, *parts, strict=True)
    )
    return Monthly(idle, peak)


def cluster_cost(report: Body, catalog: Catalog) -> Monthly:
    """On both clouds together."""
    return add_up(cost for pool in report["pools"].values() for cost in pool_costs(pool, catalog).values())


def pool_quota(pool: Body, catalog: Catalog) -> Counter[str]:
    """What one pool of the report needs at its largest: Vertex AI by metric, Batch by family."""
    needs: Counter[str] = Counter()
    vertex, batch = pool.get("vertex", {}), pool.get("batch", {})
    nodes = vertex.get("maxNodes", 0)
    machine = catalog.machines.get(vertex.get("machineType", ""))
    gpu = catalog.accelerators.get(vertex.get("accelerator", ""))
    if machine and machine.cpu_quota:
        needs[machine.cpu_quota] = nodes * machine.vcpus
    if gpu and gpu.quota:
        needs[gpu.quota] = nodes * vertex["gpus"]
    if (size := catalog.size(batch.get("vmSize", ""))) and "maxNodes" in batch:
        needs[SPOT_CORES] = batch["maxSpotNodes"] * size.vcpus
        needs[f"Batch {size.family or size.name} vCPUs"] = (batch["maxNodes"] - batch["maxSpotNodes"]) * size.vcpus
    return +needs


def cluster_quota(report: Body, catalog: Catalog) -> Counter[str]:
    needs: Counter[str] = Counter()
    for pool in report["pools"].values():
        needs.update(pool_quota(pool, catalog))
    return needs


def format_usd(amount: float | Total | None) -> str:
    if not isinstance(amount, Total):
        return "unknown" if amount is None else f"${amount:,.0f}"
    if amount.complete:
        return format_usd(amount.known)
    return f"{format_usd(amount.known)} + unknown" if amount.known else "unknown"


def difference(before: Total, after: Total) -> float | None:
    return after.known - before.known if before.complete and after.complete else None

"""Runs a formula against a queue of tasks, to show how its pool would grow, shrink and cost."""

import math
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from twinpool.autoscale.evaluator import MAX_STEPS, EvaluationError, Evaluator, PoolState, TooMuchWorkError
from twinpool.autoscale.language import DEDICATED, SPOT
from twinpool.autoscale.pool import Pool
from twinpool.autoscale.queues import MAX_MINUTES, Arrival
from twinpool.autoscale.samples import PERIOD_SECONDS, History
from twinpool.model.errors import InputError

MAX_NODES = 2000  # of each kind; it stands in for the quota
TICKS_PER_MINUTE = 60 // PERIOD_SECONDS
_SETTLE_MINUTES = 60
_GIVE_UP_MINUTES = 3 * 24 * 60  # long enough for a formula that sleeps through the weekend


@dataclass(frozen=True)
class Settings:
    """The pool and the run. With no `minutes`, the run ends once the pool has had time to shrink after its work."""

    slots_per_node: int = 1
    interval_minutes: float = 5
    boot_minutes: float = 5
    minutes: float | None = None
    start: float = 1_861_920_000  # Monday 2029-01-01 00:00 UTC; fixed, so that a run can be repeated


class Prices(NamedTuple):
    """For one node-hour. None is unknown."""

    dedicated: float | None = None
    spot: float | None = None


class Moment(NamedTuple):
    """The pool during one sample period."""

    minute: float
    target: int
    dedicated: int
    spot: int
    waiting: int
    running: int

    @property
    def nodes(self) -> int:
        return self.dedicated + self.spot


@dataclass(frozen=True)
class Result:
    timeline: Sequence[Moment]
    submitted: int
    finished: int
    requeued: int
    terminated: int
    mean_wait_minutes: float | None
    longest_wait_minutes: float | None
    failures: Counter[str]
    hit_node_limit: bool

    @property
    def minutes(self) -> float:
        return len(self.timeline) / TICKS_PER_MINUTE

    @property
    def node_hours(self) -> float:
        return sum(moment.nodes for moment in self.timeline) * PERIOD_SECONDS / 3600

    def costs(self, prices: Prices) -> list[float] | None:
        """For each moment, or None if a price that is needed is unknown."""
        lacks_dedicated = prices.dedicated is None and any(moment.dedicated for moment in self.timeline)
        lacks_spot = prices.spot is None and any(moment.spot for moment in self.timeline)
        if lacks_dedicated or lacks_spot or prices == Prices():
            return None
        dedicated, spot = ((price or 0) * PERIOD_SECONDS / 3600 for price in prices)
        return [moment.dedicated * dedicated + moment.spot * spot for moment in self.timeline]


def simulate(formula: str, arrivals: Sequence[Arrival], settings: Settings, *, steps: int = MAX_STEPS) -> Result:
    """Starts from a new, empty pool. Raises ParseError for a bad formula, and InputError past the limit of steps."""
    try:
        return _run(Evaluator(formula, steps=steps), arrivals, settings)
    except TooMuchWorkError:
        raise InputError(
            f"the simulation needs more than {steps:,} steps; shorten the run or the formula's sample windows, "
            "or lengthen the evaluation interval"
        ) from None


def _ticks(minutes: float) -> int:
    return math.ceil(minutes * TICKS_PER_MINUTE)


def _run(evaluator: Evaluator, arrivals: Sequence[Arrival], settings: Settings) -> Result:
    pool = Pool(settings.slots_per_node, _ticks(settings.boot_minutes), evaluator.spend)
    history = History(settings.start)
    coming = deque(sorted(arrivals, key=lambda arrival: arrival.minute))
    interval = _ticks(settings.interval_minutes)
    timeline: list[Moment] = []
    failures = Counter[str]()
    submitted = last_busy = 0
    hit_node_limit = False
    for tick in range(_ticks(settings.minutes or MAX_MINUTES)):
        pool.tick = tick
        pool.finish_tasks()
        while coming and _ticks(coming[0].minute) <= tick:
            arrival = coming.popleft()
            pool.submit(arrival.tasks, _ticks(arrival.duration))
            submitted += arrival.tasks
            last_busy = tick
        if tick % interval == 0:
            now = settings.start + tick * PERIOD_SECONDS
            try:
                decision = evaluator.evaluate(
                    PoolState(now, history, pool.targets, pool.nodes, settings.slots_per_node)
                )
            except EvaluationError as error:
                failures[str(error)] += 1
            else:
                for kind, target in decision.targets.items():
                    hit_node_limit |= target > MAX_NODES
                    pool.resize(kind, min(target, MAX_NODES), decision.deallocation)
        pool.start_tasks()
        history.record(pool.sample())
        sizes = sum(pool.targets.values()), pool.nodes[DEDICATED], pool.nodes[SPOT]
        timeline.append(Moment(tick / TICKS_PER_MINUTE, *sizes, pool.waiting, pool.running))
        if pool.running or coming:
            last_busy = tick
        patience = _ticks(_GIVE_UP_MINUTES if pool.waiting else _SETTLE_MINUTES) + 2 * interval
        if settings.minutes is None and tick - last_busy >= patience:
            break
    waits = [ticks / TICKS_PER_MINUTE for ticks in pool.waited_ticks]
    return Result(
        timeline=timeline,
        submitted=submitted,
        finished=pool.outcomes["finished"],
        requeued=pool.outcomes["requeued"],
        terminated=pool.outcomes["terminated"],
        mean_wait_minutes=sum(waits) / len(waits) if waits else None,
        longest_wait_minutes=max(waits, default=None),
        failures=failures,
        hit_node_limit=hit_node_limit,
    )

"""Chooses and takes the steps. About half of them need no engine, which pays for the recoveries."""

import random

from tests.support import lagging
from tests.support.stack import PACK, engine_is_current
from tests.walk import edits, world
from tests.walk.engine import INTERRUPTIONS
from tests.walk.following import follow, tidy
from tests.walk.recovery import recover
from tests.walk.slips import SLIPS
from tests.walk.walker import UP, Failure, Walker

_RECOVER_EVERY = 13


def start(stack, seed):
    return Walker(stack, edits.first_files(random.Random(seed)))


def walk(walker, seed, steps):
    """Raises Failure at the first thing that is wrong."""
    for number in range(1, steps + 1):
        # A source for each step keeps the later steps of a seed alike when one step ends differently.
        chance = random.Random(f"{seed}/{number}")
        action = _first_up if number == 1 else _choose(chance, walker)
        walker.note(f"step {number}: {action.__name__.strip('_')}")
        walker.counts["steps"] += 1
        action(chance, walker)
        if number == steps or (number % _RECOVER_EVERY == 0 and steps - number > _RECOVER_EVERY // 2):
            recover(walker)


def _choose(chance, walker):
    weights = {_edit: 20, _slip: 10, _work: 28, _drift: 8, _fault: 10, _up: 4, _force: 5, _refresh: 2, _destroy: 2}
    if walker.last and walker.last.failed:
        refused = any(message.is_refusal for message in walker.last.messages)
        weights |= {_follow: 110, _undo: 25} if refused else {_undo: 70, _up: 20}
    return chance.choices(list(weights), list(weights.values()))[0]


def _first_up(chance, walker):
    if chance.random() < 0.2:
        _fault(chance, walker)
        _up(chance, walker, interruptions=0.5)
    elif walker.run(*UP).failed:
        raise Failure("stuck", "the first up fails")


def _change(chance, walker, changes):
    names = walker.files.whole()
    if not names:
        walker.note("  start again with a new cluster")
        walker.files.clusters["alpha"] = edits.new_cluster(chance, walker.files, "alpha")
    else:
        change, name = chance.choice(changes), chance.choice(names)
        if not (walker.last and walker.last.failed) and chance.random() < 0.7:
            tidy(walker.files)  # otherwise stale tokens stay, and must approve nothing new
        walker.note(f"  {change.__name__} {name}")
        if name in walker.files.clusters:
            change(chance, walker.files, name)
    _up(chance, walker)


def _edit(chance, walker):
    _change(chance, walker, edits.EDITS)


def _slip(chance, walker):
    _change(chance, walker, SLIPS)


def _follow(chance, walker):
    keep_tokens, cancel_work = chance.random() < 0.5, chance.random() < 0.5
    follow(walker.last.messages, walker.files, walker.consent, keep_tokens=keep_tokens, cancel_work=cancel_work)
    if chance.random() < 0.2:  # an approved change is where a fault does most harm
        _fault(chance, walker)
    _up(chance, walker, interruptions=0.4)


def _undo(chance, walker):
    walker.undo()
    walker.last = None


def _event(chance, walker, events):
    for event in chance.sample(events, len(events)):
        if done := event(chance, walker.cloud):
            walker.note(f"  {event.__name__} {done}")
            break
    walker.consent.look(walker.state, by_hand=True)


def _work(chance, walker):
    _event(chance, walker, world.WORK[:-1] if chance.random() < 0.7 else world.WORK[-1:])


def _drift(chance, walker):
    walker.drifted = True
    _event(chance, walker, world.DRIFT)


def _fault(chance, walker):
    """It waits for the next run, and is cleared after it."""
    kind, options = chance.choice(world.FAULTS)
    walker.note(f"  inject {kind} {options}")
    walker.cloud.inject(kind, **options)


def _some_urn(chance, walker):
    urns = sorted(entry["urn"] for entry in walker.state.live())
    return chance.choice(urns) if urns else None


def _flags(chance, walker):
    options = [(), (), (), (), (), PACK, ("--refresh",)]
    urn = _some_urn(chance, walker)
    if urn and engine_is_current():
        options += [("--target", urn), ("--exclude", urn)]
    elif urn and walker.files.whole() == walker.deployed.whole():  # 3.125 spoils the state if a cluster is leaving
        options += [("--target", urn)]
    if engine_is_current():
        options += [("--continue-on-error",), ("--refresh", *_may_run_program(walker))]
    elif not _may_delete_first(walker):  # 3.125 hangs when such a delete is refused
        options += [("--continue-on-error",)]
    return chance.choice(options)


def _may_run_program(walker):
    """3.281 panics when it refreshes with a program that gives any component an alias to a deployed one."""
    former = {name for spec in walker.files.clusters.values() for name in spec.get("previousNames", [])}
    return () if former & walker.state.clusters() else ("--run-program",)


def _may_delete_first(walker):
    seen = (walker.files, walker.deployed)
    return any("-fixed" in str(files.clusters) or "poolSuffix" in files.program for files in seen)


def _up(chance, walker, *more, interruptions=0.15):
    flags = (*_flags(chance, walker), *more)
    command = ("up", "--yes") if chance.random() < 0.15 else UP
    interruption = chance.choice(INTERRUPTIONS) if chance.random() < interruptions else None
    if interruption and chance.random() < 0.5:
        walker.note("  inject hang")
        walker.cloud.inject("hang")
    if chance.random() < 0.15:
        age = min(chance.choice([1, 1, 2, 1000]), len(walker.exports) - 1)
        walker.note(f"  the export lags by {age} of {len(walker.exports) - 1} states")
        lagging.lag(walker.stack, walker.exports[-1 - age])
    walker.run(*command, *flags, interruption=interruption, after_writes=chance.choice([1, 1, 1, 2, 3]))
    lagging.catch_up(walker.stack)
    walker.cloud.clear_faults()


def _force(chance, walker):
    urn = _some_urn(chance, walker)
    if urn and engine_is_current() and chance.random() < 0.4:
        walker.run("state", "taint", "--yes", urn)
    else:
        _up(chance, walker, *(("--replace", urn) if urn else ()))


def _program_flag(chance):
    return ("--run-program",) if chance.random() < 0.4 and engine_is_current() else ()


def _refresh(chance, walker):
    walker.refresh(*_program_flag(chance))


def _destroy(chance, walker):
    walker.run("destroy", "--yes", "--skip-preview", *_program_flag(chance))
    walker.last = None

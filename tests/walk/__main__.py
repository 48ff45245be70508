"""Walks many seeds, and goes on after one that fails: python -m tests.walk --seeds 1-40 --steps 25 --jobs 2"""

import argparse
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

from tests.support.stack import Stack
from tests.walk import steps
from tests.walk.unguarded import take_the_guard_out
from tests.walk.walker import Failure


def seeds(text):
    ranges = [part.partition("-") for part in text.split(",")]
    return [seed for first, _, last in ranges for seed in range(int(first), int(last or first) + 1)]


def walk_one(seed, options):
    """Returns the counts, the ledger's reasons, and what failed."""
    failure = None
    with tempfile.TemporaryDirectory(prefix="walk-") as folder, Stack(Path(folder)) as stack:
        if options.unguarded:
            take_the_guard_out(stack)
        walker = steps.start(stack, seed)
        try:
            steps.walk(walker, seed, options.steps)
        except Failure as error:
            failure = str(error)
        except Exception as error:  # a fault in the walk must not cost the other seeds
            failure = f"harness: {error!r}"
            walker.note(traceback.format_exc())
    if failure or options.keep:
        walker.note(failure or "clean")
        (options.out / f"seed-{seed}.steps.log").write_text("\n".join(walker.log) + "\n")
        (options.out / f"seed-{seed}.engine.log").write_text("\n".join(walker.transcript) + "\n")
    return walker.counts, walker.consent.reasons, failure


def _listed(counts):
    return ", ".join(f"{count} {name}" for name, count in sorted(counts.items())) or "none"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.walk", description=__doc__)
    parser.add_argument("--seeds", type=seeds, default="1-40", help="such as 7, or 1-40,52")
    parser.add_argument("--steps", type=int, default=25, help="for each seed")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--out", type=Path, help="the folder for logs; a new temporary one by default")
    parser.add_argument("--keep", action="store_true", help="write the logs of clean seeds too")
    parser.add_argument("--unguarded", action="store_true", help="take the guard out, so that walks must fail")
    options = parser.parse_args()
    options.out = options.out or Path(tempfile.mkdtemp(prefix="walk-logs-"))
    options.out.mkdir(parents=True, exist_ok=True)

    totals, reasons, failures, began = Counter(), Counter(), Counter(), time.monotonic()
    with ProcessPoolExecutor(options.jobs) as pool:
        walks = {pool.submit(walk_one, seed, options): seed for seed in options.seeds}
        for done in as_completed(walks):
            counts, why, failure = done.result()
            totals.update(counts)
            reasons.update(why)
            failures.update([failure.partition(":")[0]] if failure else [])
            print(f"seed {walks[done]}, {counts['steps']} steps: {failure or 'clean'}", flush=True)
    print(f"In {time.monotonic() - began:.0f} s: {_listed(totals)}")
    print(f"Ledger entries: {_listed(reasons)}\nFailures: {_listed(failures)}\nLogs: {options.out}")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())

"""Run an autoscale formula against a queue of tasks, and chart nodes, waiting tasks and cost."""

import argparse
import json
import shutil
import sys
import textwrap
from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from twinpool.autoscale import chart
from twinpool.autoscale.checker import Issue, check_formula
from twinpool.autoscale.generate import queue_formula
from twinpool.autoscale.queues import MAX_MINUTES, PROFILES, load_queue
from twinpool.autoscale.simulator import MAX_NODES, TICKS_PER_MINUTE, Prices, Result, Settings, simulate
from twinpool.autoscale.timestamps import parse_time
from twinpool.catalog.hardware import default_catalog
from twinpool.model.errors import InputError
from twinpool.text.documents import MAX_BYTES, decode_text, read_text

_FAILURES_SHOWN = 3


def configure(parser: argparse.ArgumentParser) -> None:
    formula = parser.add_argument_group("the formula (give a file, --formula or --max)")
    formula.add_argument("file", nargs="?", metavar="FILE", help="a file that holds it, or - for standard input")
    formula.add_argument("--formula", metavar="TEXT", help="the formula itself")
    nodes = _between(int, 0, MAX_NODES)
    formula.add_argument("--min", type=nodes, metavar="NODES", help="generate it, with this floor (default 0)")
    formula.add_argument("--max", type=nodes, metavar="NODES", help="generate it, with this ceiling")
    formula.add_argument("--spot", action="store_true", help="generate it for Spot nodes")

    pool = parser.add_argument_group("the pool")
    for flag, kind, low, high, default, text in (
        ("--slots", int, 1, 256, Settings.slots_per_node, "tasks that one node runs at once"),
        ("--interval", float, 5, 168 * 60, Settings.interval_minutes, "minutes between evaluations"),
        ("--boot", float, 0, 24 * 60, Settings.boot_minutes, "minutes before a new node takes tasks"),
    ):
        checked = _between(kind, low, high)
        pool.add_argument(flag, type=checked, default=default, metavar="N", help=f"{text} (default {default})")
    price = pool.add_mutually_exclusive_group()
    price.add_argument("--price", type=_between(float, 0, 100_000), metavar="USD", help="the price of a node-hour")
    price.add_argument("--vm-size", metavar="SIZE", help="take list prices from the catalog for this Azure size")

    queue_help = f"{', '.join(PROFILES)}, or a CSV, YAML or JSON file of minute, tasks, duration (default burst)"
    parser.add_argument("--queue", default="burst", metavar="NAME|FILE", help=queue_help)
    hours = _between(float, 0.1, MAX_MINUTES // 60)
    parser.add_argument("--hours", type=hours, metavar="N", help="how long to run (default: until the queue is done)")
    parser.add_argument("--start", metavar="TIME", help="the time at minute 0 (default 2029-01-01T00:00Z, a Monday)")
    parser.add_argument("--format", choices=("text", "json"), default="text")


def run(args: argparse.Namespace) -> int:
    source, formula = _formula(args)
    issues = check_formula(formula)
    if errors := [issue for issue in issues if issue.severity == "error"]:
        raise InputError("\n".join(f"{source}: {_describe(issue)}" for issue in errors))
    start = Settings.start if args.start is None else parse_time(args.start)
    if start is None:
        raise InputError(f"--start {args.start!r} is not a time; write it as 2029-01-01T08:00Z")
    settings = Settings(args.slots, args.interval, args.boot, args.hours and args.hours * 60, start)
    prices = _prices(args)
    result = simulate(formula, load_queue(args.queue), settings)
    costs = result.costs(prices)
    if args.format == "json":
        print(json.dumps(_as_json(formula, issues, result, costs), indent=2))
    else:
        print("\n".join(_as_text(issues, result, costs)))
    return 0


def _between(kind: Callable[[str], float], low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= kind(text) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not from {low} to {high}")
        return kind(text)

    return number


def _formula(args: argparse.Namespace) -> tuple[str, str]:
    """Where the formula comes from, and its text."""
    generated = args.min is not None or args.max is not None or args.spot
    if [args.file is not None, args.formula is not None, generated].count(True) != 1:
        raise InputError("give one formula: a file, --formula TEXT, or --max NODES (with --min and --spot if wanted)")
    if args.file == "-":
        return "standard input", decode_text("standard input", sys.stdin.buffer.read(MAX_BYTES + 1))
    if args.file is not None:
        return args.file, read_text(Path(args.file))
    if not generated:
        return "--formula", args.formula
    if args.max is None or args.max < (args.min or 0):
        raise InputError("a generated formula needs --max, no lower than --min")
    return "generated", queue_formula(
        minimum=args.min or 0, maximum=args.max, slots_per_node=args.slots, spot=args.spot
    )


def _prices(args: argparse.Namespace) -> Prices:
    if args.vm_size is None:
        return Prices(args.price, args.price)
    catalog = default_catalog()
    if catalog.size(args.vm_size) is None:
        raise InputError(
            f"the catalog has no size {args.vm_size}; name one such as Standard_NC4as_T4_v3, or use --price"
        )
    return Prices(catalog.batch_price(args.vm_size, spot=False), catalog.batch_price(args.vm_size, spot=True))


def _describe(issue: Issue) -> str:
    return f"line {issue.line}, column {issue.column}: {issue.message} {issue.fix}"


def _as_json(formula: str, issues: Sequence[Issue], result: Result, costs: Sequence[float] | None) -> dict[str, Any]:
    spent = None if costs is None else [round(total, 4) for total in accumulate(costs, initial=0.0)]
    last = result.timeline[-1]
    return {
        "formula": formula,
        "issues": [issue._asdict() for issue in issues],
        "summary": {
            "minutes": result.minutes,
            "peakNodes": max(moment.nodes for moment in result.timeline),
            "nodeHours": round(result.node_hours, 4),
            "cost": None if spent is None else spent[-1],
            "submitted": result.submitted,
            "finished": result.finished,
            "unfinished": last.waiting + last.running,
            "requeued": result.requeued,
            "terminated": result.terminated,
            "meanWaitMinutes": result.mean_wait_minutes,
            "longestWaitMinutes": result.longest_wait_minutes,
            "hitNodeLimit": result.hit_node_limit,
        },
        "failedEvaluations": [{"message": message, "count": count} for message, count in result.failures.items()],
        "timeline": [
            {**result.timeline[tick]._asdict(), "cost": None if spent is None else spent[tick]}
            for tick in range(0, len(result.timeline), TICKS_PER_MINUTE)
        ],
    }


def _as_text(issues: Sequence[Issue], result: Result, costs: Sequence[float] | None) -> list[str]:
    width = max(40, min(shutil.get_terminal_size().columns, 120))
    blocks = chart.BLOCKS if "utf" in (sys.stdout.encoding or "").lower() else chart.ASCII_BLOCKS
    series: dict[str, Sequence[float]] = {
        "Nodes": [moment.nodes for moment in result.timeline],
        "Waiting tasks": [moment.waiting for moment in result.timeline],
    }
    if costs is not None:
        series["Cost so far (USD)"] = list(accumulate(costs))
    lines = []
    for title, values in series.items():
        lines += [title, *chart.chart(values, result.minutes, width=width, blocks=blocks), ""]
    for label, text in [*_summary(result, costs), *(("Warning", _describe(issue)) for issue in issues)]:
        lines += textwrap.wrap(text, width, initial_indent=f"{label:<9}", subsequent_indent=" " * 9)
    return lines


def _summary(result: Result, costs: Sequence[float] | None) -> list[tuple[str, str]]:
    last = result.timeline[-1]
    fates = {
        "still waiting": last.waiting,
        "still running": last.running,
        "terminated": result.terminated,
        "restarts after a node was removed": result.requeued,
    }
    tasks = [f"{result.finished:,} of {result.submitted:,} finished"]
    tasks += [f"{count:,} {fate}" for fate, count in fates.items() if count]
    peak = max(moment.nodes for moment in result.timeline)
    rows = [
        ("Tasks", ", ".join(tasks)),
        ("Nodes", f"{peak:,} at the peak, {result.node_hours:,.1f} node-hours in {chart.duration(result.minutes)}"),
        ("Cost", "unknown; give the price of a node-hour with --price" if costs is None else f"{sum(costs):,.2f} USD"),
    ]
    if result.mean_wait_minutes is not None and result.longest_wait_minutes is not None:
        mean, longest = chart.duration(result.mean_wait_minutes), chart.duration(result.longest_wait_minutes)
        rows.insert(1, ("Wait", f"{mean} on average, {longest} at most"))
    if result.hit_node_limit:
        rows.append(("Warning", f"The formula asked for more than the simulator's {MAX_NODES:,} nodes of one kind."))
    for message, count in result.failures.most_common(_FAILURES_SHOWN):
        rows.append(("Warning", f"{count:,} of the evaluations failed and left the size as it was: {message}."))
    return rows

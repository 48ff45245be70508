"""Queue profiles for the simulator: the built-in ones, and files of arrivals."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from twinpool.model.errors import InputError
from twinpool.text.documents import load_document, read_text

MAX_MINUTES = 31 * 24 * 60
MAX_TASKS = 200_000
MAX_ARRIVALS = 200_000


class Arrival(NamedTuple):
    """At `minute`, `tasks` tasks are submitted, each of which runs for `duration` minutes."""

    minute: float
    tasks: int
    duration: float


PROFILES: Mapping[str, Sequence[Arrival]] = {
    "burst": [Arrival(10, 40, 20), Arrival(180, 12, 20)],
    "steady": [Arrival(minute, 1, 25) for minute in range(0, 6 * 60, 10)],
    "workday": [
        Arrival(hour * 60 + minute, tasks, 40)
        for hour, tasks in enumerate((1, 2, 3, 3, 1, 2, 4, 3, 2, 1), start=8)
        for minute in (0, 30)
    ],
}

_FIELDS = "minute, tasks and duration"
Rows = Iterator[tuple[str, Mapping[str, Any]]]  # each with its place in the file


def load_queue(name_or_path: str) -> Sequence[Arrival]:
    """A built-in profile, or the arrivals in a CSV, YAML or JSON file."""
    if name_or_path in PROFILES:
        return PROFILES[name_or_path]
    path = Path(name_or_path)
    if not path.suffix and not path.exists():
        raise InputError(f"{path} is neither a file nor a built-in queue ({', '.join(PROFILES)})")
    arrivals: list[Arrival] = []
    tasks = 0
    for place, row in _table_rows(path) if path.suffix.lower() in (".csv", ".tsv") else _document_rows(path):
        arrivals.append(_arrival(row, f"{path}: {place}"))
        tasks += arrivals[-1].tasks
        if tasks > MAX_TASKS or len(arrivals) > MAX_ARRIVALS:
            raise InputError(f"{path}: {place}: a queue holds at most {MAX_TASKS:,} tasks in {MAX_ARRIVALS:,} arrivals")
    if not arrivals:
        raise InputError(f"{path}: it lists no arrivals; each needs {_FIELDS}")
    return arrivals


def _document_rows(path: Path) -> Rows:
    data = load_document(path).data
    rows = data.get("arrivals") if isinstance(data, dict) else data
    if not isinstance(rows, list):
        raise InputError(f"{path}: expected a list of arrivals, each with {_FIELDS}")
    for number, row in enumerate(rows, 1):
        if not isinstance(row, dict):
            raise InputError(f"{path}: arrival {number}: expected a mapping with {_FIELDS}")
        yield f"arrival {number}", {key.lower(): value for key, value in row.items()}


def _table_rows(path: Path) -> Rows:
    """The rows below the header. Titles above it, blank rows and other columns are passed over."""
    lines = io.StringIO(read_text(path))
    for header_line, line in enumerate(lines, 1):
        delimiter = max(",;\t|", key=line.count)
        header = [name.strip(' "\n').lower() for name in line.split(delimiter)]
        if set(header).issuperset(Arrival._fields):
            if any(header.count(field) > 1 for field in Arrival._fields):
                raise InputError(f"{path}: line {header_line}: the header names a column twice")
            break
    else:
        raise InputError(f"{path}: no line names the columns {_FIELDS}")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            place = f"line {header_line + reader.line_num}"
            if "".join(cells[len(header) :]).strip():
                raise InputError(f"{path}: {place}: it has more values than the header; write decimals with a point")
            if "".join(cells).strip() and not cells[0].startswith("#"):
                yield place, dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise InputError(f"{path}: line {header_line + reader.line_num}: {error}") from None


def _arrival(row: Mapping[str, Any], place: str) -> Arrival:
    minute, tasks, duration = (_number(row, field, place) for field in Arrival._fields)
    if not 0 <= minute < MAX_MINUTES:
        raise InputError(f"{place}: minute is {minute:g}; it must be from 0 to under {MAX_MINUTES} (31 days)")
    if tasks < 0 or not tasks.is_integer():
        raise InputError(f"{place}: tasks is {tasks:g}; it must be a whole number, 0 or more")
    if not 0 < duration <= MAX_MINUTES:
        raise InputError(f"{place}: duration is {duration:g}; it must be above 0 and at most {MAX_MINUTES} minutes")
    return Arrival(minute, int(tasks), duration)


def _number(row: Mapping[str, Any], field: str, place: str) -> float:
    text = "" if row.get(field) is None else str(row[field]).strip()
    if not text:
        raise InputError(f"{place}: {field} is missing; an arrival needs {_FIELDS}")
    if field == "tasks" and re.fullmatch(r"[1-9]\d{0,2}\.000", text):
        raise InputError(f"{place}: tasks is {text!r}, which could be units or thousands; write it with no separator")
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{place}: {field} is {text[:30]!r}; write a plain number, such as 1440 or 7.5")
    return number

"""What the YAML and JSON parsers share: the limit on depth, and how they tell where a value is."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from twinpool.model.errors import InputError

MAX_DEPTH = 100
TOO_DEEP = f"it nests deeper than the limit of {MAX_DEPTH} levels"

# Each key or index of an object or list -> its line, and the parser's own handle on its value
Entries = dict[Any, tuple[int, Any]]


class Positions(NamedTuple):
    root: Any
    entries: Callable[[Any], Entries]


def check_depth(data: Any) -> None:
    level = [data] if isinstance(data, dict | list) else []
    for _ in range(MAX_DEPTH):
        level = [
            item
            for parent in level
            for item in (parent.values() if type(parent) is dict else parent)
            if type(item) is dict or type(item) is list
        ]
    if level:
        raise InputError(TOO_DEEP)

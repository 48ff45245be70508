"""Comparing old inputs with new ones. What Azure holds plays no part until a refresh has brought it into the inputs."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from ...errors import Json
from ..resource import Changes
from .kinds import Kind

CREATE_FIRST = "__createBeforeDelete"
API_VERSION = "azureApiVersion"


def compare(kind: Kind, old: Json, new: Json, outputs: Json) -> Changes:
    # An import leaves it out of the inputs, and a stack from a sandbox of format 1 lacks it altogether.
    old = {API_VERSION: outputs.get(API_VERSION, new.get(API_VERSION)), **old}
    paths, changed, replaced = {}, set(), set()
    for path, change in _differences(old, new, ""):
        paths[path] = change
        if change == "ADD" and path in kind.defaults and new[path] == kind.defaults[path]:
            continue
        changed.add(path.partition(".")[0])
        now_stated = change == "ADD" and outputs.get(path) == new.get(path)
        if path in (*kind.path_inputs, *kind.replacing) and not now_stated:
            paths[path] += "_REPLACE"
            replaced.add(path)
    return Changes(paths, changed, replaced, delete_first=bool(replaced) and not old.get(CREATE_FIRST))


def _differences(old: Any, new: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old.keys() | new.keys()):
            if not key.startswith("__"):
                yield from _differences(old.get(key), new.get(key), f"{path}.{key}" if path else key)
    elif isinstance(old, list) and isinstance(new, list):
        for index, (before, after) in enumerate(zip_longest(old, new)):
            yield from _differences(before, after, f"{path}[{index}]")
    elif _normal(old, path) != _normal(new, path):
        yield path, "ADD" if old is None else "DELETE" if new is None else "UPDATE"


def _normal(value: Any, path: str) -> Any:
    if not isinstance(value, str):
        return value
    if path == "location":
        return value.replace(" ", "").lower()
    return value.lower() if path == "resourceGroupName" else value

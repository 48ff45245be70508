"""Pulumi's `ignoreChanges`, applied as the engine will apply it, so that the guard judges what will be sent."""

import json
import re
from collections.abc import Iterable
from typing import Any

from twinpool.model.names import key_form
from twinpool.model.types import Shape
from twinpool.model.values import Body, Path

_STEP = r'\[(\d+|"(?:[^"\\]|\\.)*")\]|([^.\[\]]+)'


def parse_path(text: str) -> Path:
    return tuple(json.loads(index) if index else key for index, key in re.findall(_STEP, text))


def first_key(text: str) -> str:
    return text.partition(".")[0].partition("[")[0]


def respelled(text: str, *shapes: Shape) -> str | None:
    """The path with its first key as the wire spells it, or None if none of the shapes has that field."""
    key = first_key(text)
    name = next(filter(None, (shape.by_form.get(key_form(key)) for shape in shapes)), None)
    return name and name + text[len(key) :]


def keep_ignored(old: Body, new: Body, paths: Iterable[str]) -> Body:
    for path in paths:
        new = _keep(old, new, parse_path(path))
    return new


def _keep(old: Any, new: Any, path: Path) -> Any:
    if not path:
        return old
    step, rest = path[0], path[1:]
    if isinstance(old, dict) and isinstance(new, dict):
        keys = old.keys() | new.keys() if step == "*" else [step]
        kept = new | {key: _keep(old.get(key), new.get(key), rest) for key in keys}
        return {key: value for key, value in kept.items() if value is not None}
    if isinstance(old, list) and isinstance(new, list):
        return [_keep(old[i], item, rest) if step in ("*", i) and i < len(old) else item for i, item in enumerate(new)]
    return new

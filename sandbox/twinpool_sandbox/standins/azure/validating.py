"""What the plugin refuses before it asks Azure: absent inputs, wrong types and malformed names."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ...errors import Json
from ..values import UNKNOWN
from .shapes import Shape

# Booleans and objects are absent because the real plugin lets them pass for any type.
_ACCEPTED_AS = {str: ("string",), list: ("array",), int: ("integer", "number"), float: ("number",)}


def shape_failures(shape: Shape, value: Any, path: str = "") -> Iterator[str]:
    if value == UNKNOWN or shape.kind == "any":
        return
    if type(value) in _ACCEPTED_AS and shape.kind not in _ACCEPTED_AS[type(value)]:
        yield f"'{path}' has the wrong type: it takes {shape.kind} values"
    elif isinstance(value, list) and shape.item:
        for index, item in enumerate(value):
            yield from shape_failures(shape.item, item, f"{path}[{index}]")
    elif isinstance(value, dict):
        prefix = f"{path}." if path else ""
        yield from (missing(prefix + key) for key in shape.required if key not in value)
        for key in sorted(value.keys() & shape.fields.keys()):
            yield from shape_failures(shape.fields[key], value[key], prefix + key)


def name_failures(patterns: Mapping[str, str], inputs: Json) -> Iterator[str]:
    for key, pattern in patterns.items():
        name = inputs.get(key)
        if isinstance(name, str) and name != UNKNOWN and not re.fullmatch(pattern, name):
            yield f"'{key}' must match {pattern}"


def missing(path: str) -> str:
    hint = "; give it, or set azure-native:location" if path == "location" else ""
    return f"the required input '{path}' is not set{hint}"

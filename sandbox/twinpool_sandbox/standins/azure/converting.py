"""Moving values between a resource's inputs, its outputs and ARM's bodies."""

from __future__ import annotations

from typing import Any

from ...errors import Json
from ..values import UNKNOWN
from .shapes import Shape

_ENVELOPE = ("identity", "location", "tags")  # beside `properties` on the wire, not inside it
_PYTHON_TYPES = {"string": (str,), "boolean": (bool,), "integer": (int, float), "number": (int, float)}


def narrowed(shape: Shape, value: Any) -> Any:
    """The value without what the shape has no place for."""
    if shape.kind == "object" and isinstance(value, dict):
        return {key: narrowed(shape.fields[key], item) for key, item in value.items() if key in shape.fields}
    if shape.kind == "array" and shape.item and isinstance(value, list | dict):
        return [narrowed(shape.item, item) for item in value]  # of a map, such as that of identities, the keys
    return value


def previewed(shape: Shape, value: Any) -> Any:
    """What a preview knows of an output: the input in its place, if that has the output's type."""
    if shape.kind == "object" and isinstance(value, dict):
        return {key: previewed(each, value.get(key, UNKNOWN)) for key, each in shape.fields.items()}
    if shape.kind == "map" and shape.item and isinstance(value, dict):
        return {key: previewed(shape.item, item) for key, item in value.items()}
    if shape.kind == "array" and shape.item and isinstance(value, list):
        return [previewed(shape.item, item) for item in value]
    return value if shape.kind == "any" or type(value) in _PYTHON_TYPES.get(shape.kind, ()) else UNKNOWN


def nested(inputs: Json) -> Json:
    body = {key: value for key, value in inputs.items() if key in _ENVELOPE}
    if names := body.get("identity", {}).get("userAssignedIdentities"):
        body["identity"] = {**body["identity"], "userAssignedIdentities": {name: {} for name in names}}
    return body | {"properties": {key: value for key, value in inputs.items() if key not in _ENVELOPE}}


def flattened(body: Json) -> Json:
    return {key: value for key, value in body.items() if key != "properties"} | dict(body["properties"])


def without_empties(value: Any) -> Any:
    """None in place of a collection that holds nothing but empty ones."""
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := without_empties(item)) is not None} or None
    if isinstance(value, list):
        return [kept for item in value if (kept := without_empties(item)) is not None] or None
    return value


def refreshed(given: Any, before: Any, after: Any) -> Any:
    """The inputs with what changed between two readings. What the program never set is taken over whole."""
    if all(isinstance(each, dict) for each in (given, before, after)):
        changed = [key for key in {**before, **after} if before.get(key) != after.get(key)]
        merged = given | {key: refreshed(given.get(key), before.get(key), after.get(key)) for key in changed}
        return {key: value for key, value in merged.items() if value is not None}
    if all(isinstance(each, list) for each in (given, before, after)):
        shared = [refreshed(*items) for items in zip(given, before, after, strict=False)]
        return shared + after[len(shared) :]
    return after

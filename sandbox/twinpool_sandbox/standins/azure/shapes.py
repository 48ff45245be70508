"""The shapes of inputs and outputs, read from the Python SDK, which has the same origin as the plugin's metadata."""

from __future__ import annotations

import functools
import importlib
import inspect
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Union, get_args, get_origin

from pulumi import _types

_SCALARS = {str: "string", bool: "boolean", int: "integer", float: "number"}
_LOADING = threading.Lock()  # the SDK loads its modules lazily, and a second thread would see them half loaded


@dataclass(frozen=True)
class Shape:
    """`kind` is a JSON type, `map` or `any`. Arrays and maps have an `item`, and objects have `fields`."""

    kind: str
    item: Shape | None = None
    fields: Mapping[str, Shape] = field(default_factory=dict)
    required: Sequence[str] = ()


ANY = Shape("any")


@functools.cache
def shapes_of(module: str, name: str) -> tuple[Shape, Shape]:
    """The inputs and the outputs of a resource type."""
    with _LOADING:
        sdk = importlib.import_module(f"pulumi_azure_native.{module}")
        outputs = _fields({"id": str, **_types.resource_types(getattr(sdk, name))})
        return _shape(getattr(sdk, f"{name}Args")), Shape("object", fields=outputs)


def _fields(annotations: Mapping[str, Any], *within: type) -> dict[str, Shape]:
    return {name: _shape(annotation, *within) for name, annotation in annotations.items()}


def _shape(annotation: Any, *within: type) -> Shape:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Union:  # an Input, or a string with suggested values: the plain type comes first
        return _shape(arguments[0], *within)
    if origin in (Sequence, Mapping):
        return Shape("array" if origin is Sequence else "map", item=_shape(arguments[-1], *within))
    if not isinstance(annotation, type) or annotation in within:  # a resize error holds resize errors
        return ANY
    if _types.is_input_type(annotation):
        names, parameters = _types.input_type_py_to_pulumi_names(annotation), inspect.signature(annotation).parameters
        required = [names[name] for name, each in parameters.items() if each.default is each.empty and name in names]
        return Shape(
            "object", fields=_fields(_types.input_type_types(annotation), annotation, *within), required=required
        )
    if _types.is_output_type(annotation):
        return Shape("object", fields=_fields(_types.output_type_types(annotation), annotation, *within))
    return Shape(_SCALARS.get(str if issubclass(annotation, str) else annotation, "any"))

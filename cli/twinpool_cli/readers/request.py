"""One request body or saved description, wherever in a file it was found."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from twinpool.model.findings import ERROR, Finding
from twinpool.model.names import key_form
from twinpool.model.types import Shape
from twinpool.model.values import Body, Path


class Request(NamedTuple):
    shape: Shape
    name: str  # empty if the file gives none
    given: Body  # laid out as the shape has it, in the user's spelling
    at: Path  # in the file
    origin: Callable[[Path], Path] = tuple  # from a path in `given` to the path under `at`
    read_back: bool = False  # the service wrote it
    unknown_keys: str = ERROR  # the severity of a key that the shape lacks, unless the service wrote it
    has_nodes: bool = False
    faults: Sequence[Finding] = ()  # of the file's own layout, with paths under `at`
    from_flags: bool = False  # a gcloud --config file, to which the command line adds


def by_form(value: Any) -> Body:
    """The entries of an object that are set, under keys that are the same in every spelling."""
    return {key_form(key): item for key, item in value.items() if item is not None} if isinstance(value, dict) else {}


def first_text(*values: Any) -> str:
    return next((value for value in values if isinstance(value, str) and value), "")


def edited(value: Any, path: Sequence[str], edit: Callable[[Any], Any]) -> Any:
    """A copy with `edit` applied at a path of key forms, in every item of the lists on the way."""
    if not path:
        return edit(value)
    if isinstance(value, list):
        return [edited(item, path, edit) for item in value]
    if not isinstance(value, dict):
        return value
    return {key: edited(item, path[1:], edit) if key_form(key) == path[0] else item for key, item in value.items()}

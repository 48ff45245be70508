"""What twinpool must know of a kind of resource. The kinds themselves are in `twinpool.kinds.table`."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from typing import Any, NamedTuple

from twinpool.model.changes import Change
from twinpool.model.deployed import Record
from twinpool.model.types import Shape
from twinpool.model.values import Body


class Cloud(Enum):
    VERTEX = "vertex"
    BATCH = "batch"


class Kind(NamedTuple):
    type: str  # as Pulumi names it
    shape: Shape  # of its request body
    cloud: Cloud
    classify: Callable[[Body, Body | None, Record, Any], list[Change]]  # old, new or None if it goes, and the catalog
    loss: Callable[[Body], str] | None = None  # words for its capacity, if it holds any
    cost: Callable[[Body, Any], Any] | None = None  # of its idle and its peak month, from the catalog
    collection: str = ""  # in its cloud's URLs
    id_field: str = ""  # the input that names it there
    inputs: Shape | None = None  # these two, if twinpool's own provider serves it
    outputs: Shape | None = None
    body_at: tuple[str, ...] = ()  # where the inputs hold the body, if they are not the body themselves
    cluster_at: tuple[str, ...] = ()  # where a run names its cluster
    triggers: tuple[str, ...] = ()  # inputs that are no part of the body, and whose change replaces it
    caveat: Callable[[list[Change]], str] | None = None  # what else to know before these changes are approved

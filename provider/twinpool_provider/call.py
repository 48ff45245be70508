"""One call from the engine, and what it is given and gives back."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import NamedTuple

from twinpool.model.values import Body
from twinpool_clouds.waiting import Wait

ADD, DELETE, UPDATE = "ADD", "DELETE", "UPDATE"


class Diff(NamedTuple):
    paths: dict[str, tuple[str, bool]]  # path -> how it changes, and whether that replaces
    delete_first: bool = False


class Stored(NamedTuple):
    """A resource as the engine keeps it."""

    id: str
    inputs: Body
    outputs: Body


class Call(Wait):
    def __init__(
        self, urn: str, cancelled: threading.Event, log: Callable[[str, bool], None], timeout: float = 0
    ) -> None:
        super().__init__(cancelled, log, timeout)
        self.urn = urn

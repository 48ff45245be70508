"""When a change in Batch ends: after some polls or, for callers that do not poll, after a moment."""

from __future__ import annotations

import time

from ..errors import Json

SECONDS = 1.0


def start(record: Json, polls: int) -> None:
    # The wall clock, because the record outlives this process.
    record.update(polls=polls, due=time.time() + SECONDS)


def is_overdue(record: Json) -> bool:
    return bool(time.time() >= record.get("due", 0))

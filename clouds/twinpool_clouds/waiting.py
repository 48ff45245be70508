"""One piece of work on a cloud: its deadline, its pace, and where it reports."""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import Callable, Iterator

from twinpool_clouds.errors import Failure, Interrupted

POLL_VARIABLE = "TWINPOOL_POLL_SECONDS"
_POLL_GROWTH, _LONGEST_POLL = 1.4, 10  # as multiples of the first interval


def first_poll_seconds() -> float:
    """The user's setting, which the intervals of all polls and retries follow."""
    text = os.environ.get(POLL_VARIABLE) or "2"
    if not (text.isascii() and text.replace(".", "", 1).isdigit() and float(text) > 0):
        raise Failure(f"{POLL_VARIABLE} must be a number of seconds above 0.")
    return float(text)


class Wait:
    def __init__(self, cancelled: threading.Event, log: Callable[[str, bool], None], timeout: float = 0) -> None:
        """`log` takes a message, and whether it is a lasting warning or a passing status."""
        self._cancelled, self._log = cancelled, log
        self._started, self._timeout = time.monotonic(), timeout
        self._status = ""

    def default_timeout(self, seconds: float) -> None:
        self._timeout = self._timeout or seconds

    def warn(self, message: str) -> None:
        self._log(message, True)

    def status(self, message: str) -> None:
        if message != self._status:
            self._status = message
            self._log(message, False)

    def sleep(self, seconds: float) -> None:
        left = self._started + self._timeout - time.monotonic() if self._timeout else math.inf
        waiting_for = f" while {self._status}" if self._status else ""
        if self._cancelled.wait(max(0, min(seconds, left))):
            raise Interrupted(f"Cancelled{waiting_for}.")
        if left <= seconds:
            raise Interrupted(
                f"Timed out after {self._timeout:g} s{waiting_for}. Raise the custom timeout to wait longer."
            )

    def polls(self) -> Iterator[int]:
        """Counts for ever, at growing intervals, until the deadline or Ctrl-C ends it with `Interrupted`."""
        count, factor = 0, 1.0
        while True:
            yield count
            self.sleep(factor * first_poll_seconds())
            count, factor = count + 1, min(factor * _POLL_GROWTH, _LONGEST_POLL)

"""The list of everything working that requests have destroyed. Controls write nothing to it."""

from __future__ import annotations

from collections.abc import Iterable

from .errors import Json
from .store import Store

_KIND = "ledger"


class Ledger:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, kind: str, full_id: str, created: str | None, work: Iterable[str]) -> None:
        entry = {"kind": kind, "name": full_id.rpartition("/")[2], "id": full_id, "created": created, "work": [*work]}
        self._store.put(_KIND, f"{self._store.next_number(_KIND):012}", entry)

    def entries(self) -> list[Json]:
        return [entry for _, entry in self._store.scan(_KIND)]

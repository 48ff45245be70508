"""What is deployed, whether a state, an older file or a saved description tells it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from twinpool.model.values import Body


class Record(NamedTuple):
    """One resource. The two bodies differ only after a replacement that did not finish."""

    baseline: Body  # what was last deployed with success
    current: Body  # the newest capacity that works
    ids: tuple[str, ...] = ()  # the cloud IDs that the state holds for it, the newest last
    protected: bool = False
    born_with: int | None = None
    has_nodes: bool = False
    doomed: bool = False  # even the newest awaits deletion, because its successor is gone

    @classmethod
    def of(cls, body: Body, *, has_nodes: bool = False) -> Record:
        return cls(body, body, has_nodes=has_nodes)


class DeployedCluster(NamedTuple):
    vertex: Record | None = None
    pools: Mapping[str, Record] = {}
    jobs: Mapping[str, Record] = {}
    urns: Mapping[tuple[str, str], str] = {}  # of each child, by its type and its pool or workload

"""What is deployed, whether a state, an older file, a saved description or the cloud itself tells it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from twinpool.model.values import Body


class Held(NamedTuple):
    """One thing in a cloud. A name can be used again, so when it was created tells which one is meant."""

    id: str
    created: str | None = None

    def is_same(self, other: Held) -> bool:
        return self.id.lower() == other.id.lower() and self.created in (None, other.created or self.created)


class Sighting(NamedTuple):
    """What the cloud says of one thing now."""

    held: Held
    working: bool
    work: Sequence[str] = ()  # what is under way on it, if that was asked
    mark: str | None = None  # of a Batch pool: its Cluster and its key there
    body: Body = {}  # noqa: RUF012  (a NamedTuple's default is never changed)


class Record(NamedTuple):
    """One resource. The two bodies differ only after a replacement that did not finish."""

    baseline: Body  # what was last deployed with success
    current: Body  # the newest capacity that works
    held: tuple[Held, ...] = ()  # what the state holds for it, the newest last
    protected: bool = False
    born_with: int | None = None
    has_nodes: bool = False
    doomed: bool = False  # even the newest awaits deletion, because its successor is gone
    can_drain: bool = True  # false for a Batch pool that azure-native itself would delete

    @classmethod
    def of(cls, body: Body, *, has_nodes: bool = False) -> Record:
        return cls(body, body, has_nodes=has_nodes)

    @property
    def ids(self) -> list[str]:
        return [each.id for each in self.held]


class DeployedCluster(NamedTuple):
    vertex: Record | None = None
    pools: Mapping[str, Record] = {}
    jobs: Mapping[str, Record] = {}
    urns: Mapping[tuple[str, str], str] = {}  # of each child, by its type and its pool or workload
    subscription: str | None = None  # of its pools, if their IDs do not tell it
    retained: bool = False  # its capacity stays in the clouds when it leaves the state

"""What is deployed against what is wanted, for one cloud resource."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from twinpool.catalog.hardware import Catalog
from twinpool.model.changes import Change, destructive
from twinpool.model.deployed import Record
from twinpool.model.kind import Cloud, Kind
from twinpool.model.values import Body

_PLACE = ("project", "location", "subscriptionId", "resourceGroupName", "accountName")


class Target(NamedTuple):
    kind: Kind
    key: str = ""  # its pool or workload, within a Cluster

    @property
    def label(self) -> str:
        """Its name in messages and in tokens."""
        return f"{self.kind.cloud.value}:{self.key}" if self.key else Cloud.VERTEX.value


class Comparison(NamedTuple):
    target: Target
    deployed: Record
    wanted: Body | None  # None if it is to go
    changes: list[Change]  # from what was last deployed with success
    remaining: list[Change]  # from what is there now: the same, unless a replacement did not finish
    forced: bool = False  # the user asked for this very resource to be replaced
    drifted: bool = False  # only the cloud shows that it has capacity to lose
    work: Sequence[str] = ()  # what the cloud says is under way on it

    @property
    def goes(self) -> bool:
        """Whether this deployment ends what is there now."""
        if self.target.kind.cluster_at:  # any change of a run is a new run
            return self.forced or any(not change.undecided for change in self.remaining)
        return self.forced or self.wanted is None or bool(destructive(self.remaining))

    @property
    def keeps_its_name(self) -> bool:
        """Whether its replacement has the same address, and so must wait for it to go."""
        field = self.target.kind.id_field
        moved = {change.key[0] for change in self.changes if change.key}
        named = self.wanted is not None and (field in self.wanted or "name" in self.wanted)
        return named and moved.isdisjoint({field, *_PLACE})


def compare(target: Target, deployed: Record, wanted: Callable[[Body], Body | None], catalog: Catalog) -> Comparison:
    """`wanted` is given a deployed body, since some inputs stay as they are."""
    body = wanted(deployed.current)
    changes = remaining = target.kind.classify(deployed.current, body, deployed, catalog)
    if deployed.baseline is not deployed.current:
        changes = target.kind.classify(deployed.baseline, wanted(deployed.baseline), deployed, catalog)
    return Comparison(target, deployed, body, changes, remaining)

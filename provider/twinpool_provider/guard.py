"""`twinpool:index:Guard`: a Cluster's first child, and so the last to go."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from twinpool.guard.tokens import removal_token
from twinpool.guard.wording import how_to_remove
from twinpool.model import pulumi_types
from twinpool.model.findings import Finding, listed
from twinpool.model.values import UNKNOWN, Body, has_unknown, present, reveal
from twinpool.stack.urns import Urn
from twinpool_clouds.errors import Failure
from twinpool_provider.call import Call, Stored
from twinpool_provider.inventory import Inventory, owner_label
from twinpool_provider.lifecycle import StateOnly
from twinpool_provider.notes import Topic
from twinpool_provider.plugin import Plugin
from twinpool_provider.pools import DELETE_SECONDS, Pools, held_in, identity, in_parallel, is_among

_FORMER_PLACES = 16


class Whereabouts(NamedTuple):
    """Where a Cluster may have made something. It is stored before anything is made, so a killed run cannot lose it."""

    places: Sequence[str] = ()
    former: Sequence[str] = ()
    unmarked: Sequence[Body] = ()
    edits: int | None = None  # None in a preview in which the spec is not wholly known

    @classmethod
    def of(cls, inputs: Body) -> Whereabouts:
        places = [] if inputs.get("places") is UNKNOWN else reveal(inputs.get("places", []))
        edits = inputs.get("edits")
        former, unmarked = (reveal(inputs.get(key, [])) for key in ("formerPlaces", "unmarked"))
        return cls(places, former, unmarked, None if edits is UNKNOWN else edits)

    @classmethod
    def noted(cls, plugin: Plugin, sibling: str) -> Whereabouts:
        """As the Guard beside that child was given them in this run."""
        return cls(*plugin.notes.get(Topic.GUARD, Urn(sibling).sibling(pulumi_types.GUARD)) or ())

    @property
    def accounts(self) -> tuple[list[str], list[str]]:
        """The present Batch accounts, and the former ones."""
        present_ones, former = ([each for each in side if each.startswith("/")] for side in (self.places, self.former))
        return present_ones, former

    @property
    def collections(self) -> list[str]:
        return [each for each in (*self.places, *self.former) if each.startswith("projects/")]


def refuse_removal(urn: str, losses: Sequence[str]) -> Failure:
    name = Urn(urn).name
    return Failure(
        f"Cluster {name} is no longer declared, and its removal is not approved. It would destroy {listed(losses)}.\n"
        + how_to_remove(name, removal_token(Urn(urn).stack, name))
    )


class Guard(StateOnly):
    type = pulumi_types.GUARD

    def __init__(self, plugin: Plugin, inventory: Inventory) -> None:
        super().__init__(plugin)
        self._inventory = inventory

    def check(self, call: Call, olds: Body, news: Body) -> tuple[Body, list[Finding]]:
        """The engine stores these inputs although the diff is empty, so an edit of a token shows as no change."""
        before, now = Whereabouts.of(olds), Whereabouts.of(news)
        former = [each for each in dict.fromkeys([*before.places, *before.former]) if each not in now.places]
        edits = (before.edits or 0) + (olds.get("spec") != news.get("spec"))
        inputs = news | present(
            names=_ending_with(olds.get("names"), Urn(call.urn).name),
            urns=_ending_with(olds.get("urns"), call.urn),
            formerPlaces=UNKNOWN if has_unknown(news.get("places")) else former[:_FORMER_PLACES],
            unmarked=[*before.unmarked, *(each for each in now.unmarked if each not in before.unmarked)],
            edits=UNKNOWN if has_unknown(news.get("spec")) else edits,
        )
        self.plugin.notes.put(Topic.GUARD, call.urn, Whereabouts.of(inputs | {"formerPlaces": former}))
        return super().check(call, olds, inputs)

    def delete(self, call: Call, old: Stored) -> None:
        """Every other child has left the state by now, so Pulumi's protection and targets have had their say."""
        plugin, where = self.plugin, Whereabouts.of(old.inputs)
        if plugin.is_declared(call.urn):
            return  # only the Guard itself was replaced
        call.default_timeout(DELETE_SECONDS)
        left = plugin.notes.get(Topic.LEFT, old.id) or {}
        pools = Pools(plugin, call, old.inputs | {"cancel": left.get("cancel", _may_cancel(old.inputs))})
        marked = map(identity, pools.marked(old.id, *where.accounts))
        found = pools.existing([*held_in(left.get("pools")), *held_in(where.unmarked), *marked])
        spared = held_in(left.get("retained"))
        found = [pool for pool in found if not is_among(pool, spared) and not pools.is_held_elsewhere(pool, old.id)]
        if not plugin.destroying and (working := [pool.name for pool in found if pools.is_working(pool)]):
            raise refuse_removal(call.urn, [f"the Batch pool {name}" for name in working])
        in_parallel(pools.delete, found)

        urns = (Urn(each).sibling(pulumi_types.PERSISTENT_RESOURCE) for each in old.inputs.get("urns", ()))
        for owner in [owner_label(urn, old.id) for urn in urns]:
            strays = self._inventory.owned(call, where.collections, owner)
            self._inventory.sweep(call, [path for path in strays if path not in {each.id for each in spared}])


def _ending_with(items: Any, last: str) -> list[str]:
    return [*(each for each in items or () if each != last), last]


def _may_cancel(inputs: Body) -> bool:
    spec = reveal(inputs.get("spec"))
    return isinstance(spec, dict) and spec.get("cancelJobsOnDelete") is True

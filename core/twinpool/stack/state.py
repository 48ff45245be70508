"""What a stack's exported state says is deployed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from twinpool.kinds.table import KINDS
from twinpool.model import pulumi_types
from twinpool.model.deployed import DeployedCluster, Record
from twinpool.model.kind import Kind
from twinpool.model.names import short_id
from twinpool.model.values import Body, Secret, dig, pick
from twinpool.schema.reading import normalize
from twinpool.stack import wire
from twinpool.stack.urns import Urn

_ALSO_KEPT = (pulumi_types.GUARD, pulumi_types.STACK, pulumi_types.BATCH_ACCOUNT)
_KEPT = ("urn", "id", "parent", "provider", "inputs", "delete", "pendingReplacement", "protect", "taint", "created")
_KEPT_OUTPUTS = ("incomplete", "initialNodeCount", "claim", "owner", "createTime")


def relevant(resources: Iterable[Body]) -> list[Body]:
    """The entries of a state that twinpool judges, cut down to what it reads."""
    return [
        pick(entry, _KEPT) | {"outputs": pick(entry.get("outputs") or {}, _KEPT_OUTPUTS)}
        for entry in resources
        if (kind := pulumi_types.unversioned(entry.get("type", ""))) in KINDS or kind in _ALSO_KEPT
        if not entry.get("external")
    ]


def judged_part(kind: Kind, inputs: Any) -> Any:
    """The part of a resource's decoded inputs that has its kind's shape."""
    for step in kind.body_at:
        inputs = Secret(dig(inputs.value, step)) if type(inputs) is Secret else dig(inputs, step)
    return inputs


def inputs_of(entry: Body) -> Body:
    """An entry's request body, with the name that the cloud knows it by."""
    kind = KINDS[Urn(entry["urn"]).type]
    body = normalize(kind.shape, judged_part(kind, wire.decode(entry.get("inputs") or {})))
    return {kind.id_field: short_id(entry["id"])} | body if kind.id_field and entry.get("id") else body


def _place(resource_id: str) -> str:
    """An ID without its project, which may be written as a name or as a number."""
    return resource_id.partition("/locations/")[2]


class Deployment:
    def __init__(self, resources: Iterable[Body] = ()) -> None:
        """From entries as `relevant` gives them."""
        self.entries: dict[str, list[Body]] = defaultdict(list)
        self._children: dict[str, dict[str, None]] = defaultdict(dict)
        self._guards: dict[str, Body] = {}
        self.born: str | None = None  # when the stack got its first resource: no other stack of its name shares that
        self._by_id: dict[str, list[Body]] = defaultdict(list)
        for entry in resources:
            self.entries[entry["urn"]].append(entry)
            self._by_id[_place(entry.get("id", ""))].append(entry)
            self._children[entry.get("parent", "")][entry["urn"]] = None
            kind = Urn(entry["urn"]).type
            if kind == pulumi_types.GUARD:
                self._guards[entry.get("id", "")] = entry
            elif kind == pulumi_types.STACK:
                self.born = entry.get("created")
        self.entries = dict(self.entries)

    def live(self, *urns: str) -> Body | None:
        """The entry that Pulumi compares with, under the first of the URNs that has one."""
        return next((entry for urn in urns for entry in self.entries.get(urn, ()) if not entry.get("delete")), None)

    def holding(self, resource_id: str) -> list[Body]:
        """The entries that stand for one Vertex AI resource."""
        return self._by_id.get(_place(resource_id), [])

    def record(self, *urns: str) -> Record | None:
        """None if nothing that ever worked is deployed under any of the URNs."""
        entries = next((self.entries[urn] for urn in urns if urn in self.entries), [])
        entries = sorted(entries, key=lambda entry: (not entry.get("delete"), entry.get("created", "")))
        working = [entry for entry in entries if not dig(entry, "outputs", "incomplete")]
        if not working:
            return None
        baseline = inputs_of(working[0])
        born_with: Any = wire.decode(dig(working[0], "outputs", "initialNodeCount"))
        return Record(
            baseline,
            baseline if len(working) == 1 else inputs_of(working[-1]),
            tuple(entry.get("id", "") for entry in working),
            bool(working[-1].get("protect")),
            born_with,
            doomed=bool(working[-1].get("delete")),
        )

    def guard_of(self, urn: str) -> Body | None:
        return self.live(*(child for child in self._children.get(urn, ()) if Urn(child).type == pulumi_types.GUARD))

    def cluster(self, urn: str, guard_id: str | None = None) -> DeployedCluster:
        """The guard's ID outlives any rename or move, so it finds the cluster under its former URN."""
        guard = (guard_id and self._guards.get(guard_id)) or self.guard_of(urn)
        parent = guard["parent"] if guard else urn
        # A run that stops midway through a rename leaves children under any of the cluster's names.
        names = [Urn(parent).name, *reversed(dig(guard, "inputs", "names") or ())]
        urns: dict[tuple[str, str], str] = {}
        for child_urn in self._children.get(parent, ()):
            child = Urn(child_urn)
            prefix = next((f"{name}-" for name in names if child.name.startswith(f"{name}-")), None)
            if child.type == pulumi_types.PERSISTENT_RESOURCE and child.name in names:
                urns[child.type, ""] = child_urn
            elif child.type in (pulumi_types.BATCH_POOL, pulumi_types.CUSTOM_JOB) and prefix:
                urns[child.type, child.name.removeprefix(prefix)] = child_urn

        def records(kind: str) -> dict[str, Record]:
            return {
                key: record for (type_, key), each in urns.items() if type_ == kind and (record := self.record(each))
            }

        vertex = records(pulumi_types.PERSISTENT_RESOURCE).get("")
        return DeployedCluster(vertex, records(pulumi_types.BATCH_POOL), records(pulumi_types.CUSTOM_JOB), urns)

"""What a stack's exported state says is deployed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from twinpool import tokens, wire
from twinpool.schema.batch import BATCH_POOL
from twinpool.schema.model import Shape
from twinpool.schema.reading import normalize
from twinpool.schema.vertex import CUSTOM_JOB, PERSISTENT_RESOURCE, PIPELINE_JOB, SERVING_MACHINE_SPEC
from twinpool.tokens import Urn
from twinpool.values import Body, Secret, dig, pick

_DEDICATED = ("dedicatedResources", "machineSpec")
_NOTEBOOK = ("customEnvironmentSpec", "machineSpec")
# Where pulumi-gcp's other types hold a machine spec.
EMBEDDED: dict[str, tuple[str, ...]] = {
    "gcp:vertex/aiDeploymentResourcePool:AiDeploymentResourcePool": _DEDICATED,
    "gcp:vertex/aiEndpointWithModelGardenDeployment:AiEndpointWithModelGardenDeployment": ("deployConfig", *_DEDICATED),
    "gcp:vertex/aiIndexEndpointDeployedIndex:AiIndexEndpointDeployedIndex": _DEDICATED,
    "gcp:colab/runtimeTemplate:RuntimeTemplate": ("machineSpec",),
    "gcp:colab/notebookExecution:NotebookExecution": _NOTEBOOK,
    "gcp:colab/schedule:Schedule": ("createNotebookExecutionJobRequest", "notebookExecutionJob", *_NOTEBOOK),
}
SHAPES: dict[str, Shape] = {
    **dict.fromkeys(EMBEDDED, SERVING_MACHINE_SPEC),
    tokens.PERSISTENT_RESOURCE: PERSISTENT_RESOURCE,
    tokens.GCP_PERSISTENT_RESOURCE: PERSISTENT_RESOURCE,
    tokens.CUSTOM_JOB: CUSTOM_JOB,
    tokens.PIPELINE_JOB: PIPELINE_JOB,
    tokens.BATCH_POOL: BATCH_POOL,
}
_ALSO_KEPT = (tokens.GUARD, tokens.STACK, tokens.BATCH_ACCOUNT)
_KEPT = ("urn", "id", "parent", "provider", "inputs", "delete", "pendingReplacement", "protect", "taint", "created")
_KEPT_OUTPUTS = ("incomplete", "initialNodeCount", "claim", "owner", "createTime")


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


def relevant(resources: Iterable[Body]) -> list[Body]:
    """The entries of a state that twinpool judges, cut down to what it reads."""
    return [
        pick(entry, _KEPT) | {"outputs": pick(entry.get("outputs") or {}, _KEPT_OUTPUTS)}
        for entry in resources
        if (kind := tokens.unversioned(entry.get("type", ""))) in SHAPES or kind in _ALSO_KEPT
        if not entry.get("external")
    ]


def judged_part(kind: str, inputs: Any) -> Any:
    """The part of a resource's decoded inputs that has the shape in `SHAPES`."""
    for step in EMBEDDED.get(kind, ()):
        inputs = Secret(dig(inputs.value, step)) if type(inputs) is Secret else dig(inputs, step)
    return inputs


def inputs_of(entry: Body) -> Body:
    """An entry's request body, with the name that the cloud knows it by."""
    kind = Urn(entry["urn"]).type
    body = normalize(SHAPES[kind], judged_part(kind, wire.decode(entry.get("inputs") or {})))
    name = {tokens.PERSISTENT_RESOURCE: "persistentResourceId", tokens.BATCH_POOL: "poolName"}.get(kind)
    return {name: entry["id"].rpartition("/")[2]} | body if name and entry.get("id") else body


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
            if kind == tokens.GUARD:
                self._guards[entry.get("id", "")] = entry
            elif kind == tokens.STACK:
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
        return self.live(*(child for child in self._children.get(urn, ()) if Urn(child).type == tokens.GUARD))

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
            if child.type == tokens.PERSISTENT_RESOURCE and child.name in names:
                urns[child.type, ""] = child_urn
            elif child.type in (tokens.BATCH_POOL, tokens.CUSTOM_JOB) and prefix:
                urns[child.type, child.name.removeprefix(prefix)] = child_urn

        def records(kind: str) -> dict[str, Record]:
            return {
                key: record for (type_, key), each in urns.items() if type_ == kind and (record := self.record(each))
            }

        vertex = records(tokens.PERSISTENT_RESOURCE).get("")
        return DeployedCluster(vertex, records(tokens.BATCH_POOL), records(tokens.CUSTOM_JOB), urns)

"""An export or a preview as resources to judge."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from twinpool.catalog.cost import FREE, Monthly, cluster_cost, combined
from twinpool.catalog.hardware import Catalog
from twinpool.guard.rollout import size_marks
from twinpool.guard.verdict import Evidence
from twinpool.kinds.table import BATCH_POOL, KINDS, PERSISTENT_RESOURCE
from twinpool.model import pulumi_types
from twinpool.model.deployed import DeployedCluster, Record
from twinpool.model.findings import ERROR, Finding
from twinpool.model.names import split_name
from twinpool.model.values import Body, conceal, dig, pick, reveal
from twinpool.plan.cluster import is_plannable, plan_cluster
from twinpool.schema.reading import normalize
from twinpool.schema.spec import CLUSTER
from twinpool.stack import wire
from twinpool.stack.state import Deployment, inputs_of, relevant
from twinpool.stack.urns import Urn
from twinpool_cli.checking.report import Site
from twinpool_cli.readers.item import GONE, Baseline, Item
from twinpool_cli.readers.source import Candidate, Context, Source
from twinpool_cli.readers.state import SavedResource, SavedStack, read_state
from twinpool_policies.reviews.common import Options
from twinpool_policies.reviews.stack import StackReview

_MAX_DIAGNOSTIC = 2000
_FROM_OUTPUTS = ("project", "location", "resourcePools")


def read(file: Candidate) -> Source | None:
    state = read_state(file.document)
    return StateFile(file, state) if state else None


class StateFile(Source):
    def __init__(self, file: Candidate, state: SavedStack) -> None:
        super().__init__(file)
        self.state, self.deployed_stack, self.is_preview = state, state.stack, state.is_preview

    def _old_state(self, context: Context) -> SavedStack:
        """A preview holds its own old side."""
        return context.old.state if isinstance(context.old, StateFile) and not self.is_preview else self.state

    def prepare(self, context: Context) -> Context:
        state, report = self.state, context.report
        compared = self.is_preview or context.old is not None
        report.compared |= compared
        for at, message in state.failures:
            failure = f"The preview failed, so it may not show every change:\n{message[:_MAX_DIAGNOSTIC]}"
            finding = Finding("deployed-state", ERROR, ("message",), failure, "Correct that, and preview again.")
            report.add(Site(self.document, state.stack or "preview", at), [finding])
        if not (state.resources or state.deleted or state.failures):
            what = "changes" if self.is_preview else "holds"
            report.notes.append(f"{self.document.name} {what} no resource that twinpool checks.")
        options = context.options._replace(project=state.project, stack=state.stack or self._old_state(context).stack)
        stack_review = StackReview(Deployment(relevant(self._old_state(context).entries)), options)
        return context._replace(options=options, compared=compared, stack_review=stack_review)

    def items(self, context: Context) -> Iterator[Item]:
        assert context.stack_review
        kept = {each.entry["urn"] for each in self.state.resources}
        missing = [each._replace(at=()) for each in self._old_state(context).resources if each.entry["urn"] not in kept]
        # Between two exports, only its guard's ID shows that a cluster was renamed.
        former = {each.entry.get("id"): each.entry["urn"] for each in missing if _is_guard(each.entry)}
        # A guard speaks for its cluster's children, and jobs are checked against the clusters seen so far.
        for entry, at, former_urn, deleted_first in sorted(self.state.resources, key=_rank):
            if _is_guard(entry) and entry.get("id") and entry["id"] in former:
                former_urn = former[entry["id"]]
            urns = [entry["urn"], former_urn] if former_urn else [entry["urn"]]
            item = Item(KINDS.get(entry["type"]), Urn(entry["urn"]).name, entry, (*at, "inputs"), urns=urns)
            yield item._replace(evidence=Evidence(moot=_is_twin(entry)), deleted_first=deleted_first)
        held = {each.entry.get("id") for each in self.state.resources if each.entry.get("id")}
        for resource in (*self.state.deleted, *(each for each in missing if each.entry.get("id") not in held)):
            yield from self._gone(resource, context.stack_review.deployment)

    def _gone(self, resource: SavedResource, deployment: Deployment) -> Iterator[Item]:
        entry, name, parent = resource.entry, Urn(resource.entry["urn"]).name, resource.entry.get("parent", "")
        if _is_guard(entry):  # its children give the saving, and `pulumi destroy` takes no token
            old = Baseline(children=deployment.cluster(parent))
            yield Item(None, name, GONE, resource.at, old=old, evidence=Evidence(moot=self.state.is_destroy))
            return
        owner = deployment.cluster(parent) if deployment.guard_of(parent) else DeployedCluster()
        is_child = entry["urn"] in owner.urns.values()
        retained = owner.retained if is_child else entry.get("retainOnDelete")
        record = deployment.record(entry["urn"])
        if record and not retained:
            yield Item(
                KINDS[entry["type"]], name, GONE, resource.at, old=Baseline(record), evidence=Evidence(moot=is_child)
            )

    @cached_property
    def _deployment(self) -> Deployment:
        return Deployment(relevant(self.state.entries))

    def account(self) -> Record | None:
        return self._deployment.account(self.state.foundation) if self.state.foundation else None

    def can_follow(self, old: Source) -> bool:
        return isinstance(old, StateFile) and not (old.is_preview or self.is_preview)

    def baselines(self, specs: Body, options: Options) -> dict[str, Baseline]:
        found = {}
        for guard in self._entries(pulumi_types.GUARD):
            urn, inputs = guard["parent"], wire.decode(guard.get("inputs", {}))
            children, spec = self._deployment.cluster(urn), self._deployment.deployed_spec({"inputs": {}} | guard)
            found[Urn(urn).name] = Baseline(
                children=children,
                cost=_cost(spec, children, options.settings.catalog),
                urn=urn,
                on_foundation=self.state.foundation is not None,
                from_config=inputs.get("fromConfig") is not False,
                ignored=inputs.get("ignoreChanges", ()),
            )
        return found

    def adoptable(self) -> dict[str, Body]:
        return {
            Urn(each["urn"]).name: _as_created(each) for each in self._entries(pulumi_types.GCP_PERSISTENT_RESOURCE)
        }

    def _entries(self, type_: str) -> list[Body]:
        return [each.entry for each in self.state.resources if each.entry["type"] == type_]


def _cost(deployed_spec: Any, children: DeployedCluster, catalog: Catalog) -> Monthly:
    """The spec is preferred, since only it tells the bounds of a pool that scales by formula."""
    spec = normalize(CLUSTER, deployed_spec)
    if is_plannable(spec) and "approveRemove" not in spec:
        return cluster_cost(plan_cluster(spec, catalog, size_marks(children)).report, catalog)
    parts = [(PERSISTENT_RESOURCE, children.vertex), *((BATCH_POOL, each) for each in children.pools.values())]
    return combined([FREE, *(kind.cost(conceal(each.current), catalog) for kind, each in parts if each and kind.cost)])


def _is_guard(entry: Body) -> bool:
    return bool(entry["type"] == pulumi_types.GUARD)


def _rank(resource: SavedResource) -> int:
    if _is_guard(resource.entry):
        return 0
    return 1 if KINDS[resource.entry["type"]].shape is PERSISTENT_RESOURCE.shape else 2


def _is_twin(entry: Body) -> bool:
    """A Batch pool that a Cluster made, and not one that the user put under it."""
    urn, parent = Urn(entry["urn"]), entry.get("parent")
    return (
        urn.type == pulumi_types.BATCH_POOL and urn.in_cluster and (not parent or urn.name.startswith(Urn(parent).name))
    )


def _as_created(entry: Body) -> Body:
    """Only the outputs hold the pools' generated IDs, and the labels that the provider adds by default."""
    outputs = wire.decode(entry.get("outputs", {}))
    labels = reveal(dig(outputs, "effectiveLabels"))
    created = inputs_of(entry) | pick(normalize(PERSISTENT_RESOURCE.shape, outputs), _FROM_OUTPUTS)
    created |= {"labels": labels} if isinstance(labels, dict) else {}
    return created | ({"name": entry["id"]} if split_name(entry.get("id", "")) else {})

"""An export or a preview as resources to judge."""

from __future__ import annotations

from collections.abc import Iterator

from twinpool.catalog.cost import UNPRICED, cluster_cost
from twinpool.guard.rollout import size_marks
from twinpool.guard.verdict import Evidence
from twinpool.kinds.table import KINDS, PERSISTENT_RESOURCE
from twinpool.model import pulumi_types
from twinpool.model.findings import ERROR, Finding
from twinpool.model.names import split_name
from twinpool.model.values import Body, dig, pick, reveal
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
        options = context.options._replace(project=state.project, stack=state.stack)
        stack_review = StackReview(Deployment(relevant(self._old_state(context).entries)), options)
        return context._replace(options=options, compared=compared, stack_review=stack_review)

    def items(self, context: Context) -> Iterator[Item]:
        assert context.stack_review
        # A guard speaks for its cluster's children, and jobs are checked against the clusters seen so far.
        for entry, at, former_urn, deleted_first in sorted(self.state.resources, key=_rank):
            urns = [entry["urn"], former_urn] if former_urn else [entry["urn"]]
            item = Item(KINDS.get(entry["type"]), Urn(entry["urn"]).name, entry, (*at, "inputs"), urns=urns)
            yield item._replace(evidence=Evidence(moot=_is_twin(entry)), deleted_first=deleted_first)
        guarded = {guard["parent"] for guard in self._entries(pulumi_types.GUARD)}
        kept = {each.entry["urn"] for each in self.state.resources}
        missing = [each._replace(at=()) for each in self._old_state(context).resources if each.entry["urn"] not in kept]
        for entry, at, _, _ in (*self.state.deleted, *missing):
            if entry["type"] not in KINDS or entry.get("retainOnDelete"):
                continue
            if record := context.stack_review.deployment.record(entry["urn"]):
                old, evidence = (
                    Baseline(record, protected=record.protected),
                    Evidence(moot=entry.get("parent") in guarded),
                )
                yield Item(KINDS[entry["type"]], Urn(entry["urn"]).name, GONE, at, old=old, evidence=evidence)

    def can_follow(self, old: Source) -> bool:
        return isinstance(old, StateFile) and not (old.is_preview or self.is_preview)

    def baselines(self, specs: Body, options: Options) -> dict[str, Baseline]:
        deployment, catalog, found = Deployment(relevant(self.state.entries)), options.settings.catalog, {}
        for guard in self._entries(pulumi_types.GUARD):
            urn, inputs = guard["parent"], wire.decode(guard.get("inputs", {}))
            children, spec, cost = deployment.cluster(urn), normalize(CLUSTER, inputs.get("spec")), UNPRICED
            if is_plannable(spec):
                cost = cluster_cost(plan_cluster(spec, catalog, size_marks(children)).report, catalog)
            protected = any(record and record.protected for record in (children.vertex, *children.pools.values()))
            old = Baseline(None, children, cost, protected, urn=urn, on_foundation=self.state.has_foundation)
            found[Urn(urn).name] = old._replace(ignored=inputs.get("ignoreChanges", ()))
        return found

    def adoptable(self) -> dict[str, Body]:
        return {
            Urn(each["urn"]).name: _as_created(each) for each in self._entries(pulumi_types.GCP_PERSISTENT_RESOURCE)
        }

    def _entries(self, type_: str) -> list[Body]:
        return [each.entry for each in self.state.resources if each.entry["type"] == type_]


def _rank(resource: SavedResource) -> int:
    if resource.entry["type"] == pulumi_types.GUARD:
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

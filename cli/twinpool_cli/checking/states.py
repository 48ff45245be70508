"""Checks the resources in an export or a preview."""

from __future__ import annotations

from collections.abc import Iterable

from twinpool.guard.comparison import Target
from twinpool.kinds.table import KINDS
from twinpool.model import pulumi_types
from twinpool.model.findings import ERROR, Finding
from twinpool.model.values import Body
from twinpool.schema.batch import BATCH_POOL
from twinpool.schema.reading import normalize
from twinpool.schema.spec import CLUSTER
from twinpool.schema.vertex import PERSISTENT_RESOURCE
from twinpool.stack import wire
from twinpool.stack.state import Deployment, inputs_of, relevant
from twinpool.stack.urns import Urn
from twinpool.text.documents import Document
from twinpool_cli.checking.comparing import add_cluster_review, add_removal, body_cost
from twinpool_cli.checking.report import Report, Site
from twinpool_cli.readers.state import SavedResource, SavedStack
from twinpool_policies.reviews.common import Options, Review
from twinpool_policies.reviews.stack import StackReview

_MAX_DIAGNOSTIC = 2000


def check_state(
    report: Report, document: Document, state: SavedStack, old: SavedStack | None, options: Options
) -> None:
    """A preview holds its own old side. An export is compared with `old`, if there is one."""
    compared = state.is_preview or old is not None
    report.compared |= compared
    old = state if old is None or state.is_preview else old
    check = _StateCheck(report, document, old, options._replace(project=state.project, stack=state.stack), compared)
    for at, message in state.failures:
        failure = f"The preview failed, so it may not show every change:\n{message[:_MAX_DIAGNOSTIC]}"
        finding = Finding("deployed-state", ERROR, ("message",), failure, "Correct that, and preview again.")
        report.add(Site(document, state.stack or "preview", at), [finding])
    # A guard speaks for its cluster's children, and jobs are checked against the clusters seen so far.
    for resource in sorted(state.resources, key=_rank):
        check.resource(resource)
    kept = {each.entry["urn"] for each in state.resources}
    check.removals(state.deleted, in_document=True)
    check.removals((each for each in old.resources if each.entry["urn"] not in kept), in_document=False)
    if not (state.resources or state.deleted or state.failures):
        what = "changes" if state.is_preview else "holds"
        report.notes.append(f"{document.name} {what} no resource that twinpool checks.")


def _rank(resource: SavedResource) -> int:
    kind = resource.entry["type"]
    return 0 if kind == pulumi_types.GUARD else 1 if KINDS[kind].shape is PERSISTENT_RESOURCE else 2


def _is_twin(entry: Body) -> bool:
    """A Batch pool that a Cluster made, and not one that the user put under it."""
    urn, parent = Urn(entry["urn"]), entry.get("parent")
    return (
        urn.type == pulumi_types.BATCH_POOL and urn.in_cluster and (not parent or urn.name.startswith(Urn(parent).name))
    )


class _StateCheck:
    def __init__(self, report: Report, document: Document, old: SavedStack, options: Options, compared: bool) -> None:
        self.report, self.document, self.options, self.compared = report, document, options, compared
        self.deployment = Deployment(relevant(old.entries))
        self.reviews = StackReview(self.deployment, options)
        self.guarded: set[str] = set()  # the clusters whose spec was reviewed

    def resource(self, resource: SavedResource) -> None:
        entry, kind = resource.entry, resource.entry["type"]
        inputs, aliases = wire.decode(entry.get("inputs", {})), [resource.former_urn] if resource.former_urn else []
        review = self.reviews.review(
            entry["urn"], inputs, aliases, replaces_itself=resource.deleted_first, let_through=_is_twin(entry)
        )
        review = review if self.compared else Review(review.findings)
        site = Site(self.document, Urn(entry["urn"]).name, (*resource.at, "inputs"))
        if kind == pulumi_types.GUARD:
            self.guarded.add(entry["parent"])
            spec = normalize(CLUSTER, inputs.get("spec")) if any(review.changes.values()) else {}
            add_cluster_review(self.report, site._replace(at=(*site.at, "spec")), review, spec)
            return
        self.report.resources += 1
        self.report.add(site, review.findings)
        part = site._replace(at=(*site.at, *KINDS[kind].body_at))
        token = None if Urn(entry["urn"]).in_cluster else review.token  # users set only the cluster's own
        self.report.add_changes(part, KINDS[kind].cloud, review.changes.get(Target(KINDS[kind]), ()), token)
        if self.compared:
            record = self.deployment.record(entry["urn"], *aliases)
            self._cost(site, kind, record.current if record else None, inputs_of(entry))

    def removals(self, resources: Iterable[SavedResource], *, in_document: bool) -> None:
        for resource in resources:
            entry = resource.entry
            shape, record = KINDS[entry["type"]].shape if entry["type"] in KINDS else None, None
            if shape in (PERSISTENT_RESOURCE, BATCH_POOL) and not entry.get("retainOnDelete"):
                record = self.deployment.record(entry["urn"])
            if record is None:
                continue
            site = Site(self.document, Urn(entry["urn"]).name, resource.at if in_document else ())
            self._cost(site, entry["type"], record.current, None)
            if entry.get("parent") not in self.guarded:  # otherwise it is a change of that cluster
                vertex, pools = (None, {"": record}) if shape is BATCH_POOL else (record, {})
                add_removal(self.report, site, vertex, pools, protected=record.protected)

    def _cost(self, site: Site, kind: str, old: Body | None, new: Body | None) -> None:
        if old != new:
            before, after = (body_cost(KINDS[kind], body, self.options) for body in (old, new))
            self.report.add_cost(site, before, after, changed=False)

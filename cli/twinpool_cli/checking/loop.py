"""The one check loop: has each item reviewed, and puts the verdict in the report."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from twinpool.catalog.cost import FREE, UNPRICED, cluster_cost
from twinpool.guard.comparison import Target
from twinpool.kinds.runs import target_cluster
from twinpool.model.changes import Change
from twinpool.model.errors import InputError
from twinpool.model.findings import ERROR, Finding, either
from twinpool.model.kind import Kind
from twinpool.model.values import UNKNOWN, Body, conceal, dig
from twinpool.schema.reading import normalize
from twinpool.schema.spec import CLUSTER
from twinpool_cli.checking.newer_fields import allowing_newer
from twinpool_cli.checking.omitted_secrets import completed, described_record
from twinpool_cli.checking.report import Report, Site
from twinpool_cli.readers.item import GONE, NEVER_DEPLOYED, Baseline, Item, by_form
from twinpool_cli.readers.source import Context, Source
from twinpool_policies.reviews.common import Review, is_faulty, settle
from twinpool_policies.reviews.resource import Subject, review_resource


def check_items(source: Source, items: Iterable[Item], context: Context) -> None:
    """The functions for Clusters and states import what they need, which a check of request bodies never loads."""
    for item in items:
        site = source.site(item)
        if item.new is GONE:
            _removed(item, site, context)
        elif item.urns:
            _state_entry(item, site, context)
        elif item.kind:
            _request(item, item.kind, site, context)
        else:
            _cluster(item, site, context)


def _removed(item: Item, site: Site, context: Context) -> None:
    from twinpool_cli.checking.removals import add_removal

    assert item.old
    if item.kind and not item.kind.cost:  # it holds no capacity
        return
    if not item.evidence.moot:
        add_removal(context.report, site, item.kind, item.old)
    if item.kind and item.old.record:
        _add_cost(item.kind, item.old.record.current, None, site, context, changed=True)
    else:
        context.report.add_cost(site, item.old.cost or UNPRICED, FREE, changed=True)


def _cluster(item: Item, site: Site, context: Context) -> None:
    from twinpool.guard.rollout import Surroundings
    from twinpool_policies.reviews.cluster import review_cluster

    report, options, old = context.report, context.options, item.old or Baseline(cost=FREE)
    result = old.clean_review_of(item.new)
    if result is None:
        result = review_cluster(
            item.name, item.new, options, old.children, Surroundings(old.ignored), old.urn, item.evidence
        )
    report.resources += 1
    own = list(item.faults)
    for finding in dict.fromkeys([*result.review.findings, *item.doubts]):
        if finding.path in item.inherited:
            report.add(item.inherited[finding.path], [finding])
        else:
            own.append(finding)
    _add_cluster_review(report, site, result.review._replace(findings=own), result.spec)
    if context.compared and old.cost:
        after = cluster_cost(result.plan.report, options.settings.catalog) if result.plan else UNPRICED
        report.add_cost(site, old.cost, after, changed=any(result.review.changes.values()))


def _state_entry(item: Item, site: Site, context: Context) -> None:
    from twinpool.stack import wire
    from twinpool.stack.state import inputs_of
    from twinpool.stack.urns import Urn

    assert context.stack_review
    report, kind, inputs = context.report, item.kind, wire.decode(item.new.get("inputs", {}))
    urn, *aliases = item.urns
    review = context.stack_review.review(
        urn, inputs, aliases, replaces_itself=item.deleted_first, let_through=item.evidence.moot
    )
    if not context.compared:
        review = Review(review.findings)
    if kind is None:
        spec = normalize(CLUSTER, inputs.get("spec")) if any(review.changes.values()) else {}
        _add_cluster_review(report, site._replace(at=(*site.at, "spec")), review, spec)
        return
    report.resources += 1
    report.add(site, review.findings)
    token = None if Urn(urn).in_cluster else review.token  # users set only the cluster's own
    body_site = site._replace(at=(*site.at, *kind.body_at))
    report.add_changes(body_site, kind.cloud, review.changes.get(Target(kind), ()), token)
    if context.compared:
        record = context.stack_review.deployment.record(*item.urns)
        _add_cost(kind, record.current if record else None, inputs_of(item.new), site, context, changed=False)


def _request(item: Item, kind: Kind, site: Site, context: Context) -> None:
    report, options, old, names = context.report, context.options, item.old, {site.resource}
    record = old.record if old else None
    if old is None and item.read_back:  # what is described is deployed, so retired hardware in it only warns
        record = described_record(item, item)
    subject = _subject(item, kind, site.resource, context)._replace(deployed=record)
    review, body = review_resource(subject, options)
    changes = review.changes[Target(subject.kind)] if old else []
    if old and old.version and changes:
        old_review, _ = review_resource(_subject(old.version, kind, site.resource, context), options)
        if is_faulty(old_review.findings, deployed=True):
            review, _ = review_resource(subject._replace(doubt=NEVER_DEPLOYED), options)
    report.resources += 1
    if item.faults:
        report.add(site._replace(origin=tuple), settle(item.faults, names, None, options))
    report.add(site, (allowing_newer(finding, item) for finding in review.findings))
    if context.surely_deployed and kind.cluster_at:
        report.add(site, settle(_job_updates(changes), names, None, options))
    report.add_changes(site, kind.cloud, changes, None)
    if changes or (context.compared and not old):
        _add_cost(kind, record.current if old and record else None, body, site, context, changed=True)


def _subject(item: Item, kind: Kind, name: str, context: Context) -> Subject:
    given, cluster = completed(item), None
    if context.clusters and kind.cluster_at:
        if item.from_flags and "persistentresourceid" not in by_form(given["jobSpec"]):
            given = given | {"jobSpec": given["jobSpec"] | {"persistentResourceId": UNKNOWN}}
        cluster = _cluster_of(kind, name, normalize(kind.shape, given), context)
    unknown_keys = None if item.read_back else item.unknown_keys
    # A bare request has none of the inputs that only twinpool's provider reads.
    return Subject(kind._replace(inputs=None), name, given, unknown_keys=unknown_keys, cluster=cluster)


def _cluster_of(kind: Kind, name: str, job: Body, context: Context) -> Body | None:
    if dig(job, *kind.cluster_at[:2]) is None:
        context.report.notes.append(f"{name} names no cluster, so it runs on demand and --cluster does not apply.")
        return None
    if len(context.clusters) == 1:
        return next(iter(context.clusters.values()))
    target = target_cluster(job) or ""
    if target not in context.clusters:
        raise InputError(f"--cluster holds {either(context.clusters)}, and {name} names none of them.")
    return context.clusters[target]


def _job_updates(changes: Sequence[Change]) -> Iterator[Finding]:
    for change in changes:
        if not change.undecided:
            message = f"{change} cannot be made to a run that exists."
            yield Finding("job-immutable", ERROR, change.path, message, "Submit it as a new run.")


def _add_cluster_review(report: Report, site: Site, review: Review, spec: Body) -> None:
    from twinpool_policies.reviews.cluster import origin_of

    report.add(site, review.findings)
    for target, changes in review.changes.items():
        part = site._replace(origin=partial(origin_of, spec, target))
        report.add_changes(part, target.kind.cloud, changes, review.token, target.key)


def _add_cost(kind: Kind, old: Body | None, new: Body | None, site: Site, context: Context, *, changed: bool) -> None:
    if kind.cost and (changed or old != new):
        catalog = context.options.settings.catalog
        before, after = (FREE if body is None else kind.cost(conceal(body), catalog) for body in (old, new))
        context.report.add_cost(site, before, after, changed=changed)

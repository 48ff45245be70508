"""Everything that is decided about one resource or request body that is not part of a Cluster."""

from __future__ import annotations

from typing import Any, NamedTuple

from twinpool.guard import wording
from twinpool.guard.comparison import Target, compare
from twinpool.guard.verdict import Approval, Evidence, judge
from twinpool.model.deployed import Record
from twinpool.model.findings import ERROR, WARNING
from twinpool.model.kind import Kind
from twinpool.model.node import Node
from twinpool.model.values import Body, pick
from twinpool.schema.reading import read
from twinpool_policies.reviews.common import Options, Review, demote_retirements, reading_findings, settle
from twinpool_policies.runner import run_rules


class Subject(NamedTuple):
    kind: Kind
    name: str
    given: Any
    urn: str = ""
    unknown_keys: str | None = ERROR
    deployed: Record | None = None
    cluster: Body | None = None  # that a job or pipeline targets
    replaces_itself: bool = False  # the program asks for delete-before-replace
    doubt: str | None = None  # why `deployed` may never have been
    child: bool = False  # its Cluster applies the rules, with waivers and names that it does not carry
    let_through: bool = False  # by its Cluster, under a token and waivers that are not at hand


def review_resource(subject: Subject, options: Options) -> tuple[Review, Body]:
    """The review, and the inputs as they were read."""
    kind, record = subject.kind, subject.deployed
    reading = read(kind.inputs or kind.shape, subject.given, unknown_keys=subject.unknown_keys)
    inputs, findings = reading.body, reading_findings(reading, options)
    body = pick(inputs, kind.shape.fields)
    comparisons = [compare(Target(kind), record, lambda _: body, options.settings.catalog)] if record else []
    if not subject.child:
        cluster, before = (
            None if each is None else Node(each) for each in (subject.cluster, record and record.current)
        )
        found = run_rules(kind.shape, body, options.context._replace(cluster=cluster, before=before))
        findings += demote_retirements(found, comparisons[0].changes if record else None)

    tokens = [inputs.get("approveReplace"), *options.settings.tokens]
    approval = Approval(options.stack, subject.name, tokens, subject.replaces_itself)
    verdict = judge(comparisons, approval, Evidence(options.from_file, subject.doubt, moot=subject.let_through))
    findings += wording.resource_findings(verdict, _remedy(subject))
    findings = settle(findings, {subject.name, subject.urn}, inputs.get("waivers"), options)
    if subject.let_through:
        findings = [finding._replace(severity=WARNING) for finding in findings]
    return Review(findings, verdict), inputs


def _remedy(subject: Subject) -> wording.Remedy:
    if subject.child:
        return wording.ON_CHILD
    return wording.ON_RESOURCE if subject.kind.inputs else wording.IN_SETTINGS

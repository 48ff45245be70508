"""Checks request bodies, against their older versions and against the cluster that jobs run on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath

from twinpool.guard.comparison import Target
from twinpool.kinds.table import body_kind
from twinpool.model.changes import Change
from twinpool.model.deployed import Record
from twinpool.model.errors import InputError
from twinpool.model.findings import ERROR, WARNING, Finding, either
from twinpool.model.names import key_form
from twinpool.model.types import Shape
from twinpool.model.values import UNKNOWN, Body, dig
from twinpool.schema.batch import BATCH_POOL
from twinpool.schema.reading import normalize
from twinpool.schema.vertex import CUSTOM_JOB, PERSISTENT_RESOURCE, PIPELINE_JOB
from twinpool.text.documents import Document
from twinpool_cli.checking.comparing import NEVER_DEPLOYED, add_removal, body_cost
from twinpool_cli.checking.omitted_secrets import with_needed_secrets, with_secrets_of
from twinpool_cli.checking.report import Report, Site
from twinpool_cli.readers.request import Request, by_form
from twinpool_policies.reviews.common import Options, is_faulty, settle
from twinpool_policies.reviews.resource import Subject, review_resource

# What Batch added after the API version that the shapes describe, by the key of the object that holds it
NEWER_FIELDS = {
    "": {"vmskuprofile"},
    "virtualmachineconfiguration": {"hardwareprofile", "placement", "resiliencypolicy"},
    "datadisks": {"manageddisk"},
    "manageddisk": {"diskencryptionset"},
    "diskencryptionconfiguration": {"customermanagedkey"},
    "securityprofile": {"proxyagentsettings"},
    "publicipaddressconfiguration": {"ipfamilies", "iptags"},
    "taskschedulingpolicy": {"jobdefaultorder"},
}
_NEWER = "If a newer API version has it, it may stay, and is not checked."
_CAPACITY = (PERSISTENT_RESOURCE, BATCH_POOL)


class RequestCheck:
    def __init__(self, report: Report, options: Options, clusters: Mapping[str, Body], comparing: bool) -> None:
        """`clusters` are those of --cluster, by ID."""
        self.report, self.options, self.clusters, self.comparing = report, options, clusters, comparing

    def alone(self, document: Document, requests: Sequence[Request]) -> None:
        for request in requests:
            self._check(document, request, None)

    def against(self, document: Document, requests: Sequence[Request], deployed: Sequence[Request]) -> None:
        """`deployed` is what exists, and may describe more than this file does."""
        for request, old in _pairs(requests, deployed, whatever_the_name=True):
            if request and old is None:
                self.report.notes.append(f"{document.name}: {request.name or 'it'} has no match in --against.")
            if request:
                self._check(document, request, old)
            elif old and not old.read_back:
                self._removed(document, old)

    def since(self, document: Document, requests: Sequence[Request], earlier: Sequence[Request]) -> None:
        """`earlier` is an older version of this file, which may have been faulty."""
        for request, old in _pairs(requests, earlier, whatever_the_name=False):
            if request:
                self._check(document, request, old, surely_deployed=False)
            elif old:
                self._removed(document, old)

    def _check(self, document: Document, request: Request, old: Request | None, surely_deployed: bool = True) -> None:
        site = Site(document, _name(request, document), request.at, request.origin)
        subject = self._subject(site.resource, request)
        # A description is of something that is deployed, so retired hardware in it only warns.
        deployed = old or (request if request.read_back else None)
        record = deployed and deployed_record(deployed, request)
        review, body = review_resource(subject._replace(deployed=record), self.options)
        changes = review.changes[Target(subject.kind)] if old else []
        if old and changes and not surely_deployed:
            old_review, _ = review_resource(self._subject(site.resource, old), self.options)
            if is_faulty(old_review.findings, deployed=True):
                review, _ = review_resource(subject._replace(deployed=record, doubt=NEVER_DEPLOYED), self.options)
        self.report.resources += 1
        if request.faults:
            self.report.add(site._replace(origin=tuple), settle(request.faults, {site.resource}, None, self.options))
        self.report.add(site, (_allowing_newer(finding, request) for finding in review.findings))
        if surely_deployed and request.shape not in _CAPACITY:
            self.report.add(site, settle(_job_updates(changes), {site.resource}, None, self.options))
        self.report.add_changes(site, subject.kind.cloud, changes, None)
        if changes or (self.comparing and not old):
            self._cost(site, request.shape, record.current if old and record else None, body)

    def _subject(self, name: str, request: Request) -> Subject:
        given, cluster = request.given, None
        if request.read_back and request.shape is BATCH_POOL:
            given = with_needed_secrets(BATCH_POOL, given)
        if self.clusters and request.shape in (CUSTOM_JOB, PIPELINE_JOB):
            if request.from_flags and "persistentresourceid" not in by_form(given["jobSpec"]):
                given = given | {"jobSpec": given["jobSpec"] | {"persistentResourceId": UNKNOWN}}
            cluster = self._cluster_of(name, normalize(request.shape, given))
        unknown_keys = None if request.read_back else request.unknown_keys
        return Subject(body_kind(request.shape), name, given, unknown_keys=unknown_keys, cluster=cluster)

    def _cluster_of(self, name: str, job: Body) -> Body | None:
        from twinpool.kinds.runs import target_cluster

        stated = dig(job, "jobSpec", "persistentResourceId"), dig(job, "runtimeConfig", "defaultRuntime")
        if all(each is None for each in stated):
            self.report.notes.append(f"{name} names no cluster, so it runs on demand and --cluster does not apply.")
            return None
        if len(self.clusters) == 1:
            return next(iter(self.clusters.values()))
        target = target_cluster(job) or ""
        if target not in self.clusters:
            raise InputError(f"--cluster holds {either(self.clusters)}, and {name} names none of them.")
        return self.clusters[target]

    def _removed(self, document: Document, old: Request) -> None:
        if old.shape in _CAPACITY:
            site, record = Site(document, _name(old, document), ()), deployed_record(old)
            vertex, pools = (None, {"": record}) if old.shape is BATCH_POOL else (record, {})
            add_removal(self.report, site, vertex, pools, protected=False)
            self._cost(site, old.shape, record.current, None)

    def _cost(self, site: Site, shape: Shape, old: Body | None, new: Body | None) -> None:
        before, after = (body_cost(body_kind(shape), body, self.options) for body in (old, new))
        self.report.add_cost(site, before, after, changed=True)


def _job_updates(changes: Sequence[Change]) -> Iterator[Finding]:
    for change in changes:
        if not change.undecided:
            message = f"{change} cannot be made to a run that exists."
            yield Finding("job-immutable", ERROR, change.path, message, "Submit it as a new run.")


def deployed_record(old: Request, new: Request | None = None) -> Record:
    body = normalize(old.shape, old.given)
    if new and old.shape is BATCH_POOL and old.read_back:
        wanted = with_needed_secrets(BATCH_POOL, new.given) if new.read_back else new.given
        body = with_secrets_of(normalize(BATCH_POOL, wanted), body)
    return Record.of(body, has_nodes=old.has_nodes)


def _name(request: Request, document: Document) -> str:
    return request.name or PurePath(document.name).stem


def _allowing_newer(finding: Finding, request: Request) -> Finding:
    if finding.rule != "unknown-field" or request.shape is not BATCH_POOL:
        return finding
    owner, key = ["", *(key_form(step) for step in finding.path if isinstance(step, str))][-2:]
    if key in NEWER_FIELDS.get(owner, ()):
        return finding._replace(severity=WARNING, fix=_NEWER)
    return finding._replace(fix=f"{finding.fix} {_NEWER}") if request.unknown_keys == WARNING else finding


def _pairs(
    new: Sequence[Request], old: Sequence[Request], *, whatever_the_name: bool
) -> Iterator[tuple[Request | None, Request | None]]:
    """By name, and in order among those of one name. The only one of a kind on each side needs no name."""

    def key(request: Request) -> tuple[Shape, str]:
        return request.shape, "" if request.shape in lone else request.name.lower()

    lone = set()
    for shape in {request.shape for request in new}:
        sides = [[request.name for request in side if request.shape is shape] for side in (new, old)]
        if all(len(names) == 1 for names in sides) and (whatever_the_name or [""] in sides):
            lone.add(shape)
    left: dict[tuple[Shape, str], list[Request]] = {}
    for request in reversed(old):
        left.setdefault(key(request), []).append(request)
    for request in new:
        matches = left.get(key(request))
        yield request, matches.pop() if matches else None
    yield from ((None, request) for unmatched in reversed(left.values()) for request in unmatched)

"""Checks the clusters in a stack's config."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from twinpool.catalog.cost import FREE, UNPRICED, cluster_cost
from twinpool.guard.verdict import Evidence
from twinpool.model.findings import WARNING, Finding
from twinpool.model.values import Body, Path, dig, has_unknown, pick, show
from twinpool.schema.batch import BATCH_NEEDS_EMPTY
from twinpool.schema.reading import normalize, read
from twinpool.schema.spec import CLUSTER, FOUNDATION
from twinpool_cli.checking import ciphertext
from twinpool_cli.checking.baselines import Baseline
from twinpool_cli.checking.comparing import NEVER_DEPLOYED, add_cluster_review, add_removal
from twinpool_cli.checking.program import as_the_program_has_it, foundation_values
from twinpool_cli.checking.report import Report, Site
from twinpool_cli.checking.yaml_numbers import respelt
from twinpool_cli.readers.stack_config import StackConfig
from twinpool_policies.reviews.cluster import ClusterReview, review_cluster
from twinpool_policies.reviews.common import Options, reading_findings, settle

_UNVERIFIED = "The files do not determine the token, so `pulumi preview` judges the one that is set."


def stack_options(stack: StackConfig, options: Options) -> Options:
    return options._replace(project=stack.project, stack=stack.name)


def site_of(stack: StackConfig, name: str) -> Site:
    return Site(stack.clusters.document, name, (*stack.clusters.at, name))


def check_stack(report: Report, stack: StackConfig, earlier: Mapping[str, Baseline] | None, options: Options) -> None:
    """`earlier` is None if there is nothing to compare with."""
    options = stack_options(stack, options)
    if stack.owner not in (None, stack.project):
        message = f"The project here is {show(stack.owner)}, so its program would not see this key."
        misplaced = Finding("unknown-field", WARNING, (), message, f"Name it {stack.owner}:clusters.")
        report.add(Site(stack.clusters.document, "clusters", stack.clusters.at), [misplaced])
    if stack.foundation:
        findings = reading_findings(read(FOUNDATION, stack.foundation.value), options)
        site = Site(stack.foundation.document, "foundation", stack.foundation.at)
        report.add(site, settle(findings, {site.resource}, None, options))
    for name in stack.clusters.value:
        old, site = (earlier or {}).get(name), site_of(stack, name)
        result = (
            _compared(stack, name, old, options)
            if old
            else review_cluster(name, as_the_program_has_it(stack, name), options)
        )
        report.resources += 1
        _add_review(report, stack, site, result)
        before = old.cost if old else FREE
        if earlier is not None and before:
            after = cluster_cost(result.plan.report, options.settings.catalog) if result.plan else UNPRICED
            report.add_cost(site, before, after, changed=any(result.review.changes.values()))
    remove_clusters(report, stack, {k: v for k, v in (earlier or {}).items() if k not in stack.clusters.value})


def _add_review(report: Report, stack: StackConfig, site: Site, result: ClusterReview) -> None:
    """A fault in a project or region that the cluster inherits is shown where the stack sets it."""
    given = stack.clusters.value[site.resource]
    inherited: dict[Path, Site] = {
        ("vertex", field): Site(entry.document, site.resource, entry.at, lambda _: ())
        for field, entry in stack.google_keys.items()
        if dig(given, "vertex", field) is None
    }
    own = list(respelt(site, CLUSTER, given))
    for finding in result.review.findings:
        if finding.path in inherited:
            report.add(inherited[finding.path], [finding])
        else:
            own.append(finding)
    add_cluster_review(report, site, result.review._replace(findings=own), result.spec)


def remove_clusters(report: Report, stack: StackConfig, removed: Mapping[str, Baseline]) -> None:
    for name, old in removed.items():
        site = site_of(stack, name)
        add_removal(report, site, old.deployed.vertex, old.deployed.pools, protected=old.protected)
        report.add_cost(site, old.cost or UNPRICED, FREE, changed=True)


def _compared(stack: StackConfig, name: str, old: Baseline, options: Options) -> ClusterReview:
    given = as_the_program_has_it(stack, name, old.deployed if old.exported else None, on_foundation=old.on_foundation)
    if old.result and old.given == given and not old.result.review.findings:
        return old.result
    spec = normalize(CLUSTER, given)
    rewritten = ciphertext.rewritten_secrets(old.result.spec, spec) if old.result else []
    evidence = Evidence(
        doubt=NEVER_DEPLOYED if old.faulty else None,
        assumed=[*foundation_values(stack, name), *old.assumed(name)],
        sealed=bool(rewritten) or _is_sealed(old, spec),
        unverifiable=_UNVERIFIED,
    )
    result = review_cluster(name, given, options, old.deployed, old.ignored, old.urn, evidence)
    findings = list(dict.fromkeys([*result.review.findings, *_undecided(rewritten)]))
    return result._replace(review=result.review._replace(findings=findings))


def _is_sealed(old: Baseline, spec: Body) -> bool:
    if not old.exported:
        return old.config is None  # a description shows only a part of the cluster
    # An export's ciphertext says nothing about the config's.
    fixed_parts = [pick(record.baseline, BATCH_NEEDS_EMPTY) for record in old.deployed.pools.values()]
    return any(ciphertext.encrypted_places(spec)) or has_unknown(fixed_parts)


def _undecided(paths: list[Path]) -> Iterator[Finding]:
    message = "This secret was encrypted anew. If its value differs, the change would destroy capacity."
    return (Finding("replace-unknown", WARNING, path, message, "It is judged by `pulumi preview`.") for path in paths)

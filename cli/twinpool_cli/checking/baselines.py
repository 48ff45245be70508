"""A stack's config against its baseline: which clusters stay or go, and how far the files can tell their changes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from twinpool.catalog.cost import UNPRICED, cluster_cost
from twinpool.guard.rollout import as_deployed
from twinpool.guard.verdict import Evidence
from twinpool.model.deployed import DeployedCluster, Record
from twinpool.model.findings import WARNING, Finding
from twinpool.model.values import Body, has_unknown, pick
from twinpool.plan.cluster import layout_of
from twinpool.schema.batch import BATCH_NEEDS_EMPTY
from twinpool.schema.reading import normalize
from twinpool.schema.spec import CLUSTER
from twinpool_cli.checking import ciphertext
from twinpool_cli.checking.program import as_the_program_has_it, foundation_values
from twinpool_cli.readers.item import GONE, NEVER_DEPLOYED, Baseline, Item
from twinpool_cli.readers.stack_config import StackConfig
from twinpool_policies.reviews.cluster import review_cluster
from twinpool_policies.reviews.common import Options, is_faulty
from twinpool_policies.reviews.stack_config import previous_names

_UNVERIFIED = "The files do not determine the token, so `pulumi preview` judges the one that is set."
_NEVER_REMOVED = "The old version's token did not approve its removal, so it may still be deployed."
_ENCRYPTED_ANEW = "This secret was encrypted anew. If its value differs, the change would destroy capacity."


def cluster_items(
    config: StackConfig, baselines: Mapping[str, Baseline], account: Record | None = None
) -> Iterator[Item]:
    """`account` is the Foundation's on the old side."""
    specs = config.clusters.value
    unclaimed = {name: old for name, old in baselines.items() if name not in specs}
    for name, spec in specs.items():
        old = baselines.get(name)
        if old is None and unclaimed:
            old = next((unclaimed.pop(each) for each in previous_names(spec) if each in unclaimed), None)
        yield _item(config, name, old, account)
    for name, old in unclaimed.items():
        if old.from_config:
            yield Item(None, name, GONE, (*config.clusters.at, name), old=old, evidence=Evidence(doubt=_doubt(old)))


def configured_baselines(config: StackConfig, options: Options) -> dict[str, Baseline]:
    """What an older version of the config would have deployed."""
    found = {}
    for item in cluster_items(config, {}):
        review = review_cluster(item.name, item.new, options)
        children, cost = DeployedCluster(), UNPRICED
        if review.plan:
            children = as_deployed(review.spec, review.plan, layout_of(review.spec))
            children = children._replace(subscription=config.subscription)
            cost = cluster_cost(review.plan.report, options.settings.catalog)
        version = item._replace(evidence=Evidence(assumed=foundation_values(config, item.name)))
        found[item.name] = Baseline(None, children, cost, version, review)
    return found


def _item(config: StackConfig, name: str, old: Baseline | None, account: Record | None) -> Item:
    if old and old.urn:
        given = as_the_program_has_it(config, name, account, old.children, on_foundation=old.on_foundation)
    else:
        given = as_the_program_has_it(config, name, account)
    item = Item(None, name, given, (*config.clusters.at, name), old=old, subscription=config.subscription)
    if old is None or old.clean_review_of(item):
        return item
    spec, assumed = normalize(CLUSTER, given), foundation_values(config, name)
    rewritten = []
    if old.version and old.review:
        assumed += old.version.evidence.assumed
        rewritten = [] if "approveRemove" in spec else ciphertext.rewritten_secrets(old.review.spec, spec)
    sealed = bool(rewritten) or _is_sealed(old, spec)
    fix = "It is judged by `pulumi preview`."
    return item._replace(
        evidence=Evidence(doubt=_doubt(old), assumed=assumed, sealed=sealed, unverifiable=_UNVERIFIED),
        doubts=[Finding("replace-unknown", WARNING, path, _ENCRYPTED_ANEW, fix) for path in rewritten],
    )


def _doubt(old: Baseline) -> str | None:
    """Why an older version of the config may not be what is deployed."""
    if old.review is None:
        return None
    findings, verdict = old.review.review
    if verdict.approval.removal:
        return None if verdict.decision.given or verdict.approval.stack is None else _NEVER_REMOVED
    return NEVER_DEPLOYED if is_faulty(findings, deployed=True) else None


def _is_sealed(old: Baseline, spec: Body) -> bool:
    if not old.urn:
        return old.version is None  # a description shows only a part of the cluster
    # An export's ciphertext says nothing about the config's.
    fixed_parts = [pick(record.baseline, BATCH_NEEDS_EMPTY) for record in old.children.pools.values()]
    return any(ciphertext.encrypted_places(spec)) or has_unknown(fixed_parts)

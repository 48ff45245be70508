"""A stack's config against its baseline: which clusters stay or go, and how far the files can tell their changes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from twinpool.catalog.cost import UNPRICED, cluster_cost
from twinpool.guard.rollout import as_deployed
from twinpool.guard.verdict import Evidence
from twinpool.model.deployed import DeployedCluster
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

_UNVERIFIED = "The files do not determine the token, so `pulumi preview` judges the one that is set."
_ENCRYPTED_ANEW = "This secret was encrypted anew. If its value differs, the change would destroy capacity."


def cluster_items(config: StackConfig, baselines: Mapping[str, Baseline]) -> Iterator[Item]:
    for name in config.clusters.value:
        yield _item(config, name, baselines.get(name))
    for name, old in baselines.items():
        if name not in config.clusters.value:
            yield Item(None, name, GONE, (*config.clusters.at, name), old=old)


def configured_baselines(config: StackConfig, options: Options) -> dict[str, Baseline]:
    """What an older version of the config would have deployed."""
    found = {}
    for item in cluster_items(config, {}):
        review = review_cluster(item.name, item.new, options)
        protected = review.spec.get("protect") is True
        children, cost = DeployedCluster(), UNPRICED
        if review.plan:
            children = as_deployed(review.spec, review.plan, layout_of(review.spec))
            cost = cluster_cost(review.plan.report, options.settings.catalog)
        version = item._replace(evidence=Evidence(assumed=foundation_values(config, item.name)))
        found[item.name] = Baseline(None, children, cost, protected, version, review)
    return found


def _item(config: StackConfig, name: str, old: Baseline | None) -> Item:
    if old and old.urn:
        given = as_the_program_has_it(config, name, old.children, on_foundation=old.on_foundation)
    else:
        given = as_the_program_has_it(config, name)
    item = Item(None, name, given, (*config.clusters.at, name), old=old)
    if old is None or old.clean_review_of(given):
        return item
    spec, assumed = normalize(CLUSTER, given), foundation_values(config, name)
    rewritten, doubt = [], None
    if old.version and old.review:
        assumed += old.version.evidence.assumed
        rewritten = ciphertext.rewritten_secrets(old.review.spec, spec)
        doubt = NEVER_DEPLOYED if is_faulty(old.review.review.findings, deployed=True) else None
    sealed = bool(rewritten) or _is_sealed(old, spec)
    fix = "It is judged by `pulumi preview`."
    return item._replace(
        evidence=Evidence(doubt=doubt, assumed=assumed, sealed=sealed, unverifiable=_UNVERIFIED),
        doubts=[Finding("replace-unknown", WARNING, path, _ENCRYPTED_ANEW, fix) for path in rewritten],
    )


def _is_sealed(old: Baseline, spec: Body) -> bool:
    if not old.urn:
        return old.version is None  # a description shows only a part of the cluster
    # An export's ciphertext says nothing about the config's.
    fixed_parts = [pick(record.baseline, BATCH_NEEDS_EMPTY) for record in old.children.pools.values()]
    return any(ciphertext.encrypted_places(spec)) or has_unknown(fixed_parts)

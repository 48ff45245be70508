"""What a stack's clusters were before: by its older config, by an export, or by a saved description."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from twinpool.catalog.cost import UNPRICED, Monthly, cluster_cost
from twinpool.guard.rollout import as_deployed, size_marks
from twinpool.model import pulumi_types
from twinpool.model.deployed import DeployedCluster, Record
from twinpool.model.errors import InputError
from twinpool.model.findings import either
from twinpool.model.values import Body, dig
from twinpool.plan.cluster import is_plannable, layout_of, plan_cluster
from twinpool.schema.reading import normalize
from twinpool.schema.spec import CLUSTER
from twinpool.schema.vertex import PERSISTENT_RESOURCE
from twinpool.stack import wire
from twinpool.stack.state import Deployment, relevant
from twinpool.stack.urns import Urn
from twinpool_cli.checking.program import as_the_program_has_it, foundation_values
from twinpool_cli.readers.request import Request, first_text
from twinpool_cli.readers.stack_config import StackConfig
from twinpool_policies.reviews.cluster import ClusterReview, review_cluster
from twinpool_policies.reviews.common import Options, is_faulty

if TYPE_CHECKING:
    from twinpool_cli.readers.state import SavedStack


class Baseline(NamedTuple):
    deployed: DeployedCluster
    cost: Monthly | None  # None if only a part of the cluster is described
    protected: bool = False
    config: StackConfig | None = None  # this and the next two, if it comes from older config
    given: Any = None
    result: ClusterReview | None = None
    exported: bool = False
    on_foundation: bool = False
    ignored: Sequence[str] = ()
    urn: str = ""

    @property
    def faulty(self) -> bool:
        return self.result is not None and is_faulty(self.result.review.findings, deployed=True)

    def assumed(self, name: str) -> list[Any]:
        return foundation_values(self.config, name) if self.config else []


def clusters_before(
    old: list[Request] | StackConfig | SavedStack | None, stack: StackConfig, options: Options
) -> dict[str, Baseline]:
    if old is None:
        return {}
    return _from_descriptions(old, stack) if isinstance(old, list) else _clusters_in(old, options)


def persistent_resources(contents: StackConfig | SavedStack, options: Options) -> dict[str, Body]:
    """Those of a stack's clusters, by their ID or, where that is not known, by the cluster's name."""
    records = {name: each.deployed.vertex for name, each in _clusters_in(contents, options).items()}
    return {
        first_text(record.current.get("persistentResourceId"), name): record.current
        for name, record in records.items()
        if record
    }


def _clusters_in(contents: StackConfig | SavedStack, options: Options) -> dict[str, Baseline]:
    if isinstance(contents, StackConfig):
        return {name: _configured(contents, name, options) for name in contents.clusters.value}
    return _from_export(contents, options)


def _configured(stack: StackConfig, name: str, options: Options) -> Baseline:
    given = as_the_program_has_it(stack, name)
    result = review_cluster(name, given, options)
    protected = result.spec.get("protect") is True
    if result.plan is None:
        return Baseline(DeployedCluster(), UNPRICED, protected, stack, given, result)
    vertex, pools, jobs, _ = as_deployed(result.plan, layout_of(result.spec))
    pools = {pool: record._replace(protected=protected) for pool, record in pools.items()}
    deployed = DeployedCluster(vertex and vertex._replace(protected=protected), pools, jobs)
    cost = cluster_cost(result.plan.report, options.settings.catalog)
    return Baseline(deployed, cost, protected, stack, given, result)


def _from_export(state: SavedStack, options: Options) -> dict[str, Baseline]:
    deployment, found = Deployment(relevant(state.entries)), {}
    for guard in (each.entry for each in state.resources if each.entry["type"] == pulumi_types.GUARD):
        urn, inputs = guard["parent"], wire.decode(guard.get("inputs", {}))
        deployed = deployment.cluster(urn)
        found[Urn(urn).name] = Baseline(
            deployed,
            _spec_cost(normalize(CLUSTER, inputs.get("spec")), deployed, options),
            any(record and record.protected for record in (deployed.vertex, *deployed.pools.values())),
            exported=True,
            on_foundation=state.has_foundation,
            ignored=inputs.get("ignoreChanges", ()),
            urn=urn,
        )
    return found


def _spec_cost(spec: Body, deployed: DeployedCluster, options: Options) -> Monthly:
    catalog = options.settings.catalog
    if not is_plannable(spec):
        return UNPRICED
    return cluster_cost(plan_cluster(spec, catalog, size_marks(deployed)).report, catalog)


def _from_descriptions(requests: Sequence[Request], stack: StackConfig) -> dict[str, Baseline]:
    """Pairs each cluster with the description that it names, or the only one with the only one."""
    described = {each.name: each for each in requests if each.shape is PERSISTENT_RESOURCE}
    found = {}
    for name, given in stack.clusters.value.items():
        vertex = normalize(CLUSTER, given).get("vertex")
        stated = first_text(dig(vertex, "importId"), dig(vertex, "persistentResourceId"), name).rpartition("/")[2]
        only = len(described) == len(stack.clusters.value) == 1
        if request := next(iter(described.values())) if only else described.get(stated):
            record = Record.of(normalize(PERSISTENT_RESOURCE, request.given))
            found[name] = Baseline(DeployedCluster(record), None)
    if not found:
        names = either(stack.clusters.value)
        raise InputError(f"--against describes no persistent resource that {names} names as vertex.importId.")
    return found

"""The pools of a persistent resource, their sizes, and the identity of its workloads."""

from __future__ import annotations

from twinpool.model.findings import WARNING
from twinpool.model.node import Node
from twinpool.schema.vertex import AUTOSCALING_SPEC, PERSISTENT_RESOURCE, RESOURCE_POOL, SERVICE_ACCOUNT_SPEC
from twinpool_policies.rule import Context, Problem, check, declare, rule
from twinpool_policies.rules.constraints import Problems, as_warnings, distinct, matching, stated, within
from twinpool_policies.rules.vertex.common import API, DOCS, ID, ID_FORM, is_ray, machine_key, machine_specs

_CREATE_DOCS = f"{DOCS}/training/persistent-resource-create"


@rule("pool-id", PERSISTENT_RESOURCE, source=f"{API} ResourcePool")
def pool_id(cluster: Node, context: Context) -> Problems:
    """Pool IDs are unique. No pattern is published, so one that is unlike the generated IDs only warns."""
    ids = [pool.at("id") for pool in cluster.each("resourcePools")]
    yield from distinct(ids)
    for at in ids:
        yield from as_warnings(matching(at, ID, "of the form that the service generates", ID_FORM))


@rule(
    "pool-duplicate",
    PERSISTENT_RESOURCE,
    source="google-cloud-aiplatform: vertex_ray.create_ray_cluster",
    severity=WARNING,
)
def pool_duplicate(cluster: Node, context: Context) -> Problems:
    """No two pools have the same machine: a job cannot name its pool, and Google's Ray SDK merges or refuses them."""
    seen = set()
    for spec in machine_specs(cluster):
        key = machine_key(spec)
        if key and key in seen:
            message = f"An earlier pool has the same machineSpec ({key[0]}), which the service may refuse."
            yield Problem(spec, message, "Merge the two pools.")
        seen.add(key)


REPLICAS = declare(
    "pool-replicas", "A pool has at least one replica, or starts within its autoscaling bounds.", source=_CREATE_DOCS
)


@check(REPLICAS, RESOURCE_POOL)
def fixed_replicas(pool: Node, context: Context) -> Problems:
    count = pool.get("replicaCount")
    if (count is None or count < 1) and pool.get("autoscalingSpec") is None:
        at = pool.at("replicaCount")
        message = f"{stated(at)}, and the pool has no autoscalingSpec."
        yield Problem(at, message, "Set replicaCount to 1 or more, or give autoscaling bounds.")


@check(REPLICAS, RESOURCE_POOL)
def starting_replicas(pool: Node, context: Context) -> Problems:
    count = pool.get("replicaCount")
    if count is None or pool.get("autoscalingSpec") is None:
        return
    at = pool.at("replicaCount")
    low, high = pool.peek("autoscalingSpec", "minReplicaCount"), pool.peek("autoscalingSpec", "maxReplicaCount")
    if low is not None and count < low:
        yield Problem(at, f"{stated(at)}, below the minReplicaCount of {low}.", f"Use {low}, or leave it out.")
    elif high is not None and count > high:
        yield Problem(at, f"{stated(at)}, above the maxReplicaCount of {high}.", f"Use {high}, or leave it out.")


BOUNDS = declare(
    "autoscaling-bounds",
    "Autoscaling has both bounds, the maximum is above the minimum, and only Ray scales to zero.",
    source=f"{API} ResourcePool.AutoscalingSpec",
)


@check(BOUNDS, AUTOSCALING_SPEC)
def both_bounds(bounds: Node, context: Context) -> Problems:
    for key in ("minReplicaCount", "maxReplicaCount"):
        if not bounds.has(key):
            yield Problem(bounds.at(key), f"autoscalingSpec has no {key}.", "Give both bounds, such as 1 and 4.")
    low, high = bounds.get("minReplicaCount"), bounds.get("maxReplicaCount")
    if low is not None and high is not None and high <= low:
        message = f"maxReplicaCount is {high}, but it must be above the minReplicaCount of {low}."
        fix = f"Use {low + 1} or more, or a fixed replicaCount without autoscalingSpec."
        yield Problem(bounds.at("maxReplicaCount"), message, fix)


@check(BOUNDS, AUTOSCALING_SPEC)
def lower_bound(bounds: Node, context: Context) -> Problems:
    at = bounds.at("minReplicaCount")
    if at.get(default=1) > 0:
        return
    if is_ray(bounds.root):
        yield from within(at, 0)
    else:
        yield Problem(at, f"{stated(at)}, but only a Ray cluster can scale to zero.", "Use 1 or more.")


@rule("cluster-account", SERVICE_ACCOUNT_SPEC, source=f"{API} ServiceAccountSpec")
def cluster_account(spec: Node, context: Context) -> Problems:
    """A Ray cluster with custom accounts names one. An account that would go unused only warns."""
    at, enabled = spec.at("serviceAccount"), spec.get("enableCustomServiceAccount")
    if not at.get():
        if enabled and is_ray(spec.root):
            message = "enableCustomServiceAccount is on, but the Ray cluster has no serviceAccount."
            yield Problem(at, message, "Name the account that Ray runs as.")
    elif not enabled:
        message = "serviceAccount is set, but enableCustomServiceAccount is off."
        yield Problem(at, message, "Turn it on, or remove the account.", WARNING)
    elif not is_ray(spec.root):
        message = "serviceAccount is set, but on a cluster for jobs each job names its own."
        yield Problem(at, message, "Move it to the jobs.", WARNING)

"""`Cluster`: one spec as a Vertex AI persistent resource, its Batch twins and its workloads."""

from __future__ import annotations

import asyncio
from datetime import date
from typing import TYPE_CHECKING, Any

import pulumi

from pulumi_twinpool.bridge import LaterInputs, arguments, as_output, outline, require_plain, resolve
from pulumi_twinpool.children import Children
from pulumi_twinpool.cluster_outputs import Approved, cluster_outputs, on_cluster, vertex_output
from pulumi_twinpool.provider import provider_for, run_scope
from pulumi_twinpool.snapshot import Snapshot, snapshot
from twinpool.guard.rollout import VERTEX, pool_name, twin
from twinpool.model import pulumi_types
from twinpool.model.changes import destructive
from twinpool.model.errors import InputError
from twinpool.model.findings import errors_in
from twinpool.model.names import snake_case
from twinpool.model.values import UNKNOWN, Body, dig, pick, present, reveal, show
from twinpool.plan.cluster import layout_of
from twinpool.schema.reading import normalize, read
from twinpool.schema.spec import CLUSTER
from twinpool.stack.project import with_defaults
from twinpool_policies.reviews.cluster import review_cluster
from twinpool_policies.reviews.common import Options

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from pulumi_twinpool.inputs import ClusterArgs


@pulumi.type_token(pulumi_types.CLUSTER)
class Cluster(pulumi.ComponentResource):
    """A Vertex AI persistent resource, one equivalent Azure Batch pool for each of its pools, and their workloads.

    Without any `batch` settings, Azure is left out. No child is registered before the whole spec has passed the rules
    and any destructive change has its `approve_replace` token.
    """

    persistent_resource_id: pulumi.Output[str | None]
    persistent_resource_name: pulumi.Output[str | None]
    batch_pool_names: pulumi.Output[dict[str, str]]
    job_specs: pulumi.Output[dict[str, Any]]
    job_requests: pulumi.Output[dict[str, Any]]
    batch_tasks: pulumi.Output[dict[str, Any]]
    pipeline_runtime_detail: pulumi.Output[dict[str, Any] | None]
    equivalence: pulumi.Output[dict[str, Any]]

    def __init__(
        self,
        name: str,
        args: ClusterArgs | None = None,
        opts: pulumi.ResourceOptions | None = None,
        **keywords: Unpack[ClusterArgs],
    ) -> None:
        given = arguments(args, keywords)
        known = normalize(CLUSTER, outline(given))
        pools = known["pools"].values() if isinstance(known.get("pools"), dict) else ()
        if "batch" not in known and all(dig(pool, "batch") is None for pool in pools):
            given["batch"] = known["batch"] = {"enabled": False}
        opts = pulumi.ResourceOptions.merge(
            opts, pulumi.ResourceOptions(protect=reveal(known.get("protect")) is True or None)
        )
        super().__init__(pulumi_types.CLUSTER, name, None, opts)

        provider = provider_for(opts)
        taken = snapshot(provider)
        self._dependencies: asyncio.Future[list[pulumi.Resource]] = asyncio.get_event_loop().create_future()
        try:
            require_plain(CLUSTER, given)
            self._children = Children(self, known, layout_of(known), provider, opts, as_output(self._dependencies))
        except InputError as error:
            raise pulumi.RunError(f"Cluster {name}: {error}") from None
        children = self._children
        self.persistent_resource = children.vertex
        self.batch_pools = children.pools
        self.jobs = children.jobs
        self._approved = asyncio.ensure_future(self._deploy(given, taken))
        outputs = cluster_outputs(self._approved, children)
        vars(self).update({snake_case(key): output for key, output in outputs.items()})
        # The engine rewrites the whole state at every step, so the bulky outputs, which each run derives, stay out.
        self.register_outputs(pick(outputs, ["persistentResourceId", "persistentResourceName", "batchPoolNames"]))

    async def _deploy(self, given: Body, taken: asyncio.Future[Snapshot]) -> Approved:
        # A refusal ends the program, so it waits for the reviews that are under way: all findings come together.
        under_way: set[asyncio.Future[Any]] = run_scope().setdefault(Cluster, set())
        try:
            dependencies: set[pulumi.Resource] = set()
            spec = await resolve(given, dependencies)
            self._dependencies.set_result(list(dependencies))
            review = asyncio.ensure_future(self._review(spec, await taken))
            under_way.add(review)
            review.add_done_callback(under_way.discard)
            approved = await review
            await self._release(approved, await taken)
            return approved
        except Exception as error:
            await asyncio.gather(*under_way, return_exceptions=True)
            failure = pulumi.RunError(str(error)) if isinstance(error, InputError) else error
            self._children.fail(failure)
            if not self._dependencies.done():
                self._dependencies.set_result([])
            raise failure from None

    async def _review(self, spec: Body, taken: Snapshot) -> Approved:
        name, children = self.pulumi_resource_name, self._children
        urn = await self.urn.future() or ""
        if dig(normalize(CLUSTER, pick(spec, ["vertex"])), "vertex", "enabled") is not False:
            spec = with_defaults(spec, "vertex", taken.address)
        reading, owner_id = read(CLUSTER, spec), UNKNOWN
        if not errors_in(reading.findings):  # what could not be read must not reach the state: it may be a password
            former = _if_other(_child_urn(urn, pulumi_types.GUARD, name), dig(taken.deployment.guard_of(urn), "urn"))
            children.guard_inputs.fill(present(spec=reading.body, ignoreChanges=children.ignored or None), former)
            owner_id = await resolve(children.guard.id, set())
        deployed = taken.deployment.cluster(urn, owner_id if isinstance(owner_id, str) else None)
        options = Options(taken.settings, date.today(), pulumi.get_project(), pulumi.get_stack())
        review, body, plan, rollout = review_cluster(name, spec, options, deployed, children.ignored, urn)
        if not taken.deploys and plan and rollout:
            return Approved(body, plan, rollout, review.verdict, deployed, owner_id)
        errors = errors_in(review.findings)
        for finding in review.findings:
            (pulumi.log.error if finding in errors else pulumi.log.warn)(str(finding), self)
        if errors or plan is None or rollout is None:
            raise InputError(f"Cluster {name} was refused, and nothing of it was changed on either cloud.")
        if not pulumi.runtime.is_dry_run() and any(each.undecided for all_ in review.changes.values() for each in all_):
            raise InputError(
                f"Cluster {name} is left as it is: it depends on a resource that failed or that --target left out."
            )
        return Approved(body, plan, rollout, review.verdict, deployed, owner_id)

    async def _release(self, approved: Approved, taken: Snapshot) -> None:
        """Gives the children their inputs, which lets them go ahead."""
        spec, plan, rollout, verdict, deployed, owner_id = approved
        name, children, stack = self.pulumi_resource_name, self._children, pulumi.get_stack()
        urn = await self.urn.future() or ""

        def child_urn(kind: str, key: str) -> str:
            return _child_urn(urn, kind, f"{name}-{key}" if key else name)

        def release(inputs: LaterInputs, kind: str, key: str, body: Body) -> None:
            inputs.fill(body, _if_other(child_urn(kind, key), deployed.urns.get((kind, key))))

        token = verdict.token_for(VERTEX) or spec.get("approveReplace")
        local = present(approveReplace=token, ownerId=owner_id) | pick(spec.get("vertex", {}), ["cancelJobsOnDelete"])
        release(children.vertex_inputs, pulumi_types.PERSISTENT_RESOURCE, "", plan.vertex | local)

        for pool, body in rollout.pools.items():
            forced = taken.is_forced(deployed.urns.get((pulumi_types.BATCH_POOL, pool), ""))
            if forced and pool in deployed.pools and "poolName" not in plan.pools[pool]:
                body["poolName"] = pool_name((pulumi.get_project(), stack), name, pool, deployed.pools[pool].ids)
        compared = rollout.comparisons
        replaced = [
            pool for pool in rollout.pools if twin(pool) in compared and destructive(compared[twin(pool)].remaining)
        ]
        for pool in rollout.pools.keys() - replaced:
            release(children.pool_inputs[pool], pulumi_types.BATCH_POOL, pool, rollout.pools[pool])
        if not (replaced or children.jobs):
            return
        # Vertex AI is the likelier to have no machines. Until it has, the old twins stay, and going back is free.
        cluster_id = await vertex_output(children, "persistentResourceId")
        if replaced and cluster_id is UNKNOWN and taken.deploys and not pulumi.runtime.is_dry_run():
            # under --continue-on-error
            raise InputError(f"The Batch pools of cluster {name} are not replaced, as its Vertex AI side failed.")
        for pool in replaced:
            release(children.pool_inputs[pool], pulumi_types.BATCH_POOL, pool, rollout.pools[pool])
        for workload, inputs in children.job_inputs.items():
            given = spec["workloads"][workload]
            workers = given["workerPoolSpecs"]
            # The job ignores machines that follow its cluster, so the choice of pools must count by itself.
            triggers = workers if workers is UNKNOWN else [_placement(worker) for worker in workers]
            job = on_cluster(plan.jobs[workload], cluster_id) | pick(given, ["waitForCompletion"])
            release(inputs, pulumi_types.CUSTOM_JOB, workload, job | {"triggers": triggers})


def _child_urn(parent: str, kind: str, name: str) -> str:
    return f"{'::'.join(parent.split('::')[:3])}${kind}::{name}"


def _if_other(urn: str, deployed_urn: str | None) -> str | None:
    return None if deployed_urn == urn else deployed_urn


def _placement(worker: Any) -> Any:
    pool = dig(worker, "pool")
    return show(dig(worker, "machineSpec", "machineType")) if pool is None else pool

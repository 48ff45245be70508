"""A cluster's outputs: the plan, completed with the names that the clouds gave."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

import pulumi

from pulumi_twinpool.admission import Approved
from pulumi_twinpool.bridge import as_output, resolve
from pulumi_twinpool.children import Children
from twinpool.model.values import UNKNOWN, Body, Secret, dig, merge, reveal


async def vertex_output(children: Children, name: str) -> Any:
    return await resolve(vars(children.vertex)[name], set()) if children.vertex else None


def on_cluster(job: Body, cluster_id: Any) -> Body:
    if dig(job, "jobSpec", "persistentResourceId") is None:
        return job
    return dict(merge(job, {"jobSpec": {"persistentResourceId": cluster_id}}))


def _with_pool_ids(tasks: Any, names: Body) -> Any:
    if tasks is UNKNOWN:
        return tasks
    if type(tasks) is Secret:
        return Secret(_with_pool_ids(reveal(tasks), names))
    return [{"poolId": names[reveal(each["pool"])], "task": each["task"]} for each in tasks]


def cluster_outputs(review: Awaitable[Approved], children: Children) -> dict[str, pulumi.Output[Any]]:
    vertex, pools = [children.vertex] if children.vertex else [], list(children.pools.values())

    async def job_requests(approved: Approved) -> Body:
        cluster_id = await vertex_output(children, "persistentResourceId")
        jobs = {name: on_cluster(job, cluster_id) for name, job in approved.plan.jobs.items() if vertex}
        return {name: {k: v for k, v in job.items() if k not in ("project", "location")} for name, job in jobs.items()}

    async def job_specs(approved: Approved) -> Body:
        return {name: job["jobSpec"] for name, job in (await job_requests(approved)).items()}

    async def pool_names(approved: Approved) -> Body:
        for pool in pools:
            await pool.urn.future()  # whoever is given a name may use it at once
        return {name: body["poolName"] for name, body in approved.rollout.pools.items()}

    async def tasks(approved: Approved) -> Body:
        names = await pool_names(approved)
        return {name: _with_pool_ids(each, names) for name, each in approved.plan.tasks.items()}

    async def runtime(approved: Approved) -> Any:
        given = approved.spec.get("pipelineRuntime")
        if given is None or not vertex:
            return None
        return merge({"persistentResourceName": await vertex_output(children, "name")}, given)

    async def report(approved: Approved) -> Body:
        return approved.plan.report

    def output(compute: Callable[[Approved], Awaitable[Any]], resources: list[Any]) -> pulumi.Output[Any]:
        async def value() -> Any:
            return await compute(await review)

        return as_output(value(), resources)

    return {
        "persistentResourceId": output(lambda _: vertex_output(children, "persistentResourceId"), vertex),
        "persistentResourceName": output(lambda _: vertex_output(children, "name"), vertex),
        "batchPoolNames": output(pool_names, pools),
        "jobSpecs": output(job_specs, vertex),
        "jobRequests": output(job_requests, vertex),
        "batchTasks": output(tasks, pools),
        "pipelineRuntimeDetail": output(runtime, vertex),
        "equivalence": output(report, []),
    }

"""Moving and ending a pool's jobs. Each step follows from what the service shows, so any run can finish another's."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice

from twinpool.model.values import Body
from twinpool_clouds.batch.data_plane import ENDING, DataPlane, names_pool
from twinpool_clouds.batch.errors import ServiceError
from twinpool_clouds.errors import Failure
from twinpool_clouds.waiting import Wait

# In a job's metadata, this says that twinpool disabled it and not its owner, so it must be enabled again.
MARK = "twinpool-moving-to"
POLLS = 16


def move_jobs(account: DataPlane, wait: Wait, old: str, new: str) -> None:
    def step(job: Body) -> bool:
        if names_pool(job, old):
            return _leave(account, job, new)
        return names_pool(job, new) and _is_marked(job) and _resume(account, job)

    for job_id, why in _repeat(account, wait, f"moving jobs from pool {old} to {new}", step).items():
        wait.warn(
            f"Job {job_id} has not finished moving from pool {old} to {new}, and may start no task until it has. "
            f"Run the command again to finish the move. {why}"
        )


def end_jobs(account: DataPlane, wait: Wait, pool: str) -> None:
    def step(job: Body) -> bool:
        if names_pool(job, pool):
            account.act(job, "terminate", {"terminateReason": "PoolDeleted"})
        return False

    if left := _repeat(account, wait, f"ending the jobs of pool {pool}", step):
        raise Failure("\n".join(f"Job {job_id} could not be terminated. {why}" for job_id, why in left.items()))


def _repeat(account: DataPlane, wait: Wait, doing: str, step: Callable[[Body], bool]) -> dict[str, str]:
    """Steps each job until no step says that more is to come. Returns the jobs left over, each with the reason."""
    left: dict[str, str] = {}
    for _ in islice(wait.polls(), POLLS):
        left = {}
        for job in account.jobs():
            try:
                if job["state"] not in ENDING and step(job):
                    left[job["id"]] = f"It was last seen {job['state']}."
            except Failure as error:
                # After a lost reply, or a change by someone else, the next list shows where the job stands.
                if not (error.passes or (isinstance(error, ServiceError) and error.http in (404, 409, 412))):
                    raise
                left[job["id"]] = str(error)
        if not left:
            break
        wait.status(doing)
    return left


def _leave(account: DataPlane, job: Body, new: str) -> bool:
    if job["state"] == "disabled":
        account.patch(job, {"poolInfo": {"poolId": new}})
        return _is_marked(job)
    running, _ = account.tasks(job)
    if job["state"] != "active":
        return _is_marked(job) or not running
    if running:
        _unmark(account, job)
        return False
    if not _is_marked(job):
        account.patch(job, {"metadata": [*job.get("metadata", ()), {"name": MARK, "value": new}]})
    account.act(job, "disable", {"disableTasks": "wait"})  # a task may have started since the list was read
    return True


def _resume(account: DataPlane, job: Body) -> bool:
    if job["state"] == "active":
        _unmark(account, job)
        return False
    if job["state"] == "disabled":
        account.act(job, "enable")
    return True


def _is_marked(job: Body) -> bool:
    return any(item["name"] == MARK for item in job.get("metadata", ()))


def _unmark(account: DataPlane, job: Body) -> None:
    if _is_marked(job):
        account.patch(job, {"metadata": [item for item in job["metadata"] if item["name"] != MARK]})

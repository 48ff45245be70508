"""The work on a Ray cluster. Vertex AI does not list it, so Ray's own Jobs API is asked."""

from __future__ import annotations

from typing import TYPE_CHECKING

from twinpool.model.values import Body, dig
from twinpool_clouds.errors import Failure, Interrupted
from twinpool_clouds.vertex.errors import ServiceError
from twinpool_clouds.waiting import Wait

if TYPE_CHECKING:
    from twinpool_clouds.vertex.api import Api

_ENDED = ("SUCCEEDED", "FAILED", "STOPPED")  # a status that Ray adds later counts as unfinished
_WITHOUT_RAY = ("PROVISIONING", "STOPPING", "ERROR")


def ray_work(api: Api, wait: Wait, live: Body, *, ever: bool) -> list[str]:
    """Words for the unfinished Ray jobs, or with `ever` for all. A cluster that cannot be read counts as busy."""
    if not ever and live.get("state") in _WITHOUT_RAY:
        return []
    try:
        jobs = _jobs(api, wait, live)
    except Interrupted:
        raise
    except Failure as error:
        reason = f"its dashboard answered {error.http}" if isinstance(error, ServiceError) else str(error).rstrip(".")
        return [f"Ray jobs that could not be listed ({reason})"]
    return [_words(job) for job in jobs if ever or job["status"] not in _ENDED]


def _jobs(api: Api, wait: Wait, live: Body) -> list[Body]:
    host = dig(live, "resourceRuntime", "accessUris", "RAY_DASHBOARD_URI")
    if not host:
        raise Failure("the cluster has no dashboard address")
    jobs = api.read_dashboard(wait, str(host), "/api/jobs/")
    if not isinstance(jobs, list) or not all(isinstance(job, dict) and job.get("status") for job in jobs):
        raise Failure("its dashboard's answer is not a list of jobs")
    return jobs


def _words(job: Body) -> str:
    """A driver is a script or an interactive client that is connected. The command line may hold secrets."""
    kind = "driver" if job.get("type") == "DRIVER" else "job"
    return f"Ray {kind} {job.get('submission_id') or job.get('job_id') or 'without an ID'}"

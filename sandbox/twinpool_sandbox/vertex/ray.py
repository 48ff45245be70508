"""The job list of Ray's dashboard. Jobs lie in their cluster's record, under `ray_jobs`, and go with it."""

from __future__ import annotations

import time

from ..errors import ApiError, Json
from ..exchange import Reply, Request, Route
from ..store import Store
from .cluster_rules import is_ray
from .clusters import KIND as CLUSTERS
from .clusters import Clusters
from .names import short_id

_SERVING = ("RUNNING", "UPDATING")
_FINAL_STATUS = {"SUCCEEDED": "SUCCEEDED", "FAILED": "FAILED", "CANCELLED": "STOPPED", "STOPPED": "STOPPED"}


def unfinished_ray_jobs(record: Json) -> list[str]:
    return [id for id, job in record.get("ray_jobs", {}).items() if job["status"] not in _FINAL_STATUS]


class RayJobs:
    def __init__(self, store: Store, clusters: Clusters) -> None:
        self._store, self._clusters = store, clusters

    def routes(self) -> list[Route]:
        # The dashboard's host is part of the path, so a cluster's stored address outlasts the server's port.
        return [("GET", "/ray/<host>/api/jobs/", self._list)]

    def all(self) -> dict[str, Json]:
        return {id: job for _, record in self._store.scan(CLUSTERS) for id, job in record.get("ray_jobs", {}).items()}

    def add_running(self, cluster: str, driver: bool) -> str:
        record = self._clusters.find(cluster)
        if not is_ray(record["body"]) or record["body"]["state"] not in _SERVING:
            raise ValueError(f"{short_id(cluster)} is not a Ray cluster that runs.")
        number = self._store.next_number("ray job")
        job_id, submission_id = number.to_bytes(4, "little").hex(), None if driver else f"raysubmit_{number:016}"
        record.setdefault("ray_jobs", {})[submission_id or job_id] = {
            "type": "DRIVER" if driver else "SUBMISSION",
            "job_id": job_id,
            "submission_id": submission_id,
            "status": "RUNNING",
            "entrypoint": "" if driver else "python train.py",
            "start_time": _milliseconds(),
            "end_time": None,
        }
        self._clusters.save(record)
        return submission_id or job_id

    def finish(self, id: str, state: str) -> None:
        if state not in _FINAL_STATUS:
            raise ValueError(f"A Ray job ends as one of {', '.join(_FINAL_STATUS)}, not as {state!r}.")
        [record] = [record for _, record in self._store.scan(CLUSTERS) if id in record.get("ray_jobs", {})]
        job = record["ray_jobs"][id]
        # Of a driver, Ray knows only that it has gone.
        job.update(status="SUCCEEDED" if job["type"] == "DRIVER" else _FINAL_STATUS[state], end_time=_milliseconds())
        self._clusters.save(record)

    def _list(self, request: Request, host: str) -> Reply:
        # In an older folder, clusters with one ID in two regions share a host.
        records = [record for _, record in self._store.scan(CLUSTERS) if _dashboard(record["body"]) == host]
        if not records:
            raise ApiError(404, f"No Ray cluster has its dashboard at {host}.")
        if not any(record["body"]["state"] in _SERVING for record in records):
            raise ApiError(503, f"The dashboard at {host} is not running.")
        return Reply([job for record in records for job in record.get("ray_jobs", {}).values()])


def _dashboard(cluster: Json) -> object:
    return cluster.get("resourceRuntime", {}).get("accessUris", {}).get("RAY_DASHBOARD_URI")


def _milliseconds() -> int:
    return int(time.time() * 1000)

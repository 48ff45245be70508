"""The lifecycle of Batch tasks.

A record holds the wire `body`, the full ID of its `job` and, while it runs, its `pool` and `nodes`, the primary first.
"""

from __future__ import annotations

from itertools import groupby

from ..errors import Json
from ..ledger import Ledger
from ..store import Store, now
from . import work_rules as rules
from .pool_rules import refusal

KIND = "batchTasks"


def task_name(record: Json) -> str:
    return f"{record['job'].rpartition('/')[2]}/{record['body']['id']}"


def prefix_of(job_id: str) -> str:
    return f"{job_id}/tasks/".lower()


class Tasks:
    def __init__(self, store: Store, ledger: Ledger) -> None:
        self._store, self._ledger = store, ledger

    def get(self, job_id: str, name: str) -> Json | None:
        return self._store.get(KIND, prefix_of(job_id) + name.lower())

    def find(self, job_id: str, name: str) -> Json:
        record = self.get(job_id, name)
        if record is None:
            raise refusal("TaskNotFound", "The specified task does not exist.", 404)
        return record

    def of_job(self, job_id: str) -> list[Json]:
        return [record for _, record in self._store.scan(KIND, prefix_of(job_id))]

    def in_states(self, *states: str, job_id: str = "") -> list[Json]:
        return [record for _, record in self._store.tagged(KIND, states, job_id and prefix_of(job_id))]

    def unfinished(self, job_id: str = "") -> list[Json]:
        return self.in_states("active", "running", job_id=job_id)

    def running_on(self, pool_id: str) -> list[Json]:
        return [record for _, record in self._store.tagged(KIND, [f"pool={pool_id.lower()}"])]

    def busy_nodes(self, pool_id: str) -> set[str]:
        return {node for record in self.running_on(pool_id) for node in record["nodes"]}

    def add(self, job: Json, requested: Json) -> None:
        body = rules.accept(requested, rules.TASK_FIELDS, "id", "commandLine")
        if self.get(job["id"], body["id"]):
            raise refusal("TaskExists", "The specified task already exists.", 409)
        body = {"requiredSlots": 1, **body, **rules.first_status()}
        body["executionInfo"] = {"retryCount": 0, "requeueCount": 0}
        self._save({"body": body, "job": job["id"], "job_created": job["body"]["creationTime"]})

    def start(self, record: Json, pool_id: str, nodes: list[str]) -> None:
        record.update(pool=pool_id.lower(), nodes=nodes)
        record["body"]["nodeInfo"] = {"poolId": pool_id.rpartition("/")[2], "nodeId": nodes[0]}
        record["body"]["executionInfo"]["startTime"] = now()
        self._enter(record, "running")

    def succeed(self, record: Json) -> None:
        record["body"]["executionInfo"].update(endTime=now(), result="success", exitCode=0)
        self._enter(record, "completed")

    def terminate(self, records: list[Json]) -> None:
        failure = {"category": "usererror", "code": "TaskEnded", "message": "The task was ended by a request."}
        for record in records:
            record["body"]["executionInfo"].update(endTime=now(), result="failure", failureInfo=failure)
            self._enter(record, "completed")

    def requeue(self, records: list[Json]) -> None:
        for record in records:
            execution = record["body"]["executionInfo"]
            execution.update(requeueCount=execution["requeueCount"] + 1, lastRequeueTime=now())
            del record["body"]["nodeInfo"]
            self._enter(record, "active")

    def remove_all(self, job_id: str) -> None:
        for name, _ in list(self._store.scan(KIND, prefix_of(job_id))):
            self._store.delete(KIND, name)

    def report_lost(self, records: list[Json]) -> None:
        """Write one ledger entry for each job that these tasks belong to."""
        for (job_id, created), lost in groupby(records, lambda record: (record["job"], record["job_created"])):
            self._ledger.add("tasks", job_id, created, map(task_name, lost))

    def _enter(self, record: Json, state: str) -> None:
        rules.enter(record["body"], state)
        self._save(record)

    def _save(self, record: Json) -> None:
        state = record["body"]["state"]
        tags = [state, f"pool={record['pool']}"] if state == "running" else [state]
        self._store.put(KIND, prefix_of(record["job"]) + record["body"]["id"].lower(), record, tags)

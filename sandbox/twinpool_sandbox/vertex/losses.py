"""What a request to Vertex AI writes to the ledger. Each function takes things as they were before the request."""

from __future__ import annotations

from ..errors import Json
from ..ledger import Ledger
from .cluster_rules import replica_counts
from .names import short_id
from .ray import unfinished_ray_jobs


def report_run(ledger: Ledger, job: Json) -> None:
    ledger.add("run", job["name"], job["createTime"], [short_id(job["name"])])


def report_cluster(ledger: Ledger, record: Json, jobs: list[Json]) -> None:
    cluster = record["body"]
    if cluster["state"] not in ("ERROR", "STOPPING"):
        ray = unfinished_ray_jobs(record)
        ray += [f"replicas/{pool_id}" for pool_id, count in record.get("ray_use", {}).items() if count]
        ledger.add("cluster", cluster["name"], cluster["createTime"], [short_id(job["name"]) for job in jobs] + ray)
    for job in jobs:
        report_run(ledger, job)


def report_shrink(ledger: Ledger, cluster: Json, wanted: Json) -> None:
    counts = zip(cluster["resourcePools"], replica_counts(cluster), replica_counts(wanted), strict=True)
    lost = [pool["id"] for pool, old, new in counts if new < min(old, int(pool.get("usedReplicaCount", 0)))]
    if lost:
        ledger.add("replicas", cluster["name"], cluster["createTime"], [f"replicas/{pool_id}" for pool_id in lost])

"""Which parts of a workload run together on one pool."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from twinpool.model.values import UNKNOWN, Body, dig, known, pick

_PROCESS = ("containerSpec", "pythonPackageSpec")
# Google's own training images are public. Any other image there needs credentials that an Azure node lacks.
_PRIVATE_ON_GOOGLE = r"([\w.-]+\.)?(gcr\.io|pkg\.dev)/(?!vertex-ai/|deeplearning-platform-release/|cloud-aiplatform/)"


class Role(NamedTuple):
    """Worker pools of one workload that run the same process on the same pool: one Batch task."""

    workload: str
    position: int
    pool: str
    worker: Body
    replicas: Any

    @property
    def image(self) -> Any:
        container = dig(self.worker, "containerSpec", "imageUri")
        return dig(self.worker, "pythonPackageSpec", "executorImageUri") if container is None else container


def roles_of(name: str, workload: Body) -> list[Role]:
    """Undecided if it is unknown which pools the workload uses."""
    roles: list[Role] = []
    for position, worker in enumerate(workload.get("workerPoolSpecs", [])):
        pool, replicas = known(worker.get("pool")), worker.get("replicaCount", 1)
        if pool is None:
            continue
        process = pick(worker, _PROCESS)
        twin = next((role for role in roles if role.pool == pool and pick(role.worker, _PROCESS) == process), None)
        if twin is None:
            roles.append(Role(name, position, pool, worker, replicas))
            continue
        total = UNKNOWN if UNKNOWN in (twin.replicas, replicas) else twin.replicas + replicas
        roles[roles.index(twin)] = twin._replace(replicas=total)
    return roles


def workers_on(pool: str, workloads: dict[str, Body]) -> list[tuple[str, Body]]:
    return [
        (name, worker)
        for name, workload in workloads.items()
        for worker in workload.get("workerPoolSpecs", [])
        if known(worker.get("pool")) == pool
    ]


def registry_of(image: str) -> str:
    host, slash, _ = known(image).partition("/")
    return host.lower() if slash and ("." in host or ":" in host) else "docker.io"


def is_private_on_google(image: str) -> bool:
    return re.match(_PRIVATE_ON_GOOGLE, known(image)) is not None

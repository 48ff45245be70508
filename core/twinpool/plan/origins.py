"""Where in the spec a value of a planned body came from, so that findings point at the user's own line."""

from twinpool.model.values import Body, Path, dig
from twinpool.plan.batch import VM

_DERIVED_FROM = {"vmSize": "machineType", "taskSlotsPerNode": "gpuPartitionSize", "startTask": "gpuPartitionSize"}


def _in_pool(name: str, rest: Path) -> Path:
    return ("pools", name, *(rest[1:] if rest[:1] in (("machineSpec",), ("id",)) else rest))


def vertex_origin(path: Path, spec: Body) -> Path:
    if path[:1] == ("resourcePools",):
        index = path[1] if len(path) > 1 else None
        return _in_pool(sorted(spec["pools"])[index], path[2:]) if isinstance(index, int) else ("pools",)
    if path[:1] == ("labels",) and dig(spec, "vertex", *path) is None:
        return path
    return ("vertex", *path)


def job_origin(workload: str, path: Path, spec: Body) -> Path:
    path = path[1:] if path[:1] == ("jobSpec",) else path
    if path[:1] == ("workerPoolSpecs",) and path[2:3] in (("machineSpec",), ("diskSpec",)):
        pool = dig(spec, "workloads", workload, *path[:2], "pool")
        if isinstance(pool, str) and pool in spec["pools"]:
            return _in_pool(pool, path[2:])
    if path and dig(spec, "workloads", workload, path[0]) is None and dig(spec, "vertex", path[0]) is not None:
        return ("vertex", *path)  # inherited from the cluster
    return ("workloads", workload, *path)


def batch_origin(pool: str, path: Path, spec: Body) -> Path:
    own: Path = ("pools", pool)
    levels = ((*own, "batch"), ("batch",))
    # The longest part of the path that the user wrote, at either level, down to a top-level input.
    shortest = len(VM) + 1 if path[: len(VM)] == VM else 1
    for length in range(len(path), shortest - 1, -1):
        for level in levels:
            if dig(spec, *level, *path[:length]) is not None:
                return (*level, *path)
    if path[:1] in (("accountName",), ("resourceGroupName",)):
        return ("batch", *path)
    if path[:1] == ("scaleSettings",):
        return (*own, "autoscalingSpec" if "autoscalingSpec" in spec["pools"][pool] else "replicaCount")
    if path[: len(VM) + 1] == (*VM, "osDisk"):
        return (*own, "diskSpec")
    source = _DERIVED_FROM.get(str(path[0])) if path else None
    return (*own, source) if source and source in spec["pools"][pool] else (*own, "batch", *path)

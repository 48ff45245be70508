"""What happens in the clouds without Pulumi. An event returns what it did, or None if it found nothing to act on."""

from tests.walk import server

_ENDED = ("SUCCEEDED", "FAILED", "CANCELLED")
_CREATE = {"method": "POST", "path": "persistentResources$"}
_POOL_PUT = {"method": "PUT", "path": "/pools/"}
FAULTS = (
    ("stockout", {"leave": True}),
    ("stockout", {"leave": False}),
    ("create_error", {}),
    ("hang", {}),
    ("slow_delete", {"polls": 12}),
    ("drop", {"after": True, **_CREATE}),
    ("drop", {"after": True, **_POOL_PUT}),
    ("drop", {"after": True, "method": "POST", "path": "customJobs$"}),
    ("drop", {"after": True, "method": "DELETE"}),
    ("status", {"code": 500, **_POOL_PUT}),
    ("status", {"code": 403, "method": "DELETE"}),
    ("status", {"code": 401, "method": "GET", "path": "operations"}),
    ("status", {"code": 503, "times": 12, "skip": 3, "path": "/locations/"}),
    # These two hide the work, so the product cannot tell whether something is busy.
    ("status", {"code": 403, "times": -1, "method": "GET", "path": "Jobs$"}),
    ("status", {"code": 403, "times": -1, "path": "^/batch/"}),
    ("page_size", {"size": 1, "times": -1}),
)


def _pick(chance, names):
    """One draw whatever there is, so that a difference in timing does not shift all later choices."""
    draw = chance.random()
    return sorted(names)[int(draw * len(names))] if names else None


def _running(cloud, *, ray=None):
    return [
        name
        for name, body in cloud.clusters().items()
        if body["state"] == "RUNNING" and ray in (None, "raySpec" in body.get("resourceRuntimeSpec", {}))
    ]


def _pools(cloud):
    return [name for name, body in cloud.pools().items() if body["properties"]["provisioningState"] != "Deleting"]


def start_job(chance, cloud):
    add = chance.choice([cloud.add_job_on, cloud.add_tuning_job, cloud.add_training_pipeline])
    name = _pick(chance, _running(cloud, ray=False))
    return name and f"{add.__name__} {add(name)} on {name}"


def use_ray(chance, cloud):
    if name := _pick(chance, _running(cloud, ray=True)):
        pool = cloud.clusters()[name]["resourcePools"][-1]
        cloud.use_replicas(name, pool["id"], int(pool["replicaCount"]))
    return name


def start_task(chance, cloud):
    name = _pick(chance, _pools(cloud))
    return name and f"{cloud.add_task(name)} on {name}"


def finish_work(chance, cloud):
    for name, body in server.runs(cloud).items():
        if not body["state"].endswith(_ENDED):
            cloud.finish_job(name)
    for name, body in cloud.clusters().items():
        for pool in body["resourcePools"]:
            cloud.use_replicas(name, pool["id"], 0)
    cloud.finish_tasks()
    return "all"


def delete_cluster(chance, cloud):
    if name := _pick(chance, _running(cloud)):
        cloud.remove_cluster(name)
    return name


def delete_pool(chance, cloud):
    if name := _pick(chance, _pools(cloud)):
        cloud.remove_pool(name)
    return name


def resize_cluster(chance, cloud):
    if name := _pick(chance, _running(cloud)):
        cloud.edit_cluster(name, lambda body: body["resourcePools"][-1].update(replicaCount="5"))
    return name


def resize_pool(chance, cloud):
    scale = {"fixedScale": {"targetDedicatedNodes": chance.choice([0, 20])}}
    if name := _pick(chance, _pools(cloud)):
        cloud.edit_pool(name, lambda body: body["properties"].update(scaleSettings=scale))
    return name and f"{name} to {scale}"


def change_vm_size(chance, cloud):
    if name := _pick(chance, _pools(cloud)):
        cloud.edit_pool(name, lambda body: body["properties"].update(vmSize="STANDARD_D32S_V5"))
    return name


def make_pool(chance, cloud):
    """In an account that the stack uses, which may be its Foundation's."""
    beside, name = _pick(chance, _pools(cloud)), f"byhand{chance.randrange(10**6)}"
    if beside:
        parts = cloud.pools()[beside]["id"].split("/")
        cloud.add_pool(name, subscription=parts[2], group=parts[4], account=parts[8])
    return beside and f"{name} beside {beside}"


def remove_pools_made_by_hand(cloud):
    names = [name for name in cloud.pools() if name.startswith("byhand")]
    for name in names:
        cloud.remove_pool(name)
    return names


WORK = (start_job, start_job, use_ray, start_task, start_task, finish_work)
DRIFT = (delete_cluster, delete_pool, resize_cluster, resize_pool, change_vm_size, make_pool)

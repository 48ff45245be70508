"""The stack that a walk starts from, and the edits that a user means to make.

An edit takes the random source, the files and a cluster's name. Names of clusters and pools have no hyphen, so that
the name of a cloud resource tells whose it is.
"""

from tests.support.stack import CONFIG
from tests.walk.files import Files

NAMES = ("alpha", "bravo", "delta")
MACHINES = ("n1-standard-8", "n1-standard-16", "n1-highmem-8")
SUBSCRIPTIONS = tuple(f"00000000-0000-0000-0000-00000000000{digit}" for digit in (1, 7))
_RAY = {"raySpec": {"imageUri": "us-docker.pkg.dev/vertex-ai/training/ray-cpu.2-47.py311:latest"}}


def other(chance, choices, present):
    return chance.choice([each for each in choices if each != present])


def first_files(chance):
    files = Files(dict(CONFIG), {}, {"byHand": chance.random() < 0.4, "foundation": chance.random() < 0.3})
    if files.program["byHand"] and chance.random() < 0.5:
        files.program |= {"google": chance.choice(["gcp", "twinpool"]), "subscription": SUBSCRIPTIONS[0]}
    for name in NAMES[: chance.choice([1, 1, 2, 2, 3])]:
        files.clusters[name] = new_cluster(chance, files, name)
    return files


def new_cluster(chance, files, name):
    spec = {"pools": {"main": {"machineType": chance.choice(MACHINES), "replicaCount": 2}}, "vertex": {}, "batch": {}}
    if not files.program["foundation"]:
        spec["batch"] = {"resourceGroupName": "ml", "accountName": "training"}
    if chance.random() < 0.25:
        spec["vertex"]["resourceRuntimeSpec"] = {"raySpec": dict(_RAY["raySpec"])}
        spec["pools"]["head"] = {"machineType": "n1-standard-16"}
    elif chance.random() < 0.5:
        spec["workloads"] = _workloads(1)
    if chance.random() < 0.2:
        spec["vertex"]["persistentResourceId"] = f"{name}-fixed"
    if chance.random() < 0.2:
        spec["pools"]["main"]["batch"] = {"poolName": f"{name}-main-fixed"}
    if chance.random() < 0.15:
        spec["protect"] = True
    return spec


def _workloads(tag):
    container = {"imageUri": f"example/trainer:{tag}", "command": ["python", "train.py"]}
    return {"train": {"submit": True, "workerPoolSpecs": [{"pool": "main", "containerSpec": container}]}}


def _flip(body, key, default):
    body[key] = not body.get(key, default)


def machine(chance, files, name):
    pool = files.clusters[name]["pools"]["main"]
    pool["machineType"] = other(chance, MACHINES, pool.get("machineType"))


def label(chance, files, name):
    files.clusters[name]["labels"] = {"round": f"r{chance.randrange(100)}"}


def add_or_drop_pool(chance, files, name):
    pools = files.clusters[name]["pools"]
    if not pools.pop("extra", None):
        pools["extra"] = {"machineType": chance.choice(MACHINES)}


def switch_twin(chance, files, name):
    _flip(files.clusters[name].setdefault("batch", {}), "enabled", True)


def switch_vertex(chance, files, name):
    _flip(files.clusters[name].setdefault("vertex", {}), "enabled", True)


def region(chance, files, name):
    vertex = files.clusters[name].setdefault("vertex", {})
    vertex["location"] = other(chance, ("us-central1", "us-east4"), vertex.get("location", "us-central1"))


def resize(chance, files, name):
    pool = files.clusters[name]["pools"]["main"]
    pool["replicaCount"] = other(chance, (1, 2, 4), pool.get("replicaCount"))


def image_tag(chance, files, name):
    files.clusters[name]["workloads"] = _workloads(chance.randrange(2, 100))


def switch_submit(chance, files, name):
    _flip(files.clusters[name].setdefault("workloads", _workloads(1))["train"], "submit", False)


def generation(chance, files, name):
    files.clusters[name]["generation"] = f"g{chance.randrange(100)}"


def rename(chance, files, name):
    spec = files.clusters.pop(name)
    files.clusters[f"{name}x"] = spec | {"previousNames": [*spec.get("previousNames", []), name]}


def remove_cluster(chance, files, name):
    """The refusal then gives the `approveRemove` line."""
    del files.clusters[name]


def add_cluster(chance, files, name):
    """Adds one under a name that no entry has or had, or else changes a machine."""
    free = [each for each in NAMES if not any(taken.startswith(each) for taken in files.clusters)]
    if free:
        files.clusters[free[0]] = new_cluster(chance, files, free[0])
    else:
        machine(chance, files, name)


def switch_cancel_jobs(chance, files, name):
    _flip(files.clusters[name], "cancelJobsOnDelete", False)


def switch_protect(chance, files, name):
    _flip(files.clusters[name], "protect", False)


EDITS = (
    *(machine, machine, machine, label, add_or_drop_pool, add_or_drop_pool, switch_twin, switch_vertex, region),
    *(resize, resize, image_tag, switch_submit, generation, rename, remove_cluster, add_cluster),
    *(switch_cancel_jobs, switch_protect),
)

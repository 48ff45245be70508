"""Specs and bodies that tests start from."""

from datetime import date

from twinpool.guard.rollout import as_deployed
from twinpool.model.deployed import DeployedCluster
from twinpool.model.findings import ERROR
from twinpool.model.values import merge
from twinpool.plan.cluster import layout_of
from twinpool.stack.settings import Settings
from twinpool_policies.reviews.cluster import review_cluster
from twinpool_policies.reviews.common import Options

ACCOUNT = {"resourceGroupName": "ml", "accountName": "training"}
ADDRESS = {"project": "example-ml", "location": "us-central1"}
TODAY = date(2027, 1, 2)
OPTIONS = Options(Settings(), TODAY, "training", "test")
CONTAINER = {"imageUri": "example/trainer:1.0", "command": ["python", "train.py"]}
NO_BATCH = {"enabled": False}
RAY = {"resourceRuntimeSpec": {"raySpec": {"imageUri": "us-docker.pkg.dev/vertex-ai/training/ray-cpu.2-47.py311"}}}


def cluster(machine="n1-standard-8", **more):
    """One pool, named `main`, on both clouds. Keywords are merged in."""
    return merge({"pools": {"main": {"machineType": machine, "replicaCount": 2}}, "batch": ACCOUNT}, more)


def pool(**fields):
    return {"main": fields}


def workload(pool="main", **more):
    return {"workerPoolSpecs": [{"pool": pool, "containerSpec": CONTAINER}]} | more


def review(spec, before=None, options=OPTIONS, **more):
    """Reviews a spec, as a change from another if that is given."""
    deployed = (
        before if isinstance(before, DeployedCluster) else deployed_as(before, options) if before else DeployedCluster()
    )
    return review_cluster("research", merge({"vertex": ADDRESS}, spec), options, deployed, **more)


def deployed_as(spec, options=OPTIONS):
    result = review(spec, options=options)
    return as_deployed(result.spec, result.plan, layout_of(result.spec))


def errors(result):
    return [finding for finding in result.review.findings if finding.severity == ERROR]


def planned(spec, **more):
    result = review(spec, **more)
    assert errors(result) == []
    return result.plan

"""Valid input of each kind, which a test changes in one place."""

from datetime import date

from twinpool.model import pulumi_types
from twinpool.model.values import merge
from twinpool.stack import wire
from twinpool.stack.settings import Settings
from twinpool_policies.reviews.cluster import review_cluster
from twinpool_policies.reviews.common import Options

AS_OF = "2027-01-02"
CLUSTER_NAME = "projects/123456789012/locations/us-central1/persistentResources/train"
IDENTITY = "/subscriptions/s/resourceGroups/ml/providers/Microsoft.ManagedIdentity/userAssignedIdentities/nodes"
GOOGLE = {"project": "example-ml", "location": "us-central1"}
ACCOUNT = {"resourceGroupName": "ml", "accountName": "exampleml"}
CREATED = {"state": "RUNNING", "createTime": "2026-12-01T10:00:00Z"}
VM = {
    "imageReference": {"publisher": "microsoft-dsvm", "offer": "ubuntu-hpc", "sku": "2404"},
    "nodeAgentSkuId": "batch.node.ubuntu 24.04",
}


def resource(machine="n1-standard-8", **more):
    return {"resourcePools": [{"id": "cpu", "machineSpec": {"machineType": machine}, "replicaCount": "2"}]} | more


def job_spec(machine="n1-standard-8", **more):
    worker = {"machineSpec": {"machineType": machine}, "replicaCount": 1, "containerSpec": {"imageUri": "example/t:1"}}
    return {"workerPoolSpecs": [worker]} | more


def job(machine="n1-standard-8", **more):
    return {"displayName": "train", "jobSpec": job_spec(machine, **more)}


def pipeline(root="gs://example-bucket/runs"):
    return {"templateUri": "https://us-kfp.pkg.dev/example-ml/r/p/v1", "runtimeConfig": {"gcsOutputDirectory": root}}


def pool(**more):
    return {
        "vmSize": "Standard_NC4as_T4_v3",
        "deploymentConfiguration": {"virtualMachineConfiguration": VM},
        "scaleSettings": {"fixedScale": {"targetDedicatedNodes": 2}},
    } | more


def data_plane_pool(**more):
    machine = {"imageReference": VM["imageReference"], "nodeAgentSKUId": VM["nodeAgentSkuId"]}
    base = {"id": "gpu", "vmSize": "standard_nc4as_t4_v3", "virtualMachineConfiguration": machine}
    return base | {"targetDedicatedNodes": 2} | more


def arm_resource(name="account/gpu", version="2024-07-01", **more):
    kind = "Microsoft.Batch/batchAccounts/pools"
    return {"type": kind, "apiVersion": version, "name": name, "properties": pool(**more)}


def template(*resources):
    return {"contentVersion": "1.0.0.0", "resources": list(resources)}


def spec(machine="n1-highmem-8", **more):
    return merge({"pools": {"cpu": {"machineType": machine, "replicaCount": 2}}, "batch": ACCOUNT}, more)


def stack(**clusters):
    config = {"gcp:project": "example-ml", "gcp:region": "us-central1", "training:clusters": clusters}
    return {"config": config | {"azure-native:location": "eastus"}}


def urn(kind, name):
    return f"urn:pulumi:dev::training::{kind}::{name}"


def entry(kind, name, inputs, parent=None, **more):
    chain = f"{pulumi_types.CLUSTER}${kind}" if parent else kind
    owner = {"parent": urn(pulumi_types.CLUSTER, parent)} if parent else {}
    return {"urn": urn(chain, name), "type": kind, "inputs": wire.encode(inputs)} | owner | more


def engine_review(given, *deployed):
    """What the component decides about the cluster `research` of the stack `dev`."""
    options = Options(Settings(), date.fromisoformat(AS_OF), "training", "dev")
    return review_cluster("research", merge({"vertex": GOOGLE}, given), options, *deployed)


def deployed_entries(given, **more):
    """The state after deploying that cluster: its guard, its persistent resource and its pools."""
    result = engine_review(given)
    pools = [
        entry(pulumi_types.BATCH_POOL, f"research-{name}", body, "research", id=f"/pools/{body['poolName']}", **more)
        for name, body in result.rollout.pools.items()
    ]
    return [
        entry(pulumi_types.GUARD, "research", {"spec": result.spec}, "research", id="guard"),
        entry(pulumi_types.PERSISTENT_RESOURCE, "research", result.plan.vertex, "research", id=CLUSTER_NAME, **more),
        *pools,
    ]


def export(*entries):
    return {"version": 3, "deployment": {"resources": list(entries)}}


def step(operation, old=None, new=None):
    return {"op": operation, "urn": (new or old)["urn"], "oldState": old, "newState": new}


def preview(*steps, **more):
    return {"config": {"training:clusters": "{}"}, "steps": list(steps), "changeSummary": {}} | more

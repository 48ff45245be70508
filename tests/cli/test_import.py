"""`twinpool import`: the spec that it prints plans to the cluster that was described."""

import random

import pytest

from tests.cli.samples import CLUSTER_NAME, CREATED, entry, export, job, resource
from twinpool.catalog.hardware import default_catalog
from twinpool.kinds.persistent_resource import vertex_changes
from twinpool.model import pulumi_types
from twinpool.plan.cluster import plan_cluster
from twinpool.schema.reading import normalize, read
from twinpool.schema.spec import CLUSTER
from twinpool.schema.vertex import PERSISTENT_RESOURCE
from twinpool.text.documents import Document

CATALOG = default_catalog()


def random_pool(chance, machine, ray):
    machine_spec = {"machineType": machine.name}
    if machine.accelerators and (machine.accelerator_required or chance.random() < 0.5):
        kind = chance.choice(sorted(machine.accelerators))
        machine_spec |= {"acceleratorType": kind, "acceleratorCount": chance.choice(machine.accelerators[kind])}
        if sizes := sorted(CATALOG.accelerators[kind].partitions) * chance.randrange(2):
            machine_spec |= {"gpuPartitionSize": chance.choice(sizes), "acceleratorCount": 1}
    if machine.tpu_topologies:
        machine_spec["tpuTopology"] = chance.choice(machine.tpu_topologies)
    generated_id = "-".join(map(str, machine_spec.values())).lower().replace("_", "-")
    pool = {"machineSpec": machine_spec, "replicaCount": str(chance.randint(1, 4)), "usedReplicaCount": "1"}
    pool |= chance.choice([{}, {"id": generated_id}, {"id": f"{chance.choice(['head', 'z', 'a'])}{chance.random()}"}])
    if chance.random() < 0.4:
        low = chance.randint(0 if ray else 1, 1)
        pool["autoscalingSpec"] = {"minReplicaCount": str(low), "maxReplicaCount": "9"}
    disk = {"bootDiskType": chance.choice(["pd-ssd", "pd-standard", "hyperdisk-balanced"])}
    return pool | chance.choice([{}, {"diskSpec": disk | {"bootDiskSizeGb": chance.choice([100, 500])}}])


def random_description(chance):
    ray = chance.random() < 0.5
    machines = chance.sample(list(CATALOG.machines.values()), chance.randint(1, 4))
    pools = [random_pool(chance, machine, ray) for machine in machines]
    if ray:
        pools[0].setdefault("id", "first")
    head = chance.choice([{}, *({"headNodeResourcePoolId": pool["id"]} for pool in pools if "id" in pool)])
    optional = {
        "displayName": chance.choice(["yes", "null", "Träning: 1", "1e3", "0770"]),
        "labels": {"team": chance.choice(["vision", "true", "12", ""]), "goog-managed": "true"},
        "network": "projects/123456789012/global/networks/ml",
        "reservedIpRanges": ["one", "two"],
        "encryptionSpec": {"kmsKeyName": "projects/example-ml/locations/us-central1/keyRings/r/cryptoKeys/k"},
    }
    runtime = {"raySpec": {"imageUri": "example/ray:2", "rayMetricSpec": {}} | head} if ray else {}
    runtime |= chance.choice([{}, {"serviceAccountSpec": {"enableCustomServiceAccount": chance.random() < 0.5}}])
    stated = {key: value for key, value in optional.items() if chance.random() < 0.5}
    return {"name": CLUSTER_NAME, "resourcePools": pools, "resourceRuntimeSpec": runtime} | CREATED | stated


def imported(cli, *arguments):
    [(name, spec)] = Document("out.yaml", cli.run("import", *arguments).out).data.items()
    return name, spec


@pytest.mark.parametrize("seed", range(4))
def test_the_spec_plans_to_no_change(cli, seed):
    chance = random.Random(seed)
    for _ in range(50):
        description = random_description(chance)
        reading = read(CLUSTER, imported(cli, cli.write("described.yaml", description))[1])
        planned = normalize(PERSISTENT_RESOURCE, plan_cluster(reading.body, CATALOG).vertex)
        assert reading.findings == []
        assert vertex_changes(normalize(PERSISTENT_RESOURCE, description), planned, CATALOG) == [], description


def test_what_is_printed(cli):
    labels = {"team": "1e3", "goog-terraform-provisioned": "true"}
    result = cli.run("import", cli.write("described.json", resource(name=CLUSTER_NAME, labels=labels, **CREATED)))
    assert Document("out.yaml", result.out).data == {
        "train": {
            "labels": {"team": "1e3"},
            "pools": {"cpu": {"machineType": "n1-standard-8", "replicaCount": 2}},
            "vertex": {"importId": CLUSTER_NAME, "project": "123456789012", "location": "us-central1"},
            "batch": {"enabled": False},
        }
    }
    assert (result.status, "'1e3'" in result.out, "pulumi up" in result.err) == (0, True, True)


def test_from_pulumi_gcps_state(cli):
    inputs = {
        "name": "train",
        "resourcePools": [{"machineSpec": {"machineType": "n1-standard-8"}, "replicaCount": "2"}],
    }
    outputs = resource(effectiveLabels={"team": "vision", "goog-pulumi-provisioned": "true"})
    legacy = entry(pulumi_types.GCP_PERSISTENT_RESOURCE, "legacy", inputs, id=CLUSTER_NAME, outputs=outputs)
    name, spec = imported(cli, cli.write("export.json", export(legacy)))
    assert (name, list(spec["pools"]), spec["labels"]) == ("legacy", ["cpu"], {"team": "vision"})
    assert spec["vertex"]["importId"] == CLUSTER_NAME


def test_name_chooses_among_several(cli):
    file = cli.write("list.json", [resource(name=CLUSTER_NAME), resource("n1-standard-4", name=f"{CLUSTER_NAME}2")])
    assert "train or train2" in cli.run("import", file).err
    assert imported(cli, file, "--name", "train2")[1]["pools"]["cpu"]["machineType"] == "n1-standard-4"


NAMELESS_HEAD = {
    "name": CLUSTER_NAME,
    "resourcePools": [{"machineSpec": {"machineType": "n1-standard-8"}}],
    "resourceRuntimeSpec": {"raySpec": {}},
}


@pytest.mark.parametrize(
    "content", [NAMELESS_HEAD, job(), resource(), {"name": CLUSTER_NAME}, resource([], name=CLUSTER_NAME)]
)
def test_nothing_to_import(cli, content):
    result = cli.run("import", cli.write("a.json", content))
    assert (result.status, result.out) == (2, "")

"""The 23 PoolSpecification properties, from the spec, for one pool or for all, to the request that Azure gets."""

import pytest

from tests.support.specs import cluster, errors, planned, pool, review
from twinpool.model.values import dig, merge, reveal
from twinpool.plan.batch import VM

ACCOUNT_ID = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/ml/providers"
FORMULA = ("scaleSettings", "autoScale", "formula")
FIXED = ("scaleSettings", "fixedScale")
# Property -> the path of its input, and a value
PROPERTIES = {
    "ApplicationPackageReferences": (
        ("applicationPackages",),
        [{"id": f"{ACCOUNT_ID}/Microsoft.Batch/batchAccounts/training/applications/tools", "version": "1"}],
    ),
    "AutoScaleEnabled": (("scaleSettings", "autoScale"), {"formula": "$TargetDedicatedNodes = 0"}),
    "AutoScaleEvaluationInterval": (
        ("scaleSettings", "autoScale"),
        {"formula": "$TargetDedicatedNodes = 1", "evaluationInterval": "PT30M"},
    ),
    "AutoScaleFormula": (FORMULA, "$TargetDedicatedNodes = 2"),
    "DisplayName": (("displayName",), "Shared GPUs"),
    "InterComputeNodeCommunicationEnabled": (("interNodeCommunication",), "Enabled"),
    "Metadata": (("metadata",), [{"name": "owner", "value": "vision"}]),
    "MountConfiguration": (
        ("mountConfiguration",),
        [{"nfsMountConfiguration": {"source": "10.0.0.2:/data", "relativeMountPath": "data"}}],
    ),
    "NetworkConfiguration": (
        ("networkConfiguration", "subnetId"),
        f"{ACCOUNT_ID}/Microsoft.Network/virtualNetworks/ml/subnets/batch",
    ),
    "ResizeTimeout": ((*FIXED, "resizeTimeout"), "PT30M"),
    "ResourceTags": (("resourceTags",), {"cost_centre": "a1"}),
    "StartTask": (("startTask", "commandLine"), "/bin/true"),
    "TargetDedicatedComputeNodes": ((*FIXED, "targetDedicatedNodes"), 7),
    "TargetLowPriorityComputeNodes": ((*FIXED, "targetLowPriorityNodes"), 6),
    "TargetNodeCommunicationMode": (("targetNodeCommunicationMode",), "Simplified"),
    "TaskSchedulingPolicy": (("taskSchedulingPolicy", "nodeFillType"), "Pack"),
    "TaskSlotsPerNode": (("taskSlotsPerNode",), 4),
    "UpgradePolicy": (("upgradePolicy", "mode"), "manual"),
    "UserAccounts": (("userAccounts",), [{"name": "ops", "password": "hunter2", "elevationLevel": "Admin"}]),
    "VirtualMachineConfiguration": ((*VM, "dataDisks"), [{"lun": 0, "diskSizeGB": 512}]),
    "VirtualMachineSize": (("vmSize",), "STANDARD_E8DS_V5"),
}
RETIRED = {
    "CertificateReferences": (("certificates",), [{"id": "x"}], "Key Vault"),
    "TargetDedicated": ((*FIXED, "targetDedicated"), 2, "targetDedicatedNodes"),
    "Classic": (("targetNodeCommunicationMode",), "Classic", "Simplified"),
}


def nested(path, value):
    return {path[0]: nested(path[1:], value)} if path else value


def holds(actual, wanted):
    """Derived values and the service's defaults may stand beside what was set."""
    if isinstance(wanted, dict):
        return all(holds(dig(actual, key), item) for key, item in wanted.items() if key != "password")
    if isinstance(wanted, list):
        return len(actual) >= len(wanted) and all(map(holds, actual, wanted))
    return actual == wanted


def test_all_23_are_here():
    assert len(PROPERTIES) + len(RETIRED.keys() - {"Classic"}) == 23


@pytest.mark.parametrize("name", PROPERTIES)
def test_a_property_is_set_for_one_pool_or_for_all(name):
    path, value = PROPERTIES[name]
    two = cluster(pools={"other": {"machineType": "e2-standard-4"}})
    for spec, expected in (
        (merge(two, {"batch": nested(path, value)}), {"main", "other"}),
        (merge(two, {"pools": pool(batch=nested(path, value))}), {"main"}),
    ):
        pools = reveal(planned(spec).pools)
        assert {
            each for each, body in pools.items() if dig(body, *path) is not None and holds(dig(body, *path), value)
        } == expected


def test_each_property_reaches_the_service(stack):
    pools = {
        name.lower(): {"machineType": "n1-standard-8", "batch": nested(*setting)}
        for name, setting in PROPERTIES.items()
    }
    stack.configure(c=cluster(vertex={"enabled": False}) | {"pools": pools})
    stack.up()
    received = {name.split("-")[1]: body["properties"] for name, body in stack.cloud.pools().items()}
    for name, (path, value) in PROPERTIES.items():
        assert holds(dig(received[name.lower()], *path), value), name
    assert "hunter2" not in stack.export()
    stack.assert_settled("--refresh")


@pytest.mark.parametrize("name", RETIRED)
def test_a_retired_property_names_its_successor(name):
    path, value, successor = RETIRED[name]
    [finding] = errors(review(cluster(batch=nested(path, value))))
    assert finding.path[: len(path) + 1] == ("batch", *path) and successor in finding.text


def test_nothing_is_sent_by_default_that_the_next_api_drops():
    body = planned(cluster("a2-ultragpu-1g", pools=pool(gpuPartitionSize="1g.10gb"), labels={"a": "b"})).pools["main"]
    assert body.keys().isdisjoint(
        {"certificates", "targetNodeCommunicationMode", "resourceTags", "applicationLicenses"}
    )
    assert "dataDisks" not in dig(body, *VM)

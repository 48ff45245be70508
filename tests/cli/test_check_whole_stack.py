"""Stack config that the engine refuses although each cluster passes by itself."""

import pytest

from tests.cli.samples import CLUSTER_NAME, job_spec, spec, stack

DEV = "Pulumi.dev.yaml"
CPU = {"machineType": "n1-highmem-8"}
GOOGLE_ONLY, AZURE_ONLY = {"batch": {"enabled": False}}, {"vertex": {"enabled": False}}
NO_ACCOUNT = {"pools": {"cpu": CPU}}
SAME_PLACE = {"project": "123456789012", "persistentResourceId": "train"}


def with_pool(name, **more):
    return spec(**more) | {"pools": {name: CPU}}


def with_workload(name, submit=True):
    return spec(workloads={name: job_spec() | {"submit": submit}})


def with_id(**more):
    return spec(vertex={"persistentResourceId": "train"} | more)


def importing(name=CLUSTER_NAME, **more):
    return spec(vertex={"importId": name} | more)


def named_pool(name="fixed", **more):
    return spec(pools={"cpu": {"batch": {"poolName": name} | more}})


def two_named_pools():
    return spec(pools=dict.fromkeys(("cpu", "more"), CPU | {"batch": {"poolName": "fixed"}}))


@pytest.mark.parametrize(
    ("clusters", "place"),
    [
        ({"ml": with_pool("gpu-a"), "ml-gpu": with_pool("a")}, "ml-gpu.pools.a"),
        ({"ml": with_workload("gpu-a"), "ml-gpu": with_workload("a")}, "ml-gpu.workloads.a"),
        ({"a": with_id(), "b": with_id(location="us-central1")}, "b.vertex.persistentResourceId"),
        ({"a": importing(), "b": importing()}, "b.vertex.importId"),
        ({"a": spec(vertex=SAME_PLACE), "b": importing()}, "b.vertex.importId"),
        ({"a": named_pool(), "b": named_pool("FIXED")}, "b.pools.cpu.batch.poolName"),
        ({"a": two_named_pools()}, "a.pools.more.batch.poolName"),
        ({"a": importing("shared")}, "a.vertex.importId"),
        ({"a": importing(CLUSTER_NAME.replace("persistentResources", "customJobs"))}, "a.vertex.importId"),
        ({"": spec()}, ""),
    ],
)
def test_a_name_that_is_unusable_or_taken_is_refused(cli, clusters, place):
    result = cli.check(cli.write(DEV, stack(**clusters)))
    (error,) = result.errors
    assert (result.status, error["rule"]) == (1, "cluster-spec")
    assert error["resource"] == place.partition(".")[0]
    assert error["path"].endswith(place.partition(".")[2])


@pytest.mark.parametrize(
    "clusters",
    [
        {"ml": with_pool("gpu-a", **GOOGLE_ONLY), "ml-gpu": with_pool("a")},
        {"ml": with_workload("gpu-a", submit=False), "ml-gpu": with_workload("a")},
        {"ml": with_pool("gpu-a"), "ml-gpu": with_workload("a")},
        {"a": with_id(), "b": with_id(location="europe-west4")},
        {"a": with_id(), "b": with_id(project="another-project")},
        {"a": with_id(), "b": with_id(enabled=False)},
        {"a": importing(**SAME_PLACE)},
        {"a": named_pool(), "b": named_pool(accountName="another")},
        {"a": named_pool({"secure": "v1:a"}), "b": named_pool({"secure": "v1:b"})},
    ],
)
def test_names_that_do_not_meet_pass(cli, clusters):
    assert cli.check(cli.write(DEV, stack(**clusters))).errors == []


@pytest.mark.parametrize(
    ("cluster", "config", "lacking"),
    [
        (NO_ACCOUNT, {}, ["azure-native:location"]),
        (NO_ACCOUNT, {"azure-native:location": "eastus"}, []),
        (NO_ACCOUNT | GOOGLE_ONLY, {}, []),
        (spec(), {}, []),
        (spec(), {"training:foundation": {}}, ["gcp:region", "azure-native:location"]),
        (spec(), {"training:foundation": GOOGLE_ONLY, "gcp:zone": "us-central1-a"}, ["gcp:region"]),
        (spec(), {"training:foundation": GOOGLE_ONLY, "gcp:region": "us-central1"}, []),
        (spec(), {"training:foundation": GOOGLE_ONLY | {"vertex": {"location": "us-central1"}}}, []),
        (NO_ACCOUNT, {"training:foundation": AZURE_ONLY | {"batch": {"location": "eastus"}}}, []),
    ],
)
def test_a_foundation_needs_its_locations(project, cluster, config, lacking):
    errors = project.check(project.write(DEV, {"config": {"training:clusters": {"a": cluster}} | config})).errors
    assert sorted(error["fix"].split()[1] for error in errors) == sorted(lacking)


def test_a_location_may_come_from_elsewhere(cli):
    own = {"config": {"training:clusters": {"a": NO_ACCOUNT}}}
    assert cli.check(cli.write(DEV, own)).status == 0  # its project is not at hand
    cli.write("Pulumi.yaml", {"name": "training"})
    assert cli.check(DEV).status == 1
    assert cli.check(cli.write("Pulumi.esc.yaml", own | {"environment": ["azure"]})).status == 0
    cli.write("Pulumi.yaml", {"name": "training", "config": {"azure-native:location": {"value": "eastus"}}})
    assert cli.check(DEV).status == 0

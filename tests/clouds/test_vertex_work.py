"""What counts as work on a Vertex AI cluster."""

import pytest

from twinpool_clouds.errors import Failure
from twinpool_clouds.vertex import clusters
from twinpool_clouds.vertex.api import Api
from twinpool_clouds.vertex.work import work_on

PARENT = "projects/sandbox-project/locations/us-central1"
PATH = f"{PARENT}/persistentResources/vision"
MACHINE = {"machineSpec": {"machineType": "n1-standard-4"}}
BODY = {"resourcePools": [{"id": "main", "replicaCount": 4, **MACHINE}]}
KINDS = {
    "add_job_on": "customJobs",
    "add_tuning_job": "hyperparameterTuningJobs",
    "add_training_pipeline": "trainingPipelines",
}


@pytest.fixture
def api(cloud):
    cloud.add_cluster("vision", BODY)
    return Api({})


@pytest.fixture
def work(api, wait):
    return lambda path=PATH, **options: work_on(api, wait, path, api.get(wait, path), **options)


def start_pipeline(api, wait, name, inputs):
    spec = {"root": {"dag": {"tasks": {"train": {"inputs": {"parameters": inputs}}}}}}
    body = {"displayName": name, "pipelineSpec": spec, "runtimeConfig": {"gcsOutputDirectory": "gs://out"}}
    return api.request(wait, "POST", f"{PARENT}/pipelineJobs", body, query={"pipelineJobId": name})


@pytest.mark.parametrize(("control", "collection"), KINDS.items())
def test_a_run_of_any_kind_is_work_until_it_ends(cloud, api, wait, work, control, collection):
    cloud.add_cluster("other", BODY)
    getattr(cloud, control)("other")
    run = getattr(cloud, control)("vision")
    cloud.inject("page_size", size=1, path=collection)
    assert work() == [f"someone-elses ({collection}/{run})"]
    assert work(without=[run]) == []
    with pytest.raises(Failure, match=run):
        clusters.remove(api, wait, PATH, cancel_jobs=False)
    stale = api.get(wait, PATH)
    cloud.finish_job(run)
    assert work_on(api, wait, PATH, stale) == []
    assert work(ever=True) == [f"someone-elses ({collection}/{run})"]


def test_a_training_pipeline_may_spell_its_inputs_in_camel_case(cloud, api, wait, work):
    cloud.finish_job(first := cloud.add_training_pipeline("vision"))
    model = cloud.training_pipelines()[first]
    inputs = {"persistentResourceId": "vision", "workerPoolSpecs": model["trainingTaskInputs"]["worker_pool_specs"]}
    body = {"displayName": "camel", "trainingTaskDefinition": model["trainingTaskDefinition"]}
    api.request(wait, "POST", f"{PARENT}/trainingPipelines", body | {"trainingTaskInputs": inputs})
    assert [each.split()[0] for each in work()] == ["camel"]


def test_a_pipeline_counts_if_one_of_its_tasks_names_the_cluster(api, wait, work):
    value = {"runtimeValue": {"constant": "vision"}}
    start_pipeline(api, wait, "here", {"persistent_resource_id": value})
    start_pipeline(api, wait, "away", {"team": value})
    assert work() == ["here (pipelineJobs/here)"]


def test_a_pipeline_and_its_tasks_job_count_or_are_left_out_together(cloud, api, wait, work):
    labels = start_pipeline(api, wait, "flow", {})["labels"]
    spec = {"persistentResourceId": "vision", "workerPoolSpecs": [MACHINE | {"replicaCount": 2}]}
    task = cloud.add_job({"displayName": "step", "labels": labels, "jobSpec": spec})
    assert work() == [f"step (customJobs/{task})", "flow (pipelineJobs/flow)"]
    assert work(without=["flow"]) == []


def test_a_cancelling_job_explains_its_own_replicas_and_no_others(cloud, api, wait, work):
    run = cloud.add_job_on("vision")
    api.request(wait, "POST", f"{PARENT}/customJobs/{run}:cancel", {})
    assert work() == []
    run = cloud.add_job_on("vision")
    cloud.settle()
    cloud.use_replicas("vision", "main", 2)
    assert work(without=[run]) == ["2 used replicas that no job accounts for"]


@pytest.mark.parametrize("collection", [*KINDS.values(), "pipelineJobs"])
def test_a_list_that_cannot_be_read_is_not_an_empty_one(cloud, work, collection):
    cloud.inject("drop", path=collection)
    assert work() == []
    cloud.inject("status", code=403, path=collection)
    with pytest.raises(Failure, match="Permission"):
        work()

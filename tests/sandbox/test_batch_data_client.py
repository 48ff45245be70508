"""Batch's data plane, as Microsoft's own client sees it."""

import pytest
from azure.batch import BatchClient, models
from azure.core.credentials import AzureNamedKeyCredential
from azure.core.exceptions import HttpResponseError, ResourceNotFoundError

from twinpool_sandbox.session import Sandbox

GROUP = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/ml"
ACCOUNT = f"{GROUP}/providers/Microsoft.Batch/batchAccounts/training"
VERSION = {"api-version": "2024-07-01"}
FAST = {"polling_interval": 0}


@pytest.fixture
def cloud(served, polls_only):
    served.cloud.add_pool("old", nodes=2)
    return served.cloud


@pytest.fixture
def client(served, cloud, http):
    host = http("GET", ACCOUNT, params=VERSION).json()["properties"]["accountEndpoint"]
    key = AzureNamedKeyCredential("training", "ZHVtbXk=")
    with BatchClient(f"{served.url}/batch/{host}", key, use_env_settings=False, retry_total=0) as client:
        yield client


@pytest.fixture
def rescale(http):
    def send(scale):
        reply = http("PATCH", f"{ACCOUNT}/pools/old", {"properties": {"scaleSettings": scale}}, params=VERSION)
        assert reply.status_code == 200, reply.text

    return send


def add_job(client, name="train", pool="old", tasks="a", **fields):
    client.create_job(models.BatchJobCreateOptions(id=name, pool_info=models.BatchPoolInfo(pool_id=pool)))
    for task in tasks:
        client.create_task(name, models.BatchTaskCreateOptions(id=task, command_line="true", **fields))


def states(client):
    return [task.state for task in client.list_tasks("train")]


def losses(cloud):
    return [(entry["kind"], entry["name"], entry["work"]) for entry in cloud.ledger()]


def refusal(call, *arguments, **options):
    with pytest.raises(HttpResponseError) as caught:
        call(*arguments, **options)
    return caught.value.status_code, caught.value.model.code


def disable(client, option):
    return client.begin_disable_job("train", models.BatchJobDisableOptions(disable_tasks=option), **FAST)


def test_tasks_fill_the_nodes_and_run_until_a_control_ends_them(cloud, client):
    add_job(client, tasks="abc")
    assert states(client) == ["running", "running", "active"]
    assert [(node.state, node.running_tasks_count) for node in client.list_nodes("old")] == [("running", 1)] * 2
    assert [task.id for task in client.list_tasks("train", filter="state ne 'running'")] == ["c"]
    client.terminate_task("train", "a")
    assert client.get_task("train", "C").node_info.pool_id == "old"
    assert refusal(client.terminate_task, "train", "a") == (409, "TaskCompleted")
    cloud.finish_tasks("train")
    counts = client.get_job_task_counts("train").task_counts
    assert (counts.running, counts.completed, counts.succeeded, counts.failed) == (0, 3, 2, 1)
    assert [each.dedicated.idle for each in client.list_pool_node_counts()] == [2]
    assert losses(cloud) == [("tasks", "train", ["train/a"])]


def test_jobs_are_filtered_selected_and_paged(cloud, client):
    for name, pool in ("a", "old"), ("b", "missing"), ("c", "old"), ("d", "old"):
        add_job(client, name, pool)
    client.begin_terminate_job("c", **FAST).result()
    cloud.inject("page_size", size=1)
    condition = "executionInfo/poolId eq 'old' and (state eq 'active' or state eq 'disabled')"
    listed = client.list_jobs(filter=condition, select=["id", "state"])
    assert [job.as_dict() for job in listed] == [{"id": name, "state": "active"} for name in "ad"]
    for options in {"filter": "poolInfo/poolId eq 'old'"}, {"filter": "state eq active"}, {"select": ["name"]}:
        assert refusal(list, client.list_jobs(**options)) == (400, "InvalidQueryParameterValue")


def test_a_job_moves_only_once_it_is_disabled(cloud, client, http):
    cloud.add_pool("new")
    add_job(client, tasks="abc")
    move = models.BatchJobUpdateOptions(pool_info=models.BatchPoolInfo(pool_id="new"))
    assert refusal(client.update_job, "train", move)[0] == 409
    # The client's own call would poll in a thread until the tasks end.
    url = "/batch/training.eastus.batch.azure.com/jobs/train/disable?api-version=2025-06-01"
    assert http("POST", url, {"disableTasks": "wait"}).status_code == 202
    cloud.settle()
    assert client.get_job("train").state == "disabling"
    assert refusal(client.update_job, "train", move)[0] == 409
    assert not cloud.ledger()
    disable(client, "requeue").result()
    client.update_job("train", move)
    client.begin_enable_job("train", **FAST).result()
    assert client.get_job("train").execution_info.pool_id == "new"
    assert states(client) == ["running", "active", "active"]
    assert losses(cloud) == [("tasks", "train", ["train/a", "train/b"])]


def test_ending_a_job_ends_its_running_tasks_and_strands_the_rest(cloud, client):
    add_job(client, tasks="abc")
    client.begin_terminate_job("train", **FAST).result()
    assert states(client) == ["completed", "completed", "active"]
    task = models.BatchTaskCreateOptions(id="d", command_line="true")
    assert refusal(client.create_task, "train", task) == (409, "JobCompleted")
    client.begin_delete_job("train", **FAST).result()
    with pytest.raises(ResourceNotFoundError):
        client.get_job("train")
    assert losses(cloud) == [("tasks", "train", ["train/a", "train/b", "train/c"])]


def test_a_job_can_end_with_its_tasks(cloud, client):
    add_job(client)
    client.update_job("train", models.BatchJobUpdateOptions(all_tasks_complete_mode="terminatejob"))
    assert (
        refusal(client.update_job, "train", models.BatchJobUpdateOptions(all_tasks_complete_mode="noaction"))[0] == 400
    )
    cloud.finish_tasks()
    assert client.get_job("train").state == "completed"


@pytest.mark.parametrize(
    "scale",
    [
        {"fixedScale": {"targetDedicatedNodes": 1, "nodeDeallocationOption": "TaskCompletion"}},
        {"autoScale": {"formula": "$TargetDedicatedNodes = 1; $NodeDeallocationOption = taskcompletion;"}},
    ],
)
def test_a_shrink_can_wait_for_tasks(cloud, client, rescale, scale):
    add_job(client, tasks="ab")
    rescale(scale)
    cloud.settle()
    pool = client.get_pool("old")
    assert (pool.allocation_state, pool.current_dedicated_nodes, pool.target_dedicated_nodes) == ("resizing", 2, 1)
    assert states(client) == ["running", "running"]
    cloud.finish_tasks()
    pool = client.get_pool("old")
    assert (pool.allocation_state, pool.current_dedicated_nodes, cloud.ledger()) == ("steady", 1, [])


@pytest.mark.parametrize(("option", "state"), [(None, "active"), ("Terminate", "completed")])
def test_any_other_shrink_stops_tasks(cloud, client, rescale, option, state):
    add_job(client)
    rescale({"fixedScale": {"targetDedicatedNodes": 0, "nodeDeallocationOption": option}})
    cloud.settle()
    assert (states(client), list(client.list_nodes("old"))) == ([state], [])
    assert losses(cloud) == [("tasks", "train", ["train/a"])]


def test_deleting_a_pool_requeues_tasks_in_jobs_that_still_name_it(cloud, client, http):
    add_job(client, tasks="abc")
    created = cloud.pools()["old"]["properties"]["creationTime"]
    for _ in range(2):
        http("DELETE", f"{ACCOUNT}/pools/old", params=VERSION)
    cloud.settle()
    assert states(client) == ["active"] * 3
    assert client.get_task("train", "a").execution_info.requeue_count == 1
    assert client.get_job("train").pool_info.pool_id == "old"
    work = ["train/a", "train/b", "train/c"]
    assert losses(cloud) == [("pool", "old", work), ("tasks", "train", work[:2])]
    assert (cloud.ledger()[0]["id"], cloud.ledger()[0]["created"]) == (f"{ACCOUNT}/pools/old", created)


@pytest.mark.parametrize("path", [ACCOUNT, GROUP])
def test_the_ledger_lists_what_goes_with_an_account(cloud, http, path):
    for name in ("empty", "awaited"):
        cloud.add_pool(name, nodes=0)
    job = cloud.add_task("awaited")
    work = [f"{job}/{task}" for task in cloud.batch_jobs()[job]["tasks"]]
    http("DELETE", path, params=VERSION)
    expected = [("account", "training", work), ("pool", "awaited", work), ("pool", "old", []), ("tasks", job, work)]
    assert losses(cloud) == expected
    assert not cloud.pools() and not cloud.batch_jobs()


@pytest.mark.parametrize("state", ["unusable", "starttaskfailed"])
def test_broken_nodes_count_in_arm_but_run_nothing(cloud, client, rescale, state):
    cloud.inject("unusable_nodes", state=state)
    rescale({"fixedScale": {"targetDedicatedNodes": 3}})
    cloud.settle()
    add_job(client, tasks="abc")
    assert cloud.pools()["old"]["properties"]["currentDedicatedNodes"] == 3
    assert [node.state for node in client.list_nodes("old")] == ["running", "running", state]
    assert states(client) == ["running", "running", "active"]


def test_a_multi_instance_task_needs_nodes_that_can_talk(cloud, client):
    settings = models.MultiInstanceSettings(number_of_instances=2, coordination_command_line="true")
    add_job(client, multi_instance_settings=settings)
    assert states(client) == ["active"]
    cloud.edit_pool("old", lambda body: body["properties"].update(interNodeCommunication="Enabled"))
    assert [(node.state, node.running_tasks_count) for node in client.list_nodes("old")] == [
        ("running", 1),
        ("running", 0),
    ]


def test_refusals_have_the_data_planes_format(cloud, client, http):
    add_job(client)
    assert refusal(add_job, client, "TRAIN") == (409, "JobExists")
    assert refusal(add_job, client, "a b") == (400, "InvalidPropertyValue")
    cloud.inject("status", code=503, path="^/batch/")
    assert refusal(client.get_job, "train") == (503, "ServerBusy")
    error = http("GET", "/batch/training.eastus.batch.azure.com/jobs", params=VERSION).json()
    assert (error["code"], error["message"]["lang"]) == ("InvalidQueryParameterValue", "en-US")
    assert error["values"][0] == {"key": "QueryParameterName", "value": "api-version"}
    assert http("GET", "/batch/nobody.example/jobs?api-version=2025-06-01").status_code == 404


def test_an_implied_account_outlasts_its_pools_and_has_its_own_endpoint(cloud, http):
    cloud.add_pool("far", group="other")
    cloud.remove_pool("old")
    replies = [http("GET", path, params=VERSION) for path in (ACCOUNT, ACCOUNT.replace("/ml/", "/other/"))]
    assert len({reply.json()["properties"]["accountEndpoint"] for reply in replies}) == 2
    assert http("GET", f"{ACCOUNT}/pools", params=VERSION).json() == {"value": []}
    assert http("GET", f"{ACCOUNT}2", params=VERSION).status_code == 404
    assert cloud.accounts() == {}


def test_controls_work_over_http_and_leave_the_ledger_empty(cloud, http):
    assert http("POST", "/sandbox/add_pool", {"name": "mine", "nodes": 1}).json() == {}
    job = http("POST", "/sandbox/add_task", {"pool_name": "mine"}).json()["id"]
    http("POST", "/sandbox/remove_pool", {"name": "mine"})
    state = http("GET", "/sandbox/state").json()
    [task] = state["batch_jobs"][job]["tasks"].values()
    assert (task["state"], task["executionInfo"]["requeueCount"], state["ledger"]) == ("active", 1, [])
    assert http("POST", "/sandbox/add_task", {"pool": "old"}).status_code == 400
    assert http("POST", "/sandbox/add_task", {"pool_name": "mine"}).status_code == 404


def test_a_state_file_from_before_nodes_and_implied_accounts_still_works(served, cloud):
    with cloud.store.transaction():
        [(name, record)] = cloud.store.scan("pools")
        cloud.store.put("pools", name, {key: record[key] for key in ("body", "secrets", "polls")})
        cloud.store.delete("impliedAccounts", ACCOUNT.lower())
        cloud.store.delete("sandbox", "settings")
    with Sandbox(served.directory, {}) as reopened:
        job = reopened.cloud.add_task("old")
        assert [task["state"] for task in reopened.cloud.batch_jobs()[job]["tasks"].values()] == ["running"]
        with reopened.cloud.store.transaction():
            assert reopened.cloud.batch.accounts.at_endpoint("training.eastus.batch.azure.com") == ACCOUNT

"""twinpool's Batch client against the sandbox."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from twinpool_clouds.batch.client import BatchClient
from twinpool_clouds.batch.data_plane import DataPlane
from twinpool_clouds.batch.jobs import MARK
from twinpool_clouds.batch.pools import read_pool, readiness_of
from twinpool_clouds.errors import Failure, Interrupted, Unreachable
from twinpool_clouds.waiting import Wait

GROUP = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/ml"
ACCOUNT = f"{GROUP}/providers/Microsoft.Batch/batchAccounts/training"
JOBS = "/batch/training.eastus.batch.azure.com/jobs"
OWNERS = [{"name": "team", "value": "vision"}]


def send(method, path, body=None):
    version = "2026-10-01" if path.startswith("/batch/") else "2024-07-01"
    with requests.Session() as session:
        session.trust_env = False
        url = f"{os.environ['TWINPOOL_ARM_ENDPOINT']}{path}?api-version={version}"
        session.request(method, url, json=body, timeout=10).raise_for_status()


def rescale(name, nodes):
    scale = {"fixedScale": {"targetDedicatedNodes": nodes}}
    send("PATCH", f"{ACCOUNT}/pools/{name}", {"properties": {"scaleSettings": scale}})


def add_job(name="nightly", pool="old"):
    send("POST", JOBS, {"id": name, "poolInfo": {"poolId": pool}, "metadata": OWNERS})


def standing(cloud, name="nightly"):
    job = cloud.batch_jobs()[name]
    return job["state"], job["poolInfo"]["poolId"], job["metadata"]


@pytest.fixture
def client(cloud):
    return BatchClient({})


@pytest.fixture
def old(cloud, client, wait):
    cloud.add_pool("old", nodes=2)
    return client.pool(wait, f"{ACCOUNT}/pools/old")


@pytest.fixture
def new(cloud, client, wait):
    cloud.add_pool("new", nodes=0)
    return client.pool(wait, f"{ACCOUNT}/pools/new")


def test_a_pool_reads_as_the_service_spells_it(cloud, client, wait, old):
    cloud.edit_pool("old", lambda body: body["properties"].update(metadata=OWNERS))
    pool = client.pool(wait, old.id.upper())
    assert pool.created == cloud.pools()["old"]["properties"]["creationTime"]
    assert (pool.name, pool.metadata, pool.nodes, pool.target) == ("old", {"team": "vision"}, 2, 2)
    assert (pool.has_capacity, pool.steady, pool.autoscaled, pool.deleting) == (True, True, False, False)
    assert pool.body["scaleSettings"]["fixedScale"]["targetDedicatedNodes"] == 2
    assert not {"creationTime", "allocationState", "currentDedicatedNodes"} & pool.body.keys()
    assert client.pool(wait, f"{ACCOUNT}/pools/other") is None


def test_pools_come_from_every_page_through_faults(cloud, client, wait, old, new):
    cloud.inject("page_size", size=1)
    cloud.inject("status", code=503, skip=1, times=2)
    cloud.inject("drop", skip=1)
    pools = client.pools(wait, ACCOUNT)
    assert [(pool.name, pool.has_capacity) for pool in pools] == [("new", False), ("old", True)]
    assert cloud.pending_faults() == []


def test_only_the_services_own_word_means_that_there_are_no_pools(cloud, client, wait, old):
    for code in ("ResourceGroupNotFound", "ParentResourceNotFound"):
        cloud.inject("status", code=404, status=code)
        assert client.pools(wait, ACCOUNT) == []
    cloud.inject("status", code=404, status="SubscriptionNotFound")
    with pytest.raises(Failure, match="404 SubscriptionNotFound"):
        client.pools(wait, ACCOUNT)
    cloud.inject("drop", times=-1)
    with pytest.raises(Unreachable, match="listing the pools of account training"):
        client.pools(wait, ACCOUNT)
    with pytest.raises(Failure, match="not the ID of a Batch account"):
        client.pools(wait, old.id)


@pytest.mark.parametrize("code", [401, 403])
@pytest.mark.parametrize("path", ["batchAccounts/training$", "/jobs$", "/tasks$", "/nodes$"])
def test_a_refusal_names_the_role(cloud, client, wait, old, path, code):
    add_job()
    cloud.inject("status", code=code, path=path, message="Not for you.")
    with pytest.raises(Failure, match=rf"(?s){code} \w+ while .*: Not for you\..*Azure Batch Data Contributor"):
        client.work(wait, old)


def test_ctrl_c_ends_the_pause_between_retries(cloud, client, old):
    cancelled = threading.Event()
    cancelled.set()
    cloud.inject("status", code=429, retry_after=600)
    with pytest.raises(Interrupted):
        client.pool(Wait(cancelled, print), old.id)


def test_work_is_the_unfinished_tasks_of_the_pools_jobs(cloud, client, wait, old, new):
    add_job(pool="OLD")
    assert client.work(wait, old) == []
    for _ in range(3):
        cloud.add_task("old", "nightly")
    cloud.add_task("new", "other")
    for path in ("/jobs$", "/tasks$"):
        cloud.inject("page_size", size=1, path=path)
    assert client.work(wait, old) == ["job nightly (2 running, 1 waiting)"]
    assert client.work(wait, new) == ["job other (1 waiting)"]
    cloud.finish_tasks()
    assert client.work(wait, old) == []


def test_a_busy_node_is_work_even_if_no_job_shows_it(cloud, client, wait, old):
    cloud.add_task("old", "nightly")
    cloud.inject("status", code=404, status="JobNotFound", path="/tasks$")
    assert client.work(wait, old) == ["1 node with running tasks"]


def test_one_client_serves_many_threads(cloud, wait, old):
    cloud.add_task("old", "nightly")
    client = BatchClient({})
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda _: client.work(wait, old), range(8))) == [["job nightly (1 running)"]] * 8


@pytest.mark.parametrize(
    ("fault", "options", "expected"),
    [
        ("slow_resize", {}, (False, True, "resizing")),
        ("resize_error", {"status": "AccountCoreQuotaReached"}, (False, False, "AccountCoreQuotaReached")),
        ("unusable_nodes", {}, (False, False, "unusable: MountConfigurationError")),
        ("unusable_nodes", {"state": "starttaskfailed"}, (False, False, "start task failed with exit code 1")),
    ],
)
def test_a_pool_without_a_usable_node_says_why(cloud, client, wait, new, fault, options, expected):
    cloud.inject(fault, **options)
    rescale("new", 2)
    assert client.await_steady(wait, new.id).steady == (fault != "slow_resize")
    ready, pending, reason = client.readiness(wait, new)
    assert (ready, pending) == expected[:2]
    assert expected[2] in reason


def test_a_pool_is_ready_with_a_usable_node_or_if_it_is_to_have_none(cloud, client, wait, old, new):
    assert client.readiness(wait, old) == client.readiness(wait, new) == (True, False, "")
    assert readiness_of(old, [{"state": "unusable"}, {"state": "waitingforstarttask"}]).pending
    cloud.remove_pool("new")
    assert client.readiness(wait, new) == (False, False, "it does not exist")
    assert client.await_steady(wait, new.id) is None


@pytest.mark.parametrize("error", [None, {"code": "InsufficientSampleData", "message": "Too few."}])
def test_an_autoscaled_pool_at_zero_is_ready_unless_its_formula_fails(client, wait, monkeypatch, error):
    properties = {"scaleSettings": {"autoScale": {}}, "allocationState": "Steady", "autoScaleRun": {"error": error}}
    pool = read_pool({"id": f"{ACCOUNT}/pools/auto", "name": "auto", "properties": properties})
    monkeypatch.setattr(client, "pool", lambda *_: pool)
    assert pool.has_capacity
    assert client.readiness(wait, pool) == (not error, False, "InsufficientSampleData: Too few." if error else "")


def test_jobs_move_unless_a_task_runs_and_a_disabled_one_stays_so(cloud, client, wait, warned, old, new):
    for name in ("busy", "nightly", "paused"):
        add_job(name)
    for name in ("busy", "busy", "nightly"):
        cloud.add_task("old", name)
    send("POST", f"{JOBS}/paused/disable", {"disableTasks": "wait"})
    client.move_jobs(wait, old, new)
    assert standing(cloud, "busy") == ("active", "old", OWNERS)
    assert standing(cloud) == ("active", "new", OWNERS)
    assert standing(cloud, "paused") == ("disabled", "new", OWNERS)
    assert client.work(wait, new) == ["job nightly (1 waiting)"]
    assert (cloud.ledger(), warned) == ([], [])


def test_no_job_moves_to_another_account(cloud, client, wait, old):
    add_job()
    cloud.add_pool("far", account="elsewhere")
    client.move_jobs(wait, old, client.pool(wait, f"{ACCOUNT.replace('training', 'elsewhere')}/pools/far"))
    assert standing(cloud) == ("active", "old", OWNERS)


WRITES = [("PATCH", 0), ("POST", 0), ("PATCH", 1), ("POST", 1), ("PATCH", 2)]  # mark, disable, repoint, enable, unmark


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize(("method", "skip"), WRITES)
def test_a_move_rides_out_a_lost_reply_at_any_step(cloud, client, wait, warned, old, new, method, skip, after):
    add_job()
    cloud.inject("drop", method=method, skip=skip, after=after)
    client.move_jobs(wait, old, new)
    assert (standing(cloud), warned, cloud.pending_faults()) == (("active", "new", OWNERS), [], [])


@pytest.mark.parametrize(("method", "skip"), WRITES)
def test_a_move_that_stopped_at_any_step_is_finished_by_the_next(cloud, client, wait, old, new, method, skip):
    add_job()
    cloud.inject("status", code=403, method=method, skip=skip)
    with pytest.raises(Failure, match="403"):
        client.move_jobs(wait, old, new)
    client.move_jobs(wait, old, new)
    assert standing(cloud) == ("active", "new", OWNERS)


def test_a_task_that_starts_during_a_move_runs_to_its_end(cloud, client, wait, warned, old, new, monkeypatch):
    add_job()
    act = DataPlane.act
    with monkeypatch.context() as patch:
        patch.setattr(DataPlane, "act", lambda *call: (cloud.add_task("old", "nightly"), act(*call)))
        client.move_jobs(wait, old, new)
    assert standing(cloud) == ("disabling", "old", [*OWNERS, {"name": MARK, "value": "new"}])
    assert ["Job nightly has not finished moving" in each for each in warned] == [True]
    cloud.finish_tasks()
    client.move_jobs(wait, old, new)
    assert (standing(cloud), cloud.ledger()) == (("active", "new", OWNERS), [])


@pytest.mark.parametrize("after", [False, True])
def test_only_the_pools_own_jobs_are_ended(cloud, client, wait, old, new, after):
    for _ in range(3):
        cloud.add_task("old", "nightly")
    cloud.add_task("new", "other")
    cloud.inject("drop", method="POST", after=after)
    client.end_jobs(wait, old)
    assert client.work(wait, old) == []
    cloud.settle()
    assert {name: job["state"] for name, job in cloud.batch_jobs().items()} == {
        "nightly": "completed",
        "other": "active",
    }


@pytest.mark.parametrize(
    "fault",
    [
        {"kind": "drop"},
        {"kind": "drop", "after": True},
        {"kind": "drop", "after": True, "times": -1},
        {"kind": "status", "code": 409, "status": "PoolBeingDeleted", "after": True},
    ],
)
def test_a_delete_returns_once_the_pool_is_gone(cloud, client, wait, old, fault):
    cloud.inject(method="DELETE", **fault)
    client.delete(wait, old)
    assert cloud.pools() == {}
    client.delete(wait, old)
    assert [entry["name"] for entry in cloud.ledger()] == ["old"]


@pytest.mark.parametrize("code", [403, 409, 500])
def test_a_refused_delete_fails(cloud, client, wait, old, code):
    cloud.inject("status", code=code, method="DELETE", times=-1)
    with pytest.raises(Failure, match=f"{code} .* while deleting pool old"):
        client.delete(wait, old)


def test_a_delete_spares_a_later_pool_of_the_same_name(cloud, client, wait, old):
    client.delete(wait, old._replace(created="2020-01-01T00:00:00Z"))
    assert cloud.ledger() == []


def test_an_sdk_is_loaded_only_when_needed_and_the_sandbox_takes_no_credential_or_proxy(cloud, old):
    program = f"""
import sys, threading
from twinpool_clouds.batch.client import BatchClient
from twinpool_clouds.waiting import Wait
def loaded():
    print([name for name in ("azure.mgmt.batch", "azure.batch", "azure.identity") if name in sys.modules])
client, wait = BatchClient({{}}), Wait(threading.Event(), print)
loaded()
pool = client.pool(wait, {old.id!r})
loaded()
client.work(wait, pool)
loaded()
"""
    proxy = f"unsupported://{os.environ['TWINPOOL_ARM_ENDPOINT'].partition('//')[2]}"
    env = os.environ | {"http_proxy": proxy, "no_proxy": "", "NO_PROXY": ""}
    done = subprocess.run([sys.executable, "-c", program], env=env, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["[]", "['azure.mgmt.batch']", "['azure.mgmt.batch', 'azure.batch']"], done


@pytest.mark.parametrize("url", ["https://example.invalid", "127.0.0.1:80", "http://["])
def test_the_endpoint_must_be_loopback(monkeypatch, url):
    monkeypatch.setenv("TWINPOOL_ARM_ENDPOINT", url)
    with pytest.raises(Failure, match="must be a loopback address"):
        BatchClient({})

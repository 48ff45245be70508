"""After each fault a plain `pulumi up` converges: no duplicate job, no untracked cluster and no lost one."""

import json
import os
import random
import re
import signal

import psutil
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.specs import NO_BATCH, cluster, pool, workload
from tests.support.stack import PACK, token_in, wait_until
from twinpool.model import pulumi_types
from twinpool.model.values import merge

BIGGER, BIGGEST = "n1-standard-16", "n1-standard-32"
CREATE = {"method": "POST", "path": "persistentResources$"}
SUBMIT = {"method": "POST", "path": "customJobs$"}
WITH_JOB = {"workloads": {"train": workload(submit=True)}}
BODY = {"resourcePools": [{"id": "main", "machineSpec": {"machineType": "n1-standard-8"}, "replicaCount": 2}]}
PLACE = {"project": "example-ml"}


def machines(stack):
    return sorted(each["resourcePools"][0]["machineSpec"]["machineType"] for each in stack.cloud.clusters().values())


def converge(stack):
    stack.cloud.clear_faults()
    stack.up()
    stack.assert_in_agreement()
    stack.assert_settled()


def approve(stack, machine, **more):
    stack.configure(research=cluster(machine, **more))
    token = token_in(stack.preview(*PACK, fails=True))
    stack.configure(research=cluster(machine, approveReplace=token, **more))
    return token


def with_timeout(stack, seconds):
    stack.program(f"""
        spec = pulumi.Config().require_object("clusters")["research"]
        Cluster("research", spec, ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(create="{seconds}s")))
    """)


def up_until_provisioning(stack, *flags):
    stack.cloud.inject("hang")
    process = stack.start("up", "--yes", "--skip-preview", "--non-interactive", *flags)
    wait_until(lambda: any(each["state"] == "PROVISIONING" for each in stack.cloud.clusters().values()))
    return process


def kill(stack, process, *, engine_too):
    [provider] = [
        each for each in psutil.Process(process.pid).children(True) if "twinpool_provider" in " ".join(each.cmdline())
    ]
    if engine_too:
        for each in (psutil.Process(process.pid), *psutil.Process(process.pid).children(True)):
            each.kill()
    else:
        provider.kill()
    process.communicate(timeout=60)
    if engine_too:
        stack.pulumi("cancel", "--yes")
        stack.refresh("--clear-pending-creates")


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("status", {"code": 429, "times": 2}),
        ("status", {"code": 503, "times": 2}),
        ("status", {"code": 500, "after": True}),
        ("drop", {"after": False}),
        ("drop", {"after": True}),
    ],
)
def test_passing_faults_are_ridden_out(stack, kind, options):
    stack.configure(research=cluster(batch=NO_BATCH, **WITH_JOB))
    for request in (CREATE, SUBMIT, {"method": "GET", "path": "persistentResources/"}):
        stack.cloud.inject(kind, **request, **options)
    stack.up()
    assert len(stack.cloud.clusters()) == len(stack.cloud.jobs()) == 1
    stack.assert_in_agreement()
    for request in (
        {"path": ":cancel"},
        *({"method": "DELETE", "path": each} for each in ("customJobs", "persistentResources")),
    ):
        stack.cloud.inject(kind, **request, **options)
    stack.destroy()
    assert not stack.cloud.clusters() and not stack.cloud.jobs() and not stack.cloud.pending_faults()


def test_retries_are_bounded_and_an_outage_after_the_server_acted_loses_nothing(stack):
    stack.configure(research=cluster(batch=NO_BATCH, **WITH_JOB))
    stack.cloud.inject("status", code=503, times=-1, **CREATE)
    assert "503 UNAVAILABLE" in stack.up(fails=True)
    assert len(stack.writes()) == 8
    stack.cloud.clear_faults()
    stack.cloud.inject("drop", after=True, **SUBMIT)
    stack.cloud.inject("status", code=503, times=-1, skip=1, method="GET", path="customJobs$")
    stack.up(fails=True)
    converge(stack)
    assert len(stack.cloud.jobs()) == 1


def test_a_token_that_expires_midway_is_renewed_and_never_shown(stack):
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {"type": "service_account", "client_email": "deployer@example-ml.iam.gserviceaccount.com"}
    stack.config["gcp:credentials"] = json.dumps(
        account | {"private_key": key.decode(), "token_uri": f"{stack.sandbox.url}/token"}
    )
    stack.configure(research=cluster(batch=NO_BATCH))
    stack.cloud.require_token = True
    stack.cloud.inject("expire_tokens", method="GET", path="operations")
    output = stack.up("--diff")
    assert stack.cloud.requests.count(("POST", "/token")) == 2
    assert "PRIVATE KEY" not in output + stack.export()
    stack.destroy()  # with no program, the credentials come from the state
    assert not stack.cloud.clusters()


def test_running_jobs_block_a_delete_whatever_the_paging_until_the_user_opts_in(stack):
    stack.cloud.inject("page_size", size=1, times=-1)
    stack.cloud.inject("unknown_fields", times=-1)
    stack.configure(research=cluster(batch=NO_BATCH))
    stack.up()
    stack.assert_settled("--refresh")
    [name] = stack.cloud.clusters()
    worker = {"machineSpec": {"machineType": "n1-standard-8"}, "replicaCount": 1, "containerSpec": {"imageUri": "x"}}
    for title, on in (
        ("elsewhere", {}),
        ("finished", {"persistentResourceId": name}),
        ("nightly", {"persistentResourceId": name}),
    ):
        job = stack.cloud.add_job({"displayName": title, "jobSpec": {"workerPoolSpecs": [worker], **on}}, **PLACE)
        if title == "finished":
            stack.cloud.finish_job(job)
    output = stack.destroy(fails=True)
    assert f"nightly (customJobs/{job})" in output and "elsewhere" not in output and "finished (" not in output

    # A replacement goes ahead, but the old cluster outlives it until the opt-in.
    token = approve(stack, BIGGER, batch=NO_BATCH)
    assert "nightly" in stack.up()
    assert len(stack.cloud.clusters()) == 2
    stack.configure(research=cluster(BIGGER, batch=NO_BATCH, approveReplace=token, vertex={"cancelJobsOnDelete": True}))
    stack.up()
    assert machines(stack) == [BIGGER]


@pytest.mark.parametrize(
    ("kind", "options", "said"),
    [
        ("stockout", {"leave": True}, "Stockout: "),
        ("stockout", {"leave": False}, "Stockout: "),
        ("quota", {}, "Quota: "),
        ("status", {"code": 403, **CREATE}, "Permission: "),
        ("create_error", {}, "is recorded in the state"),
        ("drop_field", {"field": "gpuPartitionSize"}, "gpuPartitionSize but dropped it"),
    ],
)
def test_a_failed_create_is_recorded_and_then_repaired_without_a_token(stack, kind, options, said):
    stack.configure(research=cluster("a2-ultragpu-1g", pools=pool(gpuPartitionSize="1g.10gb")))
    stack.cloud.inject(kind, **options)
    assert said in stack.up(fails=True)
    assert [entry["id"].rpartition("/")[2] for entry in stack.resources(pulumi_types.PERSISTENT_RESOURCE)] == list(
        stack.cloud.clusters()
    )
    converge(stack)
    [live] = stack.cloud.clusters().values()
    assert live["resourcePools"][0]["machineSpec"]["gpuPartitionSize"] == "1g.10gb"


def test_a_timed_out_create_is_recorded_and_taken_up_again(stack):
    with_timeout(stack, 1)
    stack.configure(research=cluster(batch=NO_BATCH))
    stack.cloud.inject("hang")
    assert "Timed out after 1 s" in stack.up(fails=True)
    started = list(stack.cloud.clusters())
    stack.refresh()
    converge(stack)
    assert list(stack.cloud.clusters()) == started


def test_ctrl_c_records_the_cluster_and_its_delete_waits_out_provisioning_and_teardown(stack):
    stack.configure(research=cluster(batch=NO_BATCH))
    process = up_until_provisioning(stack)
    os.killpg(process.pid, signal.SIGINT)
    assert "is recorded in the state" in process.communicate(timeout=60)[0]

    process = stack.start("destroy", "--yes", "--skip-preview", "--non-interactive")
    wait_until(lambda: sum(method == "DELETE" for method, _ in stack.writes()) >= 2)
    stack.cloud.clear_faults()
    stack.cloud.inject("slow_delete", polls=12)
    output = process.communicate(timeout=60)[0]
    assert process.returncode == 0, output
    assert not stack.cloud.clusters()


@pytest.mark.parametrize("engine_too", [False, True])
def test_a_killed_create_is_found_again(stack, engine_too):
    stack.configure(research=cluster(**WITH_JOB))
    process = up_until_provisioning(stack)
    wait_until(lambda: len(stack.resources(pulumi_types.BATCH_POOL)) == 1)
    started = list(stack.cloud.clusters())
    kill(stack, process, engine_too=engine_too)
    converge(stack)
    assert list(stack.cloud.clusters()) == started


@pytest.mark.parametrize("then", ["n1-standard-8", BIGGEST])
def test_what_a_killed_replacement_left_is_removed(stack, then):
    stack.configure(research=cluster())
    stack.up()
    approve(stack, BIGGER)
    kill(stack, up_until_provisioning(stack), engine_too=False)
    if then == BIGGEST:
        approve(stack, then)
    else:
        stack.configure(research=cluster(then))
    converge(stack)
    assert machines(stack) == [then]


def test_a_cluster_deleted_behind_pulumis_back_is_created_again(stack):
    stack.configure(research=cluster(**WITH_JOB))
    stack.up()
    jobs = list(stack.cloud.jobs())
    for refresh in (False, True):
        stack.cloud.remove_cluster(*stack.cloud.clusters())
        if refresh:
            stack.refresh()
        converge(stack)
        assert machines(stack) == ["n1-standard-8"] and list(stack.cloud.jobs()) == jobs


def test_someone_elses_cluster_is_never_adopted_or_deleted(stack):
    stack.configure(research=cluster(batch=NO_BATCH, vertex={"persistentResourceId": "shared"}))
    stack.cloud.add_cluster("shared", BODY, **PLACE)
    assert "did not create" in stack.up(fails=True)
    assert stack.resources(pulumi_types.PERSISTENT_RESOURCE) == []

    stack.cloud.remove_cluster("shared")
    stack.up()
    stack.cloud.remove_cluster("shared")
    stack.cloud.add_cluster("shared", BODY, **PLACE)
    assert "did not create" in stack.up(fails=True)
    stack.destroy()
    assert list(stack.cloud.clusters()) == ["shared"]
    assert not [path for method, path in stack.writes() if method == "DELETE"]


@pytest.mark.parametrize("fault", [("stockout", {"leave": True}), ("create_error", {})], ids=["stockout", "error"])
def test_after_a_failed_replacement_going_back_is_no_change(stack, fault):
    stack.configure(research=cluster())
    stack.up()
    before = list(stack.cloud.clusters()), list(stack.cloud.pools())
    approve(stack, BIGGER)
    stack.cloud.inject(fault[0], **fault[1])
    stack.up(fails=True)
    assert (list(stack.cloud.clusters()), list(stack.cloud.pools())) == before
    stack.configure(research=cluster())
    stack.assert_settled(*PACK)
    stack.assert_in_agreement()


@pytest.mark.parametrize("fault", ["timeout", "azure"])
@pytest.mark.parametrize("then", ["retry", "revert", "third"])
def test_a_half_finished_replacement_can_go_on_go_back_or_go_elsewhere(stack, fault, then):
    with_timeout(stack, 4)
    stack.configure(research=cluster())
    stack.up()
    [old], [old_pool] = stack.cloud.clusters(), stack.cloud.pools()
    stack.configure(research=cluster(BIGGEST))
    third_token = token_in(stack.refused()) if then == "third" else None
    approve(stack, BIGGER)
    if fault == "timeout":
        stack.cloud.inject("hang")
    else:
        stack.cloud.inject("status", code=500, method="PUT", path="/pools/")
    stack.up(fails=True)
    assert old in stack.cloud.clusters() and len(stack.resources(pulumi_types.PERSISTENT_RESOURCE)) == 2
    stack.cloud.clear_faults()

    if then == "revert":
        stack.configure(research=cluster())
    elif then == "third":
        assert approve(stack, BIGGEST) == third_token  # it is still a change from the first spec
    stack.up(*PACK)
    stack.assert_in_agreement()
    assert machines(stack) == [{"retry": BIGGER, "revert": "n1-standard-8", "third": BIGGEST}[then]]
    assert (old in stack.cloud.clusters()) == (old_pool in stack.cloud.pools()) == (then == "revert")
    stack.assert_settled()


@pytest.mark.parametrize("seed", [1, 2])
def test_random_edits_and_faults_end_with_server_and_state_in_agreement(stack, seed):
    chance = random.Random(seed)
    edits = [
        lambda: {"pools": pool(machineType=chance.choice(["n1-standard-8", BIGGER, BIGGEST]))},
        lambda: {"labels": {"round": str(chance.randrange(3))}},
        lambda: {"batch": {"taskSlotsPerNode": chance.randint(1, 4)}},
        lambda: {"batch": {"standby": chance.random() < 0.5}},
        lambda: {"workloads": {"train": workload(submit=True, displayName=f"try-{chance.randrange(3)}")}},
    ]
    faults = [
        ("stockout", {"leave": True}),
        ("create_error", {}),
        ("hang", {}),
        ("drop", {"after": True, **CREATE}),
        ("drop", {"after": True, **SUBMIT}),
        ("status", {"code": 500, "method": "PUT"}),
        ("status", {"code": 403, "method": "DELETE"}),
        ("status", {"code": 503, "times": 12, "skip": 3, "path": "/locations/"}),
    ]
    with_timeout(stack, 4)
    changes = [{"cancelJobsOnDelete": True}]

    def up():
        spec = cluster(**changes[0])
        for change in changes[1:]:
            spec = cluster(**merge(spec, change))
        stack.configure(research=spec)
        output = stack.up(fails=None)
        if "approveReplace: " in output:
            stack.configure(research=spec | {"approveReplace": token_in(output)})
            stack.up(fails=None)

    for _ in range(7):
        changes.append(chance.choice(edits)())
        kind, options = chance.choice(faults)
        stack.cloud.inject(kind, **options)
        worked = any(each["state"] == "RUNNING" for each in stack.cloud.clusters().values())
        up()
        stack.cloud.clear_faults()
        assert not worked or any(each["state"] == "RUNNING" for each in stack.cloud.clusters().values())
    up()
    assert not stack.failed
    stack.assert_in_agreement()
    stack.assert_settled("--refresh")
    assert len(stack.cloud.clusters()) == len(stack.cloud.pools()) == 1


def test_a_slow_cluster_shows_its_progress_and_holds_up_nothing_else(stack):
    stack.configure(slow=cluster(), **{f"quick-{n}": cluster(**WITH_JOB) for n in range(3)})
    stack.cloud.inject("hang", path="slow")
    process = stack.start("up", "--yes", "--skip-preview", "--non-interactive")
    wait_until(lambda: len(stack.cloud.jobs()) == 3 and len(stack.cloud.pools()) == 4)
    assert sorted(each["state"] for each in stack.cloud.clusters().values()) == ["PROVISIONING"] + ["RUNNING"] * 3
    stack.cloud.clear_faults()
    assert re.search(r"creating slow-\w+: Provisioning", process.communicate(timeout=60)[0])
    stack.assert_in_agreement()


def test_a_protected_cluster_recovers_from_a_failed_create_and_keeps_its_job_when_removed(stack):
    stack.configure(research=cluster(protect=True, batch=NO_BATCH, **WITH_JOB))
    for leave in (True, False):
        stack.cloud.inject("stockout", leave=leave)
        assert "Stockout: " in stack.up(fails=True)
    stack.configure(research=cluster(BIGGER, protect=True, batch=NO_BATCH, **WITH_JOB))
    converge(stack)
    assert machines(stack) == [BIGGER]
    stack.configure()
    assert "protected" in stack.refused()


@pytest.mark.parametrize("fault", ["hang", "stockout"])
def test_continue_on_error_keeps_the_old_capacity(stack, fault):
    with_timeout(stack, 4)
    stack.configure(research=cluster())
    stack.up()
    [old], pools = stack.cloud.clusters(), list(stack.cloud.pools())
    approve(stack, BIGGER)
    stack.cloud.inject(fault)
    stack.up("--continue-on-error", fails=True)
    assert stack.cloud.clusters()[old]["state"] == "RUNNING" and list(stack.cloud.pools()) == pools

    # Someone clears the stuck one away, and the team goes back.
    stack.cloud.clear_faults()
    for name in stack.cloud.clusters().keys() - {old}:
        stack.cloud.remove_cluster(name)
    stack.refresh()
    stack.configure(research=cluster())
    converge(stack)
    assert list(stack.cloud.clusters()) == [old]


def test_a_lone_cluster_stays_while_its_replacement_is_not_running(stack):
    def declare(machine, token=None):
        pools = [{"id": "a", "machineSpec": {"machineType": machine}, "replicaCount": 1}]
        options = 'ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(create="4s"))'
        stack.program(f'PersistentResource("gpus", resource_pools={pools}, approve_replace={token!r}, opts={options})')

    declare("n1-standard-8")
    stack.up()
    declare(BIGGER)
    declare(BIGGER, token_in(stack.refused()))
    stack.cloud.inject("hang")
    assert "its replacement is not running" in stack.up("--continue-on-error", fails=True)
    assert machines(stack) == [BIGGER, "n1-standard-8"]
    converge(stack)


def test_a_stack_with_a_former_name_of_another_shares_nothing_with_it(stack):
    worker = {"machineSpec": {"machineType": "n1-standard-8"}, "replicaCount": 1, "containerSpec": {"imageUri": "x"}}
    stack.program(f'PersistentResource("gpus", {BODY})\nCustomJob("train", job_spec={{"workerPoolSpecs": [{worker}]}})')
    stack.up()
    first = list(stack.cloud.clusters()), list(stack.cloud.jobs())
    stack.pulumi("stack", "rename", "former")
    stack.configure()
    stack.pulumi("stack", "init", stack.name)
    stack.up()
    assert len(stack.cloud.clusters()) == len(stack.cloud.jobs()) == 2
    stack.destroy()
    assert (list(stack.cloud.clusters()), list(stack.cloud.jobs())) == first

"""Capacity is replaced only when that is asked for, and stays while work is under way on it."""

import json
import os
import signal

import pytest

from tests.engine.test_faults import approve, kill, machines, up_until_provisioning, with_timeout
from tests.support.lagging import catch_up, lag
from tests.support.specs import ACCOUNT, NO_BATCH, RAY, cluster, pool, workload
from tests.support.stack import PACK, needs_current, removal_token_in, token_in
from twinpool.model import pulumi_types
from twinpool.model.values import merge

BIGGER = "n1-standard-16"
NO_VERTEX = {"enabled": False}
FIXED = pool(batch={"poolName": "mine"})
SECOND_SUBSCRIPTION = "00000000-0000-0000-0000-000000000009"


def ray(workers, **more):
    pools = {"head": {"machineType": "n1-standard-16"}, "main": {"replicaCount": workers}}
    return cluster(pools=pools, batch=NO_BATCH, vertex=RAY, **more)


def test_busy_predecessors_drain_while_up_stays_green(stack):
    stack.configure(research=cluster())
    stack.up()
    [old], [old_pool] = stack.cloud.clusters(), stack.cloud.pools()
    run, busy, idle = stack.cloud.add_job_on(old), stack.cloud.add_task(old_pool), stack.cloud.add_task(old_pool)
    stack.cloud.finish_tasks(idle)
    approve(stack, BIGGER)
    output = stack.up(*PACK)
    assert f"{old} is draining" in output and f"{old_pool} is draining" in output
    [new_pool] = stack.cloud.pools().keys() - {old_pool}
    assert stack.cloud.batch_jobs()[idle]["poolInfo"]["poolId"] == new_pool

    stack.configure(research=cluster(BIGGER))
    assert "is draining" in stack.up()
    assert stack.cloud.ledger() == []
    stack.cloud.remove_job(run)
    stack.cloud.finish_tasks(busy)
    lag(stack, stack.export())
    stack.up()
    catch_up(stack)
    assert stack.cloud.batch_jobs()[busy]["poolInfo"]["poolId"] == new_pool
    stack.assert_in_agreement()
    stack.assert_settled(*PACK)


@pytest.mark.parametrize("fault", ["resize_error", "unusable_nodes"])
def test_an_old_pool_stays_until_its_successor_has_a_usable_node(stack, fault):
    stack.configure(research=cluster(vertex=NO_VERTEX))
    stack.up()
    approve(stack, BIGGER, vertex=NO_VERTEX)
    stack.cloud.inject(fault)
    assert "has no usable node" in stack.up()
    assert len(stack.cloud.pools()) == 2
    stack.destroy()
    assert not stack.cloud.pools()


def test_a_generation_recreates_the_vertex_ai_cluster_alone(stack):
    stack.configure(research=cluster())
    stack.up()
    clusters, pools = list(stack.cloud.clusters()), list(stack.cloud.pools())
    token = approve(stack, "n1-standard-8", generation="2027-02")
    stack.configure(research=cluster(generation="2027-02", approveReplace=["a0000000", token]))
    stack.up(*PACK)
    assert list(stack.cloud.clusters()) != clusters and list(stack.cloud.pools()) == pools
    stack.assert_in_agreement()
    stack.assert_settled("--refresh")


def test_a_create_that_was_interrupted_and_came_up_is_guarded(stack):
    stack.configure(research=ray(2, protect=True))
    process = up_until_provisioning(stack)
    os.killpg(process.pid, signal.SIGINT)
    process.communicate(timeout=60)
    stack.cloud.clear_faults()
    stack.cloud.settle()
    stack.refresh()
    stack.configure(research=ray(2, protect=True, labels={"team": "vision"}))
    assert token_in(stack.refused())
    lag(stack)
    assert token_in(stack.refused())
    stack.configure(research=ray(3, protect=True))
    stack.up()
    assert [method for method, _ in stack.writes()] == ["POST", "PATCH"]


def test_a_smaller_ray_cluster_warns_and_spares_the_machines_in_use(stack):
    stack.configure(research=ray(40))
    stack.up()
    stack.cloud.use_replicas(*stack.cloud.clusters(), "main", 10)
    stack.configure(research=ray(4))
    output = stack.refused()
    assert "[ray-shrink]" in output and "under way on 10" in output


def test_a_change_of_provider_with_another_stack_selected_keeps_the_new_cluster(stack):
    stack.configure(research=cluster(batch=NO_BATCH))
    stack.up()
    token = approve(stack, BIGGER, batch=NO_BATCH)
    stack.config = {key.replace("gcp:", "twinpool:"): value for key, value in stack.config.items()}
    stack.configure(research=cluster(BIGGER, batch=NO_BATCH, approveReplace=token))
    stack.pulumi("stack", "init", "empty")
    stack.pulumi("up", "-yfs", "test")
    assert machines(stack) == [BIGGER]


@pytest.mark.parametrize("export", ["at the start", "from before"])
def test_going_back_with_a_lagging_export_leaves_a_cluster(stack, export):
    with_timeout(stack, 2)
    stack.configure(research=cluster(batch=NO_BATCH))
    stack.up()
    saved = stack.export()
    approve(stack, BIGGER, batch=NO_BATCH)
    stack.cloud.inject("hang")
    stack.up(fails=True)
    stack.cloud.clear_faults()
    lag(stack, stack.export() if export == "at the start" else saved)
    stack.configure(research=cluster(batch=NO_BATCH))
    stack.up(fails=None)
    assert "n1-standard-8" in machines(stack)
    catch_up(stack)
    stack.up()
    assert machines(stack) == ["n1-standard-8"]
    stack.assert_in_agreement()


def test_going_back_from_a_running_successor_with_a_lagging_export_leaves_a_cluster(stack):
    stack.configure(research=cluster(batch=NO_BATCH))
    stack.up()
    approve(stack, BIGGER, batch=NO_BATCH)
    stack.cloud.inject("status", code=403, method="DELETE")
    stack.up(fails=True)
    lag(stack, stack.export())
    stack.configure(research=cluster(batch=NO_BATCH))
    stack.up()
    assert machines(stack) == ["n1-standard-8"]
    catch_up(stack)
    stack.assert_in_agreement()


def test_a_lagging_export_costs_no_pool(stack):
    stack.configure(research=cluster(vertex=NO_VERTEX))
    stack.up()
    [old] = stack.cloud.pools()
    lag(stack)
    stack.configure(research=cluster(BIGGER, vertex=NO_VERTEX))
    assert f"no longer holds the Batch pool {old}" in stack.up(fails=True)
    catch_up(stack)
    stack.configure(research=cluster(vertex=NO_VERTEX))
    stack.up()
    assert list(stack.cloud.pools()) == [old]
    stack.assert_in_agreement()


def test_a_pool_with_a_fixed_name_is_not_replaced_by_drift_or_a_transformation(stack):
    stack.configure(research=cluster(vertex=NO_VERTEX, pools=FIXED))
    stack.up()
    stack.program("""
        def name_it(args):
            if args.type_.endswith(":Pool"):
                args.props["display_name"] = "ours"
                return pulumi.ResourceTransformationResult(args.props, args.opts)
        pulumi.runtime.register_stack_transformation(name_it)
        deploy_stack()
    """)
    stack.up(fails=True)
    stack.program("deploy_stack()")
    stack.cloud.edit_pool("mine", lambda body: body["properties"].update(vmSize="STANDARD_D2S_V5"))
    stack.up("--refresh", fails=True)
    assert stack.cloud.ledger() == []


@pytest.mark.parametrize("pools", [FIXED, {}], ids=["fixed", "generated"])
def test_a_pool_that_was_resized_by_hand_takes_a_token_of_its_own(stack, pools):
    def spec(machine, **more):
        return cluster(
            machine, pools=pools, batch={"scaleSettings": {"fixedScale": {"targetDedicatedNodes": 0}}}, **more
        )

    stack.configure(research=spec("n1-standard-8"))
    stack.up()
    [name] = stack.cloud.pools()
    stack.cloud.edit_pool(
        name, lambda body: body["properties"]["scaleSettings"]["fixedScale"].update(targetDedicatedNodes=20)
    )
    stack.configure(research=spec(BIGGER))
    first = token_in(stack.refused(*PACK))
    stack.configure(research=spec(BIGGER, approveReplace=first))
    second = token_in(output := stack.refused(*PACK))
    assert f"[{first}, {second}]" in output
    stack.configure(research=spec(BIGGER, approveReplace=[first, second]))
    job = stack.cloud.add_task(name)
    if pools:
        assert job in stack.refused(*PACK)
    stack.cloud.finish_tasks()
    stack.up(*PACK)
    stack.assert_in_agreement()


def test_another_subscription_takes_a_token(stack):
    def declare(subscription, token=None):
        stack.program(f"""
            import pulumi_azure_native as azure
            Cluster("research", pools={{"main": {{"machine_type": "n1-standard-8"}}}}, batch={ACCOUNT}, vertex={NO_VERTEX},
                    approve_replace={token!r}, opts=ResourceOptions(providers=[azure.Provider("azure", subscription_id={subscription!r})]))
        """)

    declare(None)
    stack.up()
    declare(SECOND_SUBSCRIPTION)
    declare(SECOND_SUBSCRIPTION, token_in(stack.refused(*PACK)))
    stack.up(*PACK)
    assert [each["id"].split("/")[2] for each in stack.cloud.pools().values()] == [SECOND_SUBSCRIPTION]


RENAMING = """
    def rename(args):
        if args.type_.endswith(":Pool"):
            args.props["pool_name"] = "renamed"
            return pulumi.ResourceTransformationResult(args.props, args.opts)
    pulumi.runtime.register_stack_transformation(rename)
    deploy_stack()
"""


def test_a_transformation_may_not_change_a_fixed_pool_name(stack):
    stack.configure(research=cluster(vertex=NO_VERTEX, pools=FIXED))
    stack.program(RENAMING)
    assert "a transformation changes the poolName" in stack.refused()


@pytest.mark.parametrize("pools", [FIXED, {}], ids=["fixed", "generated"])
def test_going_back_after_a_pool_went_before_its_entry_is_noticed(stack, pools):
    stack.configure(research=cluster(pools=pools))
    stack.up()
    stack.configure()
    stack.configure(research={"approveRemove": removal_token_in(stack.refused())})
    stack.up("--target", stack.urn(pulumi_types.KEEPER))
    assert stack.resources(pulumi_types.BATCH_POOL) and not stack.cloud.pools()
    stack.configure(research=cluster(pools=pools))
    assert "pulumi refresh" in stack.up(fails=True)
    stack.up("--refresh")
    stack.assert_in_agreement()


def test_a_pool_that_a_transformation_renames_stays_until_a_token_names_it(stack):
    stack.configure(research=cluster(vertex=NO_VERTEX))
    stack.up()
    [old] = stack.cloud.pools()
    stack.program(RENAMING)
    output = stack.up(fails=True)
    assert old in output and old in stack.cloud.pools()
    stack.configure(research=cluster(vertex=NO_VERTEX, approveReplace=token_in(output)))
    stack.up()
    stack.assert_in_agreement()


@needs_current
@pytest.mark.parametrize("option", ["replacement_trigger", "replace_with"])
def test_an_option_that_replaces_without_a_diff_is_refused(stack, option):
    def declare(name):
        value = repr(name) if option == "replacement_trigger" else "[account]"
        stack.program(f"""
            import pulumi_gcp as gcp
            account = gcp.serviceaccount.Account("account", account_id="{name}")
            PersistentResource("gpus", resource_pools=[{{"machine_spec": {{"machine_type": "e2-standard-4"}}, "replica_count": 1}}],
                               opts=ResourceOptions({option}={value}, depends_on=[account]))
        """)

    declare("first-name")
    stack.up()
    declare("second-name")
    assert "generation" in stack.refused()


@pytest.mark.parametrize("then", ["go back", "move on", "destroy"])
def test_a_killed_create_in_another_region_is_found(stack, then):
    def spec(region):
        return {"batch": NO_BATCH, "vertex": {"location": region}}

    if then == "go back":
        stack.configure(research=cluster(**spec("us-central1")))
        stack.up()
        approve(stack, "n1-standard-8", **spec("us-east4"))
    else:
        stack.configure(research=cluster(**spec("us-east4")))
    kill(stack, up_until_provisioning(stack), engine_too=True)
    stack.cloud.clear_faults()
    stack.cloud.settle()
    stack.configure(research=cluster(**spec("us-central1")))
    stack.destroy() if then == "destroy" else stack.up()
    stack.assert_in_agreement()


def test_going_back_after_a_fixed_name_was_deleted_creates_it_again(stack):
    fixed = {"batch": NO_BATCH, "vertex": {"persistentResourceId": "shared"}}
    stack.configure(research=cluster(**fixed))
    stack.up()
    approve(stack, BIGGER, **fixed)
    stack.cloud.inject("status", code=403, method="POST", path="persistentResources$")
    stack.up(fails=True)
    assert not stack.cloud.clusters()
    stack.configure(research=cluster(**fixed))
    stack.up()
    assert machines(stack) == ["n1-standard-8"]
    stack.assert_settled()


@pytest.mark.parametrize(
    ("more", "path"),
    [
        ({"vertex": {"persistentResourceId": "shared"}}, "persistentResources$"),
        ({"workloads": {"train": workload(submit=True)}}, "customJobs$"),
        ({"pools": FIXED}, "/pools/"),
    ],
    ids=["cluster", "run", "pool"],
)
def test_a_create_that_failed_after_its_delete_is_taken_up(stack, more, path):
    def spec(machine, **approval):
        body = cluster(machine, cancelJobsOnDelete=True, **more, **approval)
        edits = {"workloads": {"train": {"displayName": machine}}} if "workloads" in more else {}
        return merge(body, edits | {"pools": {"main": {"machineType": machine}}})

    stack.configure(research=spec("n1-standard-8"))
    stack.up()
    stack.configure(research=spec(BIGGER))
    stack.configure(research=spec(BIGGER, approveReplace=token_in(stack.refused())))
    for _ in range(2):
        stack.cloud.inject("status", code=403, method="PUT" if "pools" in path else "POST", path=path)
        assert "403" in stack.up(fails=True)
    stack.up()
    assert machines(stack) == [BIGGER]
    stack.assert_in_agreement()
    stack.assert_settled()


def test_a_pool_that_a_target_leaves_out_is_not_adopted(stack):
    stack.configure(research=cluster(vertex=NO_VERTEX))
    stack.up()
    approve(stack, BIGGER, vertex=NO_VERTEX)
    stack.cloud.inject("drop", after=True, method="PUT", path="/pools/")
    stack.up(fails=True)
    assert "import" not in stack.up("--target", stack.urn(pulumi_types.GUARD))
    stack.up()
    stack.assert_in_agreement()


def test_a_forced_replacement_that_was_killed_under_a_lagging_export_is_found(stack):
    stack.configure(research=cluster(batch=NO_BATCH))
    stack.up()
    stack.up()  # the Guard now knows that the cluster is in use, so that no create takes it up
    before = list(stack.cloud.clusters())
    lag(stack)
    forcing = up_until_provisioning(stack, "--replace", stack.urn(pulumi_types.PERSISTENT_RESOURCE))
    kill(stack, forcing, engine_too=False)
    catch_up(stack)
    stack.cloud.clear_faults()
    stack.cloud.settle()
    stack.up()
    assert list(stack.cloud.clusters()) == before


def test_a_forced_pool_whose_reply_was_lost_is_found(stack):
    stack.configure(research=cluster(vertex=NO_VERTEX))
    stack.up()
    before = list(stack.cloud.pools())
    stack.cloud.inject("drop", after=True, method="PUT", path="/pools/")
    stack.up("--replace", stack.urn(pulumi_types.BATCH_POOL), fails=True)
    stack.up()
    assert list(stack.cloud.pools()) == before
    stack.assert_settled()


def test_a_killed_create_is_found_by_a_cluster_that_has_left_vertex_ai(stack):
    stack.configure(research=cluster())
    kill(stack, up_until_provisioning(stack), engine_too=True)
    stack.cloud.clear_faults()
    stack.cloud.settle()
    stack.configure(research=cluster(vertex=NO_VERTEX))
    token = token_in(stack.up(fails=True))
    assert stack.cloud.clusters()
    stack.configure(research=cluster(vertex=NO_VERTEX, approveReplace=token))
    stack.up()
    assert not stack.cloud.clusters()


@pytest.mark.parametrize("pools", [FIXED, {}], ids=["fixed", "generated"])
@pytest.mark.parametrize("then", ["up", "destroy"])
def test_a_pool_whose_reply_was_lost_is_found(stack, pools, then):
    stack.configure(research=cluster(vertex=NO_VERTEX, pools=pools))
    stack.cloud.inject("drop", after=True, method="PUT", path="/pools/")
    stack.up(fails=True)
    if then == "up":
        stack.pulumi("up", "--yes", *PACK)
        stack.up()
        stack.assert_settled(*PACK)
        assert stack.cloud.ledger() == []
    else:
        stack.destroy()
    stack.assert_in_agreement()


def test_a_pool_is_added_only_once_vertex_ai_has_the_machines(stack):
    stack.configure(research=cluster())
    stack.up()
    approve(stack, "n1-standard-8", pools={"other": {"machineType": "e2-standard-4"}})
    stack.cloud.inject("stockout")
    stack.up("--continue-on-error", fails=True)  # so that the engine does not cut a pool's create short
    assert len(stack.cloud.pools()) == 1
    stack.configure(research=cluster(approveReplace="a0000000"))  # as `check --base` asks for the revert
    stack.assert_settled(*PACK)
    stack.assert_in_agreement()


@pytest.mark.parametrize("path", ["replicaCount", "*"])
def test_an_unusable_ignore_changes_is_an_error(stack, path):
    stack.program(
        f'Cluster("research", pools={{"a": {{"machine_type": "e2-standard-4"}}}}, opts=ResourceOptions(ignore_changes=["{path}"]))'
    )
    assert f"{path} is no input" in stack.refused()


def test_a_refused_spec_is_not_taken_for_the_deployed_one(stack):
    stack.configure(research=cluster())
    stack.up()
    stack.configure(research=cluster(BIGGER))
    token = token_in(stack.refused())
    assert "[mandatory]  replace-approval" in stack.refused(*PACK)
    export = stack.write("export.json", stack.export())
    report = json.loads(
        stack.run("twinpool", "check", str(stack.file), "--against", export, "--format", "json", fails=True)
    )
    assert token in json.dumps(report["findings"]) and report["costs"]


def test_replace_names_capacity_and_not_the_component(stack):
    stack.configure(research=cluster())
    stack.up()
    urn, [old] = stack.urn(pulumi_types.BATCH_POOL), stack.cloud.pools()
    assert urn in stack.refused("--replace", stack.urn(pulumi_types.CLUSTER))
    assert "without --target" in stack.up("--target-replace", urn)
    stack.up()
    assert old not in stack.cloud.pools()
    stack.assert_in_agreement()


def test_a_pattern_that_replaces_every_child_leaves_nothing_behind(stack):
    stack.configure(research=cluster())
    stack.up()
    before = {*stack.cloud.clusters(), *stack.cloud.pools()}
    stack.up("--replace", "**::research*")
    assert before.isdisjoint({*stack.cloud.clusters(), *stack.cloud.pools()})
    stack.assert_in_agreement()
    stack.destroy("--target", stack.urn(pulumi_types.BATCH_POOL), "--target-dependents")
    assert not stack.cloud.pools() and stack.cloud.clusters()

"""A cluster goes only when that is asked for, whatever the slip, and whatever an export shows."""

import re

import pytest

from tests.support.lagging import catch_up, lag
from tests.support.specs import ACCOUNT, NO_BATCH, cluster, pool, workload
from tests.support.stack import PACK, removal_token_in, token_in
from twinpool.model import pulumi_types

WITH_RUN = {"workloads": {"train": workload(submit=True)}}
BODY = {"resourcePools": [{"id": "main", "machineSpec": {"machineType": "n1-standard-8"}, "replicaCount": 2}]}
IMPORT_ID = "projects/example-ml/locations/us-central1/persistentResources/shared"
OWN_PROGRAM = 'for name, spec in pulumi.Config().require_object("clusters").items():\n    Cluster(name, spec)'


def test_an_entry_that_vanishes_is_refused_everywhere_with_the_line_that_removes_it(stack):
    stack.configure(research=cluster(**WITH_RUN))
    stack.up()
    before = stack.write("before.yaml", stack.file.read_text())
    stack.configure(reserch=cluster(**WITH_RUN))
    token = removal_token_in(output := stack.refused())
    assert "previousNames: [research]" in output and "2 x n1-standard-8" in output
    stack.configure()
    assert removal_token_in(stack.preview(*PACK, fails=True)) == token
    assert removal_token_in(stack.run("twinpool", "check", str(stack.file), "--against", before, fails=True)) == token

    stack.configure(research={"approveRemove": "a0000000"})
    assert removal_token_in(stack.refused()) == token
    stack.configure(research={"approveRemove": token})
    assert "under way" in stack.refused()
    stack.cloud.finish_job(*stack.cloud.jobs())
    stack.up(*PACK)
    assert not (stack.cloud.clusters() or stack.cloud.pools() or stack.cloud.jobs())
    stack.configure()
    stack.up(*PACK)
    assert not stack.resources(pulumi_types.GUARD)


def test_where_the_deletion_happens_it_is_refused_too(stack):
    """No early check is left: the program does not know the cluster, there is no preview, and the export is empty."""
    stack.program(OWN_PROGRAM)
    stack.configure(research=cluster(cancelJobsOnDelete=True, **WITH_RUN))
    stack.up()
    stack.configure()
    token = removal_token_in(stack.preview(*PACK, fails=True))
    lag(stack)
    for flags in ((), ("--continue-on-error",)):
        assert removal_token_in(stack.refused(*flags)) == token
    stack.assert_in_agreement()
    stack.configure(research={"approveRemove": token, "cancelJobsOnDelete": True})
    stack.up()
    assert not (stack.cloud.clusters() or stack.cloud.pools() or stack.cloud.jobs())


def test_pools_are_safe_before_a_first_deployment_has_finished(stack):
    stack.program(OWN_PROGRAM)
    stack.configure(research=cluster(pools={"other": {"machineType": "e2-standard-4"}}, vertex={"enabled": False}))
    stack.cloud.inject("status", code=500, method="PUT", path="/pools/", skip=1)
    stack.up(fails=True)
    [made], spec = stack.cloud.pools(), stack.file.read_text()
    stack.configure()
    assert removal_token_in(stack.refused())
    stack.file.write_text(spec)
    stack.up()
    assert made in stack.cloud.pools()
    stack.assert_in_agreement()


def test_work_on_one_cloud_keeps_the_capacity_of_both(stack):
    stack.configure(research=cluster(**WITH_RUN))
    stack.up()
    [cluster_id], [pool_name], earlier = stack.cloud.clusters(), stack.cloud.pools(), stack.writes()
    tuning = stack.cloud.add_tuning_job(cluster_id)
    assert tuning in stack.destroy(fails=True)
    stack.cloud.finish_job(tuning)
    job = stack.cloud.add_task(pool_name)
    assert job in stack.destroy(fails=True)
    assert stack.writes() == earlier
    stack.assert_in_agreement()

    stack.configure(research=cluster(cancelJobsOnDelete=True, **WITH_RUN))
    assert " to update" not in stack.preview()
    stack.up()
    stack.destroy()
    assert not (stack.cloud.clusters() or stack.cloud.pools() or stack.cloud.jobs())
    assert stack.cloud.batch_jobs()[job]["state"] in ("terminating", "completed")


def test_a_previous_name_changes_nothing(stack):
    stack.configure(
        vision=cluster(pools={"fixed": {"machineType": "e2-standard-4", "batch": {"poolName": "x"}}}, **WITH_RUN)
    )
    stack.up()
    earlier, spec = stack.writes(), stack.file.read_text()
    stack.file.write_text(spec.replace("vision:", "speech:\n      previousNames: [vision]"))
    stack.pulumi("up", "--yes", *PACK)
    stack.file.write_text(spec.replace("vision:", "speech:"))
    stack.assert_settled(*PACK)
    assert stack.writes() == earlier
    stack.destroy()
    assert not (stack.cloud.clusters() or stack.cloud.pools())


@pytest.mark.parametrize("first", ["cluster", "lone"])
def test_a_cluster_that_another_entry_imports_is_not_deleted(stack, first):
    stack.cloud.add_cluster("shared", BODY, "example-ml")
    adopted = cluster(batch=NO_BATCH, vertex={"importId": IMPORT_ID, "persistentResourceId": "shared"})
    if first == "lone":
        stack.program(
            f'PersistentResource("old", {BODY}, persistent_resource_id="shared", opts=ResourceOptions(import_="{IMPORT_ID}"))'
        )
    else:
        stack.configure(old=adopted)
    stack.up()
    stack.program("deploy_stack()")
    stack.configure(new=adopted)
    if first == "cluster":
        stack.configure(new=adopted, old={"approveRemove": removal_token_in(stack.refused())})
    lag(stack)
    stack.up()
    assert stack.writes() == []
    stack.assert_in_agreement()


def test_an_account_stays_while_it_holds_a_pool(stack):
    pools = pool(machineType="e2-standard-4")
    stack.configure(research={"pools": pools})
    stack.up()
    foundation = stack.outputs()["foundation"]
    stack.cloud.add_pool("theirs", foundation["accountName"], foundation["resourceGroupName"])
    without_twin = {"pools": pools, "batch": NO_BATCH}
    stack.configure(research=without_twin)
    assert "theirs" in stack.refused()

    stack.program(OWN_PROGRAM)
    stack.configure(research=without_twin | {"approveReplace": token_in(stack.refused())})
    assert "it holds the pools theirs" in stack.up(fails=True)
    assert list(stack.cloud.pools()) == ["theirs"]
    stack.cloud.remove_pool("theirs")
    stack.up()
    assert not stack.cloud.accounts()


def test_a_foundation_moves_only_with_one_stable_token(stack):
    spec = {"pools": pool(machineType="e2-standard-4")}
    stack.configure(research=spec)
    stack.up()
    before, [account] = stack.write("before.yaml", stack.file.read_text()), stack.cloud.accounts()
    stack.config["azure-native:location"] = "westeurope"
    stack.configure(research=spec)
    token = token_in(output := stack.refused())
    assert account in output and token_in(stack.preview(*PACK, fails=True)) == token
    assert token_in(stack.run("twinpool", "check", str(stack.file), "--against", before, fails=True)) == token
    assert len(stack.resources(pulumi_types.RESOURCE_GROUP)) == 1

    stack.configure(research=spec | {"approveReplace": token})
    stack.pulumi("up", "--yes", *PACK)
    assert [each["location"] for each in stack.cloud.accounts().values()] == ["westeurope"]
    stack.assert_in_agreement()
    stack.assert_settled(*PACK)


def test_naming_the_foundations_own_group_does_not_delete_it(stack):
    stack.configure(research={"pools": pool(machineType="e2-standard-4")})
    stack.up()
    group = stack.outputs()["foundation"]["resourceGroupName"]
    stack.config["training:foundation"] = {"vertex": {"enabled": False}, "batch": {"resourceGroupName": group}}
    stack.configure(research={"pools": pool(machineType="e2-standard-4")})
    assert "Foundation's own" in stack.refused()
    lag(stack)
    assert "Foundation's own" in stack.refused()
    catch_up(stack)


def test_a_rename_that_keeps_a_fixed_name_is_told_of_previous_names(stack):
    spec = cluster(vertex={"persistentResourceId": "shared"}, batch=NO_BATCH)
    stack.program(OWN_PROGRAM)
    stack.configure(research=spec)
    stack.up()
    stack.configure(lab=spec)
    assert "previousNames: [research]" in stack.up(fails=True)
    stack.configure(research=spec)
    stack.up()
    stack.configure(lab=spec | {"previousNames": ["research"]})
    stack.up()
    stack.assert_in_agreement()
    assert stack.cloud.ledger() == []


def test_a_refused_protected_cluster_can_be_taken_out_again(stack):
    stack.configure(research=cluster("no-such-machine", protect=True))
    stack.refused()
    stack.configure()
    stack.up()


def test_retained_capacity_is_left_alone(stack):
    def declare(machine, token=None):
        stack.program(f"""
            Cluster("research", pools={{"main": {{"machine_type": "{machine}"}}}}, batch={ACCOUNT}, approve_replace={token!r},
                    opts=ResourceOptions(retain_on_delete=True))
        """)

    declare("n1-standard-8")
    stack.up()
    declare("n1-standard-16")
    declare("n1-standard-16", token_in(stack.refused()))
    stack.up()
    stack.assert_settled()
    stack.program("")
    stack.pulumi("up", "--yes", *PACK)
    assert len(stack.cloud.clusters()) == len(stack.cloud.pools()) == 2


def test_an_edit_never_cancels_a_run(stack):
    def spec(tag, submit=True, **more):
        job = workload(submit=submit)
        job["workerPoolSpecs"][0]["containerSpec"] = {"imageUri": f"example/trainer:{tag}"}
        return cluster(batch=NO_BATCH, workloads={"train": job}, **more)

    stack.configure(research=spec(1))
    stack.up()
    [first] = stack.cloud.jobs()
    for lagging in (False, True):
        if lagging:
            lag(stack)
        for edited in (spec(2), spec(1, submit=False)):
            stack.configure(research=edited)
            assert re.search(f"{first}.*cancelJobsOnDelete", stack.refused(), re.DOTALL)
    catch_up(stack)
    stack.configure(research=spec(2, cancelJobsOnDelete=True))
    stack.up()
    [second] = stack.cloud.jobs()
    stack.cloud.finish_job(second)
    stack.configure(research=spec(2, submit=False))
    stack.up()
    assert second != first and not stack.cloud.jobs()


def test_a_transformation_can_retain_the_pools(stack):
    stack.program("""
        def keep(args):
            if args.type_.endswith(":Pool"):
                return pulumi.ResourceTransformationResult(args.props, ResourceOptions.merge(args.opts, ResourceOptions(retain_on_delete=True)))
        pulumi.runtime.register_stack_transformation(keep)
        deploy_stack()
    """)
    stack.configure(research=cluster())
    stack.up()
    stack.destroy()
    assert not stack.cloud.clusters() and len(stack.cloud.pools()) == 1


@pytest.mark.parametrize("then", [{}, {"research": cluster(batch=NO_BATCH, vertex={"location": "us-east4"})}])
def test_a_cluster_that_was_taken_out_of_the_state_is_no_leftover(stack, then):
    stack.configure(research=cluster(batch=NO_BATCH))
    stack.up()
    stack.pulumi("state", "delete", "--yes", "--target-dependents", stack.urn(pulumi_types.PERSISTENT_RESOURCE))
    stack.configure(**then)
    stack.up()
    stack.destroy()
    assert [entry["id"] for entry in stack.cloud.ledger() if "us-central1" in entry["id"]] == []


def test_destroy_gets_on_where_vertex_ai_never_let_the_stack_in(stack):
    stack.configure(research=cluster(batch=NO_BATCH))
    stack.cloud.inject("status", code=403, times=-1, path="/locations/")
    stack.up(fails=True)
    assert "was not searched" in stack.destroy()


def test_a_finished_job_of_the_users_own_may_leave_its_parent_cluster(stack):
    program = f'research = Cluster("research", pools={{"main": {{"machine_type": "e2-standard-4"}}}}, workloads={{"train": {workload()}}})'
    stack.program(
        f'{program}\nCustomJob("eval", job_spec=research.job_specs["train"], opts=ResourceOptions(parent=research))'
    )
    stack.up()
    stack.program(program)
    assert "under way" in stack.refused()
    stack.cloud.finish_job(*stack.cloud.jobs())
    stack.up()
    assert not stack.cloud.jobs()

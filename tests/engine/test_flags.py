"""The engine's less common ways of running."""

import json

from tests.support.specs import cluster, workload
from tests.support.stack import PACK, needs_current, token_in
from twinpool.model import pulumi_types

BIGGER = "n1-standard-16"


def test_an_update_plan_holds_for_a_create_and_for_a_replacement(stack):
    def planned_up():
        stack.preview("--save-plan", "plan.json", *PACK)
        stack.up("--plan", "plan.json", *PACK)
        stack.assert_in_agreement()

    stack.env["PULUMI_EXPERIMENTAL"] = "true"
    stack.configure(research=cluster(workloads={"train": workload(submit=True)}))
    planned_up()
    stack.cloud.finish_job(*stack.cloud.jobs())
    changed = cluster(BIGGER, workloads={"train": workload(submit=True)})
    stack.configure(research=changed)
    stack.configure(research=changed | {"approveReplace": token_in(stack.refused())})
    planned_up()


def test_drift_that_only_this_runs_refresh_sees_takes_one_token(stack):
    stack.configure(research=cluster())
    stack.up()
    stack.cloud.edit_cluster(*stack.cloud.clusters(), lambda body: body["resourcePools"][0].update(replicaCount="5"))
    output = stack.pulumi("up", "--yes", "--refresh", fails=True)
    assert "replicaCount: 5 -> 2" in output
    stack.configure(research=cluster(approveReplace=token_in(output)))
    stack.pulumi("up", "--yes", "--refresh")
    assert [each["resourcePools"][0]["replicaCount"] for each in stack.cloud.clusters().values()] == ["2"]
    stack.assert_in_agreement()


@needs_current
def test_refresh_and_destroy_may_run_a_program_that_holds_an_unapproved_change(stack):
    stack.configure(research=cluster(workloads={"train": workload(submit=True)}))
    stack.up()
    earlier = stack.writes()
    stack.configure(research=cluster(BIGGER, workloads={"train": workload(submit=True)}), added=cluster())
    stack.refresh("--run-program")
    assert token_in(stack.refused("--refresh", "--run-program", "--exclude", "**added*"))
    assert stack.writes() == earlier
    stack.destroy("--run-program")
    assert not (stack.cloud.clusters() or stack.cloud.pools() or stack.cloud.jobs())


@needs_current
def test_exclude_neither_skips_the_guard_nor_spoils_an_approved_change(stack):
    stack.configure(research=cluster())
    stack.up()
    stack.configure(research=cluster(BIGGER))
    token = token_in(stack.refused("--exclude", stack.urn(pulumi_types.GUARD)))
    stack.configure(research=cluster(BIGGER, approveReplace=token))
    pools = list(stack.cloud.pools())
    stack.up("--exclude", stack.urn(pulumi_types.BATCH_POOL))
    assert list(stack.cloud.pools()) == pools
    if "approveReplace: " in (output := stack.up(fails=None)):
        stack.configure(research=cluster(BIGGER, approveReplace=token_in(output)))
        stack.up()
    assert list(stack.cloud.pools()) != pools
    stack.assert_in_agreement()


@needs_current
def test_a_taint_replaces_with_no_token_and_its_state_can_be_checked(stack):
    stack.configure(research=cluster())
    stack.up()
    before = {*stack.cloud.clusters(), *stack.cloud.pools()}
    stack.pulumi(
        "state", "taint", "--yes", stack.urn(pulumi_types.PERSISTENT_RESOURCE), stack.urn(pulumi_types.BATCH_POOL)
    )
    export = stack.export()
    assert json.loads(export)["version"] == 4
    stack.run("twinpool", "check", str(stack.file), "--against", stack.write("export.json", export))
    stack.up(*PACK)
    assert before.isdisjoint({*stack.cloud.clusters(), *stack.cloud.pools()})
    stack.assert_in_agreement()
    stack.assert_settled()


@needs_current
def test_ignore_protect_lets_a_cluster_with_its_own_run_be_destroyed(stack):
    stack.configure(research=cluster(protect=True, workloads={"train": workload(submit=True)}))
    stack.up()
    earlier = stack.writes()
    stack.destroy(fails=True)
    assert stack.writes() == earlier
    stack.destroy("--ignore-protect")
    assert not (stack.cloud.clusters() or stack.cloud.pools() or stack.cloud.jobs())

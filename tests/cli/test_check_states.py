"""Exports, checkpoints and previews."""

import pytest

from tests.cli.samples import deployed_entries, entry, export, pool, preview, resource, spec, step
from twinpool.catalog.hardware import default_catalog
from twinpool.guard.tokens import approval_token
from twinpool.kinds.persistent_resource import vertex_changes
from twinpool.model import pulumi_types

LARGER = "n1-highmem-16"


def own_pool(**more):
    return entry("azure-native:batch/v20240701:Pool", "gpu", pool(**more), id="/pools/gpu")


def test_an_export_and_a_checkpoint(cli):
    state = export(*deployed_entries(spec()), own_pool(taskSlotsPerNode=17))
    checkpoint = {"version": 3, "checkpoint": {"stack": "dev", "latest": state["deployment"]}}
    for content, at in ((state, "deployment"), (checkpoint, "checkpoint.latest")):
        result = cli.check(cli.write("state.json", content))
        [error] = result.errors
        assert (error["resource"], error["path"]) == ("gpu", f"{at}.resources[3].inputs.taskSlotsPerNode")
        assert (cli.line(error), result.changes) == ('"taskSlotsPerNode": 17', [])


def test_a_cluster_is_judged_by_its_guards_spec(cli):
    guard, *children = deployed_entries(spec())
    guard["inputs"]["spec"]["budget"] = {"idleMonthlyUsd": 1}
    [error] = cli.check(cli.write("state.json", export(*children, guard))).errors
    assert error["path"] == "deployment.resources[2].inputs.spec.budget.idleMonthlyUsd"


@pytest.mark.parametrize("content", [{"version": 3}, {"version": 3, "deployment": None}, preview()])
def test_an_empty_stack_passes_with_a_note(cli, content):
    result = cli.check(cli.write("state.json", content))
    assert (result.status, "no resource" in result.err) == (0, True)


def test_one_export_against_another(cli):
    old = cli.write("old.json", export(*deployed_entries(spec()), own_pool()))
    result = cli.check(cli.write("new.json", export(*deployed_entries(spec(LARGER)))), "--against", old)
    assert ([error["rule"] for error in result.errors], len(result.tokens)) == (["replace-approval"], 1)
    assert [each["resource"] for each in result.of("cluster-removed")] == ["gpu"]


def test_a_preview_compares_old_state_with_new(cli):
    result = cli.check(cli.write("p.json", preview(step("update", own_pool(), own_pool(taskSlotsPerNode=2)))))
    [error] = result.errors
    assert (error["rule"], error["path"]) == ("batch-needs-empty", "steps[0].newState.inputs.taskSlotsPerNode")


@pytest.mark.parametrize(("operation", "status"), [("create", 1), ("some-future-step", 1), ("refresh", 0), ("read", 0)])
def test_which_steps_are_checked(cli, operation, status):
    assert (
        cli.check(cli.write("p.json", preview(step(operation, None, own_pool(taskSlotsPerNode=17))))).status == status
    )


def test_a_preview_with_its_guard_asks_for_the_clusters_token(cli):
    pairs = zip(deployed_entries(spec()), deployed_entries(spec(LARGER)), strict=True)
    steps = [step(operation, *pair) for operation, pair in zip(("same", "replace", "replace"), pairs, strict=True)]
    [error] = cli.check(cli.write("p.json", preview(*steps))).errors
    assert error["path"] == "steps[0].newState.inputs.spec.pools.cpu.machineType"


def test_the_children_of_an_approved_cluster_pass_without_their_guard(cli):
    (_, old_cluster, old_pool), (_, new_cluster, new_pool) = deployed_entries(spec()), deployed_entries(spec(LARGER))
    changes = vertex_changes(old_cluster["inputs"], new_cluster["inputs"], default_catalog())
    new_pool["inputs"]["poolName"] = "research-cpu-2"
    steps = [step("replace", old_cluster | {"delete": True}, new_cluster), step("replace", old_pool, new_pool)]
    assert [error["rule"] for error in cli.check(cli.write("p.json", preview(*steps))).errors] == ["replace-approval"]
    new_cluster["inputs"]["approveReplace"] = approval_token("dev", "research", {"vertex": changes}, [])
    result = cli.check(cli.write("p.json", preview(*steps)))
    assert (result.status, result.tokens) == (0, set())
    assert {change["cloud"] for change in result.changes if change["destructive"]} == {"vertex", "batch"}


@pytest.mark.parametrize(
    ("more", "severities"),
    [({}, ["warning"]), ({"protect": True}, ["error"]), ({"retainOnDelete": True}, []), ({"delete": True}, [])],
)
def test_deletes_in_a_preview(cli, more, severities):
    old = entry(pulumi_types.GCP_PERSISTENT_RESOURCE, "legacy", resource(), **more)
    result = cli.check(cli.write("p.json", preview(step("delete", old))))
    assert [each["severity"] for each in result.of("cluster-removed")] == severities


def test_a_failed_preview_is_no_pass(cli):
    diagnostics = [{"severity": "warning", "message": "slow"}, {"severity": "error", "message": "it broke\n"}]
    [error] = cli.check(cli.write("p.json", {"diagnostics": diagnostics})).errors
    assert (error["rule"], error["message"].endswith("it broke")) == ("deployed-state", True)


@pytest.mark.parametrize(
    "content",
    [
        {"version": 3, "deployment": []},
        {"version": 3, "deployment": {"resources": {}}},
        export("text"),
        export(own_pool() | {"urn": "short"}),
        export(own_pool() | {"inputs": [1]}),
        export(own_pool() | {"id": 7}),
        export(entry(pulumi_types.GUARD, "orphan", {})),
        export(entry(pulumi_types.GUARD, "research", {"ignoreChanges": [1]}, "research")),
        preview({"urn": "x"}),
    ],
)
def test_a_malformed_state(cli, content):
    result = cli.check(cli.write("state.json", content))
    assert (result.status, result.out, " should be " in result.err) == (2, "", True)

"""Removals, renames, moves and runs: `check` gives the engine's answer, with the engine's token."""

import json
from datetime import date
from pathlib import Path

import jsonschema
import pytest
import yaml

import twinpool_cli
from tests.cli.samples import (
    ACCOUNT,
    AS_OF,
    IDENTITY,
    deployed_entries,
    engine_review,
    entry,
    export,
    preview,
    spec,
    stack,
    step,
    urn,
)
from twinpool.guard.rollout import Surroundings
from twinpool.guard.tokens import removal_token
from twinpool.guard.wording import ON_ITS_CLUSTERS
from twinpool.model import pulumi_types
from twinpool.stack.project import supplied_by_foundation
from twinpool.stack.settings import Settings
from twinpool.stack.state import Deployment, relevant
from twinpool_policies.reviews.common import Options
from twinpool_policies.reviews.foundation import review_foundation

DEV, LARGER = "Pulumi.dev.yaml", "n1-highmem-16"
REMOVE = removal_token("dev", "research")
LINE = f"research: {{approveRemove: {REMOVE}}}"
ACCOUNT_ID = "/subscriptions/one/resourceGroups/ml/providers/Microsoft.Batch/batchAccounts/exampleml"
FOUNDATION = urn(pulumi_types.FOUNDATION, "foundation")
ON_FOUNDATION = {"pools": spec()["pools"]}


def state(given=None, **more):
    guard, cluster, pool = deployed_entries(given or spec(), **more)
    guard["inputs"] |= {"urns": [guard["urn"]], "names": ["research"], "edits": 0, "fromConfig": True}
    keeper = entry(pulumi_types.KEEPER, "research", {"edits": 0}, "research", id="keeper")
    return [guard, cluster, pool | {"id": ACCOUNT_ID + pool["id"], "retainOnDelete": True}, keeper]


def foundation_state():
    def child(kind, inputs, arm_id):
        return entry(f"{pulumi_types.FOUNDATION}${kind}", "foundation", inputs, id=arm_id) | {
            "type": kind,
            "parent": FOUNDATION,
        }

    return [
        entry(pulumi_types.FOUNDATION, "foundation", {}),
        child(pulumi_types.RESOURCE_GROUP, {}, ACCOUNT_ID.partition("/providers/")[0]),
        child(pulumi_types.BATCH_ACCOUNT, {"location": "eastus"}, ACCOUNT_ID),
        *state(spec(batch=supplied_by_foundation(*ACCOUNT.values(), IDENTITY))),
    ]


def engine_token(new, around):
    deployed = Deployment(relevant(state())).cluster(urn(pulumi_types.CLUSTER, "research"))
    return engine_review(new, deployed, around).review.token


def with_keys(config, keys):
    return {"config": config["config"] | keys}


def compare(cli, old, new, **more):
    return cli.check(cli.write(DEV, new), "--against", cli.write("old.json", old), **more)


def rules(result):
    return [finding["rule"] for finding in result.findings]


either_old_side = pytest.mark.parametrize("old", [stack(research=spec()), export(*state())], ids=["config", "export"])


@pytest.mark.parametrize(
    "new",
    [
        stack(),
        stack(reserch=spec()),
        with_keys(stack(), {"training:clusters": None, "research": spec()}),
        {"config": {"gcp:region": "us-central1"}},
        None,
    ],
    ids=["emptied", "misspelt", "mis-indented", "key-gone", "file-deleted"],
)
def test_an_entry_that_vanishes_by_a_slip_is_an_error_with_the_line_that_removes_it(project, new):
    project.write(DEV, stack(research=spec()))
    project.commit()
    if new:
        project.write(DEV, new)
        assert compare(project, export(*state()), new).errors[0]["fix"].endswith(LINE)
    else:
        Path(DEV).unlink()
    [error] = project.check(".", "--base", "HEAD").errors
    assert (error["rule"], error["fix"].endswith(LINE)) == ("cluster-removed", True)


@pytest.mark.parametrize("old", [spec("n1-standard-7"), {"pools": 3}, {"approveRemove": "abcdef01"}])
def test_an_entry_that_may_not_be_deployed_warns_with_the_line(project, old):
    result = compare(project, stack(research=old), stack())
    assert (result.status, [each["fix"].endswith(LINE) for each in result.findings]) == (0, [True])


@either_old_side
@pytest.mark.parametrize("rest", [{}, spec()])
def test_an_approved_removal_lists_what_goes_and_the_saving(project, old, rest):
    result = compare(project, old, stack(research=rest | {"approveRemove": REMOVE}))
    assert (result.status, rules(result)) == (0, ["replace-approved"])
    assert [change["effect"] for change in result.changes] == ["removed, destructive"] * 2
    [cost] = result.json["costs"]
    assert cost["change"]["idleMonthlyUsd"] == -cost["before"]["idleMonthlyUsd"] < 0
    [error] = compare(project, old, stack(research=rest | {"approveRemove": "abcdef01"})).errors
    assert error["fix"].endswith(LINE)


def test_a_removed_entry_may_then_vanish(project):
    removed = {"approveRemove": REMOVE}
    guard = entry(pulumi_types.GUARD, "research", {"spec": removed}, "research", id="guard")
    for old in (stack(research=removed), export(guard)):
        assert compare(project, old, stack()).json == {"findings": [], "changes": [], "costs": []}


def test_a_cluster_that_the_program_declares_is_not_missed_in_config(project):
    guard, *children = state()
    guard["inputs"]["fromConfig"] = False
    assert compare(project, export(guard, *children), stack()).findings == []


@pytest.mark.parametrize("format", ["text", "json", "markdown"])
def test_plan_shows_a_removed_entry(project, format):
    project.write(DEV, stack(research={"approveRemove": REMOVE}))
    result = project.run("plan", "--format", format)
    assert (result.status, "nothing on either cloud" in result.out) == (0, True)


def test_editors_need_pools_unless_the_cluster_goes():
    schema = json.loads((Path(twinpool_cli.__file__).parent / "templates/stack.schema.json").read_text())
    valid = jsonschema.Draft7Validator(schema).is_valid
    assert [valid(stack(a=each)) for each in ({"approveRemove": REMOVE}, spec(), {})] == [True, True, False]


@pytest.mark.parametrize(
    "name", ["research", "a name, with: spaces and enough words in it to pass the width of a line"]
)
@pytest.mark.parametrize("format", ["text", "markdown", "github", "sarif"])
def test_each_approval_is_a_line_to_copy(project, format, name):
    out = compare(project, stack(**{name: spec()}, other=spec()), stack(other=spec(LARGER)), format=format).out
    if format == "sarif":
        out = "\n".join(each["message"]["text"] for each in json.loads(out)["runs"][0]["results"])
    lines = out.replace("%0A", "\n").splitlines()
    replace, remove = (yaml.safe_load(line) for line in lines if "approveRe" in line)
    assert (list(replace), remove) == (["approveReplace"], {name: {"approveRemove": removal_token("dev", name)}})


@either_old_side
def test_a_previous_name_is_no_change(project, old):
    result = compare(project, old, stack(vision=spec(previousNames=["older", "research"])))
    assert result.json == {"findings": [], "changes": [], "costs": []}
    assert rules(compare(project, old, stack(vision=spec(LARGER, previousNames=["research"])))) == ["replace-approval"]


def test_a_previous_name_does_not_hide_the_loss_of_one_of_two_clusters(project):
    result = compare(project, stack(research=spec(), vision=spec()), stack(vision=spec(previousNames=["research"])))
    assert [error["fix"].endswith(LINE) for error in result.errors] == [True]


@pytest.mark.parametrize("other", [{"old": spec()}, {"first": spec(previous_names=["old"])}])
def test_a_previous_name_belongs_to_one_entry(project, other):
    [error] = project.check(project.write(DEV, stack(**other, new=spec(previousNames=["old"])))).errors
    assert error["path"].endswith("new.previousNames[0]")


@either_old_side
def test_a_generation_takes_the_engines_token_also_in_a_list(project, old):
    new = spec(generation="2027-02")
    token = engine_token(new, Surroundings())
    refused = compare(project, old, stack(research=new))
    assert (refused.status, refused.tokens) == (1, {token})
    assert compare(project, old, stack(research=new | {"approveReplace": ["abcdef01", token]})).status == 0


def submitting(image="example/t:1", secret="a", **more):
    container = {"imageUri": image, "env": [{"name": "KEY", "value": {"secure": secret}}]}
    return spec(
        workloads={"t": {"workerPoolSpecs": [{"pool": "cpu", "containerSpec": container}], "submit": True} | more}
    )


@pytest.mark.parametrize(
    ("new", "effect"),
    [
        (submitting("example/t:2"), "a new run, refused while a run is under way"),
        (submitting(labels={"team": "ml"}), "a new run, refused while a run is under way"),
        (submitting(secret="b"), "a new run, refused while a run is under way, if it differs"),
        (submitting(submit=False), "no longer submitted, refused while a run is under way"),
        (spec(), "no longer submitted, refused while a run is under way"),
        (spec(cancelJobsOnDelete=True), "no longer submitted, cancels a run under way"),
    ],
)
def test_an_edit_of_a_submitted_workload_is_a_change(project, new, effect):
    result = compare(project, stack(research=submitting()), stack(research=new))
    assert (result.status, [each["effect"] for each in result.changes if each["cloud"] == "vertex"]) == (0, [effect])


def test_a_smaller_ray_cluster_warns(project):
    def ray(count):
        runtime = {"raySpec": {"imageUri": "us-docker.pkg.dev/vertex-ai/training/ray-cpu.2-47.py311"}}
        workers = {"workers": {"machineType": LARGER, "replicaCount": count}}
        pools = {"cpu": {"replicaCount": 1}} | workers
        runtime["raySpec"]["headNodeResourcePoolId"] = "cpu"
        return stack(research=spec(pools=pools, vertex={"resourceRuntimeSpec": runtime}))

    result = compare(project, ray(40), ray(4))
    assert (result.status, [project.line(each) for each in result.of("ray-shrink")]) == (0, ["replicaCount: 4"])


def in_subscription(name, **more):
    return with_keys(stack(research=spec(**more)), {"azure-native:subscriptionId": name})


@pytest.mark.parametrize("old", [in_subscription("one"), export(*state())], ids=["config", "export"])
def test_another_subscription_replaces_the_pools(project, old):
    token = engine_token(spec(), Surroundings(subscription="two"))
    assert compare(project, old, in_subscription("ONE")).changes == []
    refused = compare(project, old, in_subscription("two"))
    assert (refused.status, refused.tokens) == (1, {token})
    assert compare(project, old, in_subscription("two", approveReplace=token)).status == 0


@pytest.mark.parametrize("old", [stack(research=ON_FOUNDATION), export(*foundation_state())], ids=["config", "export"])
@pytest.mark.parametrize(
    ("location", "batch", "line"),
    [
        ("westus2", {}, "azure-native:location: westus2"),
        ("eastus", {"location": "westus2"}, "location: westus2"),
        ("eastus", {"accountName": "another"}, "accountName: another"),
        ("eastus", {"resourceGroupName": "another"}, "resourceGroupName: another"),
    ],
)
def test_a_foundations_move_needs_one_token_on_it_or_on_all_its_clusters(project, old, location, batch, line):
    def moved(first=None, second=None, own=None):
        clusters = {"research": ON_FOUNDATION | {"approveReplace": first}, "apart": spec()}
        clusters["second"] = ON_FOUNDATION | {"approveReplace": second}
        foundation = {"vertex": {"enabled": False}, "batch": batch, "approveReplace": own}
        keys = {"azure-native:location": location} | ({"training:foundation": foundation} if batch or own else {})
        return compare(project, old, with_keys(stack(**clusters), keys))

    account = Deployment(relevant(foundation_state())).account(FOUNDATION)
    options = Options(Settings(), date.fromisoformat(AS_OF), "training", "dev")
    token = review_foundation("foundation", account, {"location": location} | batch, [], ON_ITS_CLUSTERS, options).token
    refused = moved()
    assert ([project.line(error) for error in refused.errors], refused.tokens) == ([line], {token})
    assert [each.status for each in (moved(token), moved(token, [token]), moved(own=token))] == [1, 0, 0]


def test_undoing_a_change_that_failed_halfway_needs_no_token(project):
    """A pool was added, and Vertex AI stocked out: the state holds the old cluster, and a successor that never ran."""
    added = spec(pools={"more": {"machineType": LARGER}})
    guard, cluster, *rest = state()
    failed = deployed_entries(added)[1] | {
        "id": f"{cluster['id']}-2",
        "outputs": {"incomplete": True, "state": "ERROR"},
    }
    guard["inputs"] |= {"spec": added, "edits": 1}
    result = compare(project, export(guard, failed, cluster | {"delete": True}, *rest), stack(research=spec()))
    assert result.json == {"findings": [], "changes": [], "costs": []}


def refused_state():
    guard, *children = state()
    guard["inputs"] |= {"spec": engine_review(spec(LARGER)).spec, "edits": 1}
    return [guard, *children]


def test_a_refused_spec_in_an_exports_guard_is_not_taken_as_deployed(project):
    old, token = export(*refused_state()), engine_token(spec(LARGER), Surroundings())
    assert compare(project, old, stack(research=spec())).json == {"findings": [], "changes": [], "costs": []}
    again = compare(project, old, stack(research=spec(LARGER)))
    assert (again.status, again.tokens, again.json["costs"][0]["change"]["idleMonthlyUsd"] > 0) == (1, {token}, True)
    shown = project.check(project.write("p.json", preview(*(step("same", each, each) for each in refused_state()))))
    assert (shown.status, shown.tokens) == (1, {token})


def saved_change(cli, form, old, new):
    if form == "export":
        return cli.check(cli.write("new.json", export(*new)), "--against", cli.write("old.json", export(*old)))
    after = {each["urn"]: each for each in new}
    steps = (step("update" if each["urn"] in after else "delete", each, after.get(each["urn"])) for each in old)
    return cli.check(cli.write("p.json", preview(*steps)))


@pytest.mark.parametrize("form", ["export", "preview"])
def test_a_cluster_that_leaves_a_saved_state(cli, form):
    vanished = saved_change(cli, form, state(), [])
    assert [(each["severity"], each["fix"].endswith(LINE)) for each in vanished.findings] == [("error", True)]
    guard = state()[0]
    guard["inputs"]["spec"] = {"approveRemove": REMOVE}
    approved = saved_change(cli, form, state(), [guard])
    assert (approved.status, rules(approved), len(approved.json["costs"])) == (0, ["replace-approved"], 2)
    retained = [each | {"retainOnDelete": True} for each in state()]
    assert saved_change(cli, form, retained, []).json == {"findings": [], "changes": [], "costs": []}


def test_a_cluster_that_is_renamed_between_exports_stays(cli):
    renamed = [
        each | {key: each[key].replace("::research", "::vision") for key in ("urn", "parent")} for each in state()
    ]
    result = saved_change(cli, "export", state(), renamed)
    assert (result.findings, result.changes) == ([], [])


def test_a_preview_of_destroy_needs_no_token(cli):
    result = saved_change(cli, "preview", [*state(), entry(pulumi_types.STACK, "training-dev", {})], [])
    assert (result.findings, len(result.changes)) == ([], 2)


@pytest.mark.parametrize("value", [None, 7, "text", [7], {"a": [None]}])
def test_a_malformed_entry_is_never_a_crash(project, value):
    keys = ("id", "parent", "created", "inputs", "outputs")
    inputs = ("spec", "names", "edits", "location", "subscription", "movedAccounts")
    statuses = set()
    entries = [*foundation_state(), entry(pulumi_types.STACK, "training-dev", {})]
    for index, each in enumerate(entries):
        edits = [{key: value} for key in keys] + [{"inputs": each["inputs"] | dict.fromkeys(inputs, value)}]
        edits += [{"inputs": each["inputs"] | {key: value}} for key in inputs if index == 3]
        for edit in edits:
            old = export(*entries[:index], each | edit, *entries[index + 1 :])
            statuses.add(compare(project, old, stack(research=ON_FOUNDATION)).status)
            statuses.add(project.check("old.json").status)
            statuses.add(project.check(project.write("empty.json", export()), "--against", "old.json").status)
    assert statuses == {0, 1, 2}

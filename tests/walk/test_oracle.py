"""The oracle on made-up ledgers."""

import pytest

from tests.walk.oracle import Asked, Thing, judge, key_of

ACCOUNT = "/subscriptions/1/resourceGroups/ml/providers/Microsoft.Batch/batchAccounts/base"


def entry(kind, full_id, *work, created="monday"):
    created = None if kind == "account" else created
    return {"kind": kind, "name": full_id.rpartition("/")[2], "id": full_id, "created": created, "work": [*work]}


def key(lost):
    return key_of(lost["kind"], lost["id"], lost["created"])


CLUSTER = entry("cluster", "locations/us/persistentResources/alpha-1")
POOL = entry("pool", f"{ACCOUNT}/pools/alpha-main-1")
HANDMADE = entry("pool", f"{ACCOUNT}/pools/byhand")
OWN_RUN = entry("run", "customJobs/1", "1")
OTHER_RUN = entry("run", "customJobs/2", "2")
TASKS = entry("tasks", f"{ACCOUNT}/jobs/job-1", "job-1/task-1")
REPLICAS = entry("replicas", CLUSTER["id"], "replicas/main")
THINGS = {
    key(CLUSTER): Thing("cluster", "alpha-1", "alpha"),
    key(POOL): Thing("pool", "alpha-main-1", "alpha", "main"),
    key(HANDMADE): Thing("pool", "byhand", by_hand=True),
    key(OWN_RUN): Thing("run", "1", "alpha", host=key(CLUSTER)),
    key(OTHER_RUN): Thing("run", "2", "alpha", host=key(CLUSTER), by_hand=True),
    key(TASKS): Thing("tasks", "job-1", "alpha", host=key(POOL), by_hand=True),
}
GROUNDS = [("forced", "forced"), ("approved", "token"), ("abandoned", "unfinished")]


def reason(lost, **asked):
    [found] = judge([lost], Asked(THINGS, **asked))
    return found


@pytest.mark.parametrize("lost", [CLUSTER, POOL, OWN_RUN, OTHER_RUN, TASKS, REPLICAS, entry("account", ACCOUNT)])
def test_nothing_may_go_by_default(lost):
    assert reason(lost) is None


@pytest.mark.parametrize(("ground", "expected"), GROUNDS)
def test_a_ground_covers_that_very_resource_and_not_its_namesake(ground, expected):
    asked = {ground: {key(CLUSTER)}}
    assert reason(CLUSTER, **asked) == expected
    assert reason(POOL, **asked) is None
    assert reason(CLUSTER | {"created": "tuesday"}, **asked) is None


@pytest.mark.parametrize(("ground", "expected"), GROUNDS)
def test_work_needs_its_own_clusters_permission_as_well(ground, expected):
    busy, asked = CLUSTER | {"work": ["2"]}, {ground: {key(CLUSTER)}}
    assert reason(busy, **asked) is None
    assert reason(busy, **asked, cancelling={"bravo"}) is None
    assert reason(busy, **asked, cancelling={"alpha"}) == (None if ground == "abandoned" else expected)


def test_permission_to_cancel_destroys_no_capacity_and_no_run_by_itself():
    lost = [CLUSTER, POOL, OWN_RUN, OTHER_RUN, TASKS, REPLICAS]
    assert judge(lost, Asked(THINGS, cancelling={"alpha"})) == [None] * 4 + ["cancelled"] * 2


@pytest.mark.parametrize("asked", [{"edited_runs": {key(OWN_RUN)}}, {"approved": {key(CLUSTER)}}])
def test_an_edit_or_a_token_cancels_a_run_only_with_permission(asked):
    assert reason(OWN_RUN, **asked) is None
    assert reason(OWN_RUN, **asked, cancelling={"alpha"}) == "cancelled"


def test_forcing_cancels_the_run_that_it_names_and_none_on_a_cluster_that_it_names():
    assert reason(OWN_RUN, forced={key(OWN_RUN)}) == "forced"
    assert reason(OWN_RUN, forced={key(CLUSTER)}) is None


def test_destroy_cancels_only_the_stacks_own_runs():
    assert reason(OWN_RUN, destroy=True) == "own run"
    assert reason(CLUSTER | {"work": ["1"]}, destroy=True) == "destroy"
    for lost in (OTHER_RUN, TASKS, CLUSTER | {"work": ["1", "2"]}, CLUSTER | {"work": ["replicas/main"]}):
        assert reason(lost, destroy=True) is None


def test_a_pool_made_by_hand_is_not_covered_by_its_accounts_token():
    account = entry("account", ACCOUNT)
    assert judge([account, HANDMADE], Asked(THINGS, approved={key(account)})) == ["token", None]
    assert judge([account, HANDMADE], Asked(THINGS, destroy=True)) == ["destroy", "destroy"]
    assert reason(HANDMADE, destroy=True) is None

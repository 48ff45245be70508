"""Nothing working is released or passes without its token, whatever the cloud shows."""

import random

import pytest

from tests.support.specs import NO_BATCH, OPTIONS, cluster, deployed_as, pool, review, workload
from twinpool.guard.rollout import VERTEX, Surroundings, run_of, twin
from twinpool.guard.tokens import removal_token
from twinpool.guard.verdict import Outcome
from twinpool.guard.wording import ON_FOUNDATION
from twinpool.model.deployed import Held, Record, Sighting
from twinpool.model.findings import ERROR
from twinpool.model.values import UNKNOWN, Secret, map_leaves, merge
from twinpool_policies.reviews.cluster import review_removal
from twinpool_policies.reviews.foundation import review_foundation

BIGGER, WRONG = "n1-standard-16", "abcdef01"
ACCOUNT = "/subscriptions/one/resourcegroups/ml/providers/microsoft.batch/batchaccounts/training"
MAIN, RUN = twin("main"), run_of("train")
IDS = {VERTEX: "projects/1/locations/l/persistentresources/c", MAIN: f"{ACCOUNT}/pools/p", RUN: "customjobs/1"}
REMOVED = {"approveRemove": removal_token("test", "research")}
SUBMITS = {"train": workload(submit=True)}
FIXED = pool(batch={"poolName": "p"})
EMPTY = {"scaleSettings": {"fixedScale": {"targetDedicatedNodes": 0}}}
SLOTS = {"taskSlotsPerNode": 2}


def deployed(spec, **more):
    """As a state has it, with IDs and names."""

    def held(record, target, **names):
        body = record.current | names
        return record._replace(baseline=body, current=body, held=(Held(IDS[target]),), **more)

    files = deployed_as(spec)
    return files._replace(
        vertex=files.vertex and held(files.vertex, VERTEX, persistentResourceId="c"),
        pools={key: held(record, MAIN, poolName="p") for key, record in files.pools.items()},
        jobs={key: held(record, RUN) for key, record in files.jobs.items()},
    )


def seen(*targets, work=("a job",), **more):
    return Surroundings(sightings={IDS[each]: Sighting(Held(IDS[each]), True, work) for each in targets}, **more)


def judged(new, old, around=None):
    return review(new, old, around=around or Surroundings()).review


def approved(new, old, around=None):
    return judged(new | {"approveReplace": judged(new, old, around).token}, old, around)


def refusals(result):
    return [finding.rule for finding in result.findings if finding.severity == ERROR]


def having(flag, result):
    return {ruling.target for ruling in result.verdict.rulings if getattr(ruling, flag)}


@pytest.mark.parametrize(
    ("new", "around", "lost"),
    [
        (cluster(BIGGER), None, {VERTEX, MAIN}),
        (cluster(generation="2"), None, {VERTEX}),
        (cluster(vertex={"enabled": False}), None, {VERTEX}),
        (cluster(batch=NO_BATCH), None, {MAIN}),
        (cluster(batch=SLOTS), None, {MAIN}),
        (cluster(batch={"accountName": "another"}), None, {MAIN}),
        (cluster(), Surroundings(subscription="two"), {MAIN}),
        (cluster(), Surroundings(subscription="two", moved_accounts=[ACCOUNT]), {MAIN}),
    ],
)
def test_a_token_releases_what_it_names_and_no_more(new, around, lost):
    old = deployed(cluster())
    for tokens in (None, WRONG, [], REMOVED["approveRemove"]):
        refused = judged(new | {"approveReplace": tokens}, old, around)
        assert (refusals(refused), having("loss", refused)) == (["replace-approval"], lost)
        assert not having("released", refused)
    result = approved(new, old, around)
    assert (refusals(result), having("released", result)) == ([], lost)


def test_an_unknown_token_passes_a_preview_but_releases_nothing():
    result = judged(cluster(BIGGER, approveReplace=UNKNOWN), deployed(cluster()))
    assert (refusals(result), having("released", result)) == ([], set())


def test_a_faulty_spec_releases_nothing():
    old = deployed(cluster())
    result = judged(cluster(BIGGER, approveReplace=judged(cluster(BIGGER), old).token, poools={}), old)
    assert (refusals(result), having("released", result)) == (["unknown-field"], set())


@pytest.mark.parametrize("target", [VERTEX, MAIN, RUN])
def test_forcing_releases_that_resource_alone(target):
    spec = cluster(workloads=SUBMITS)
    result = judged(spec, deployed(spec), seen(*IDS, forced=[target]))
    assert (refusals(result), having("released", result)) == ([], {target})


def test_forcing_approves_no_removal():
    result = judged(cluster(batch=NO_BATCH), deployed(cluster()), Surroundings(forced=[MAIN]))
    assert (refusals(result), having("released", result)) == (["replace-approval"], set())


@pytest.mark.parametrize(
    ("old", "new", "can_drain", "busy"),
    [
        (cluster(), cluster(BIGGER), True, set()),
        (cluster(), cluster(batch=NO_BATCH), True, set()),
        (cluster(), cluster(batch=SLOTS), False, {MAIN}),
        (cluster(), cluster(vertex={"enabled": False}), True, {VERTEX}),
        (cluster(pools=FIXED), cluster(BIGGER, pools=FIXED), True, {MAIN}),
        (cluster(pools=FIXED), cluster(BIGGER, pools=pool(batch={"poolName": "q"})), True, set()),
        (cluster(), cluster(BIGGER, vertex={"persistentResourceId": "c"}), True, {VERTEX}),
        (cluster(workloads=SUBMITS), cluster(workloads={"train": workload()}), True, {RUN}),
        (
            cluster(workloads=SUBMITS),
            cluster(workloads={"train": workload(submit=True, labels={"a": "b"})}),
            True,
            {RUN},
        ),
        (cluster(workloads=SUBMITS), cluster(BIGGER, workloads=SUBMITS), True, set()),
    ],
)
def test_work_stops_only_what_cannot_drain(old, new, can_drain, busy):
    before = deployed(old, can_drain=can_drain)
    result = approved(new, before, seen(*IDS))
    assert (having("busy", result), refusals(result)) == (busy, ["work-under-way"] * len(busy))
    assert refusals(approved(new | {"cancelJobsOnDelete": True}, before, seen(*IDS))) == []
    on_vertex = approved(merge(new, {"vertex": {"cancelJobsOnDelete": True}}), before, seen(*IDS))
    assert having("busy", on_vertex) == busy - {VERTEX}


@pytest.mark.parametrize(
    ("more", "busy"),
    [({}, {*IDS}), ({"vertex": {"cancelJobsOnDelete": True}}, {MAIN}), ({"cancelJobsOnDelete": True}, set())],
)
def test_an_approved_removal_waits_for_work(more, busy):
    result = judged(REMOVED | more, deployed(cluster(workloads=SUBMITS)), seen(*IDS))
    assert (having("busy", result), having("released", result)) == (busy, {*IDS})
    assert (result.verdict.outcome is Outcome.REFUSED) == bool(busy)


@pytest.mark.parametrize(
    "spec",
    [{}, {"approveRemove": WRONG}, {"approveRemove": removal_token("prod", "research")}, {"cancelJobsOnDelete": True}],
)
def test_a_removal_takes_its_own_token(spec):
    spec = spec | {"approveReplace": REMOVED["approveRemove"]}
    result = review_removal("research", spec, OPTIONS, deployed(cluster())).review
    assert (refusals(result), having("released", result)) == (["cluster-removed"], set())
    assert result.token == REMOVED["approveRemove"]


def test_a_retained_cluster_goes_freely_and_nothing_is_released():
    result = review_removal("research", {}, OPTIONS, deployed(cluster())._replace(retained=True), seen(*IDS)).review
    assert (result.findings, result.verdict.rulings) == ([], [])


@pytest.mark.parametrize("new", [REMOVED, cluster(batch=NO_BATCH, protect=False)])
def test_no_token_removes_what_is_protected(new):
    old = deployed(cluster(protect=True))
    assert refusals(approved(new, old)) == ["cluster-removed"]
    assert refusals(approved(new, old, Surroundings(ignores_protection=True))) == []


def test_an_empty_pool_is_guarded_once_the_cloud_shows_nodes():
    spec = cluster(batch=EMPTY, vertex={"enabled": False})
    old, around = deployed(spec), seen(MAIN, work=())
    changed = merge(spec, {"batch": SLOTS})
    assert (refusals(judged(changed, old)), refusals(judged(changed, old, around))) == ([], ["replace-approval"])
    assert review_removal("research", {}, OPTIONS, old).review.findings == []
    assert refusals(review_removal("research", {}, OPTIONS, old, around).review) == ["cluster-removed"]
    moved = judged(spec, old, around._replace(subscription="two"))
    assert (refusals(moved), having("released", moved)) == (["replace-approval"], set())


def test_a_drifted_pool_takes_a_second_token():
    old, new, around = deployed(cluster(batch=EMPTY)), cluster(BIGGER, batch=EMPTY), seen(MAIN, work=())
    first = judged(new, old).token
    assert judged(new, old, around).token == first
    half = judged(new | {"approveReplace": first}, old, around)
    assert (refusals(half), having("released", half)) == (["replace-approval"], {VERTEX})
    assert f"[{first}, {half.token}]" in half.findings[-1].fix
    assert refusals(judged(new | {"approveReplace": half.token}, old, around)) == ["replace-approval"]
    both = judged(new | {"approveReplace": [first, half.token]}, old, around)
    assert (refusals(both), having("released", both)) == ([], {VERTEX, MAIN})


@pytest.mark.parametrize("pools", [{}, FIXED])
def test_pools_follow_an_account_whose_move_is_approved_and_drain(pools):
    old, new = deployed(cluster(pools=pools)), cluster(pools=pools, batch={"accountName": "another"})
    result = judged(new, old, seen(MAIN, moved_accounts=[ACCOUNT]))
    assert (refusals(result), having("released", result)) == ([], {MAIN})
    assert refusals(judged(new, old, Surroundings(moved_accounts=[f"{ACCOUNT}2"]))) == ["replace-approval"]


@pytest.mark.parametrize(
    ("machine", "account", "around", "adopted"),
    [
        (BIGGER, ACCOUNT, {}, True),
        ("n1-standard-32", ACCOUNT, {}, False),
        (BIGGER, f"{ACCOUNT}2", {}, False),
        (BIGGER, ACCOUNT, {"subscription": "two"}, False),
        (BIGGER, ACCOUNT, {"forced": [MAIN]}, False),
    ],
)
def test_a_stray_is_adopted_only_if_it_is_the_pool_that_is_wanted(machine, account, around, adopted):
    old, new = deployed(cluster()), cluster(BIGGER)
    name = review(new, old).rollout.pools["main"]["poolName"]
    stray = Sighting(Held(f"{account}/pools/{name}"), True, body=review(cluster(machine)).plan.pools["main"])
    result = review(new, old, around=Surroundings(strays={"main": [stray]}, **around))
    assert (bool(result.rollout.adopted), result.rollout.pools["main"]["poolName"] == name) == (adopted, adopted)
    assert refusals(result.review) == ["replace-approval"]


@pytest.mark.parametrize("users", [[("ann", "two")], [("bob", "one")], [("ann", "one"), ("bob", "two")], []])
def test_a_list_that_holds_a_secret_gives_one_token_however_it_is_stored(users):
    def with_users(*pairs):
        return cluster(batch={"userAccounts": [{"name": name, "password": Secret(word)} for name, word in pairs]})

    in_leaf = deployed(with_users(("ann", "one")))
    record = in_leaf.pools["main"]
    hidden = map_leaves(record.current["userAccounts"], lambda leaf: leaf if type(leaf) is Secret else Secret(leaf))
    body = record.current | {"userAccounts": hidden}
    throughout = in_leaf._replace(pools={"main": record._replace(baseline=body, current=body)})
    assert judged(with_users(*users), in_leaf).token == judged(with_users(*users), throughout).token is not None
    assert judged(with_users(("ann", "one")), throughout).verdict.outcome is Outcome.SAFE


def foundation(wanted, *tokens, own_group=True):
    body = {"location": "eastus", "accountName": "made", "resourceGroupName": "ml", "ownGroup": own_group}
    return review_foundation(
        "foundation", Record.of(body), {"location": "eastus"} | wanted, tokens, ON_FOUNDATION, OPTIONS
    )


@pytest.mark.parametrize("wanted", [{"location": "westus2"}, {"accountName": "other"}, {"resourceGroupName": "other"}])
def test_a_foundation_moves_only_with_its_token(wanted):
    refused = foundation(wanted, WRONG, foundation({"location": "westus3"}).token)
    assert (refusals(refused), having("released", refused)) == (["replace-approval"], set())
    result = foundation(wanted, refused.token)
    assert (refusals(result), len(having("released", result))) == ([], 1)


def test_what_moves_a_foundation():
    assert foundation({"location": "East US", "accountName": "made"}).findings == []
    assert refusals(foundation({}, own_group=False)) == ["replace-approval"]
    assert refusals(foundation({"resourceGroupName": "ML"})) == ["cluster-spec"]
    assert foundation({"location": UNKNOWN}).verdict.outcome is Outcome.UNDETERMINED


# Each edit, and what it ends
EDITS = [
    ({"pools": pool(machineType=BIGGER)}, {VERTEX, MAIN}),
    ({"generation": "2"}, {VERTEX}),
    ({"labels": {"team": "ml"}}, {VERTEX}),
    ({"vertex": {"enabled": False}}, {VERTEX}),
    ({"batch": SLOTS}, {MAIN}),
    ({"batch": {"accountName": "another"}}, {MAIN}),
    ({"cancelJobsOnDelete": True}, set()),
    ({"previousNames": ["vision"]}, set()),
]


@pytest.mark.parametrize("seed", range(60))
def test_following_the_refusals_releases_exactly_what_the_edits_end(seed):
    chance = random.Random(seed)
    new = start = cluster(batch=chance.choice([{}, EMPTY]))
    old, ended = deployed(start), set()
    for edit, ends in chance.sample(EDITS, chance.randint(1, 3)):
        new, ended = merge(new, edit), ended | ends
    subscription = chance.choice([None, "ONE", "two"])
    ended |= {MAIN} if subscription == "two" else set()
    around, tokens = seen(VERTEX, MAIN, work=(), subscription=subscription), [WRONG]

    result = judged(new | {"approveReplace": tokens}, old, around)
    assert (bool(refusals(result)), having("released", result)) == (bool(ended), set())
    for _ in range(2):
        if refusals(result):
            tokens.append(result.token)
            result = judged(new | {"approveReplace": tokens}, old, around)
    assert (refusals(result), having("released", result)) == ([], ended)
    # The same tokens approve no further loss.
    further = merge(new, {"pools": pool(machineType="n1-standard-32"), "approveReplace": tokens})
    assert refusals(judged(further, old, around)) == ["replace-approval"]

"""The edges of the guard: unknown values, going back, rules that crash, and limits."""

import pytest

from tests.support.specs import ADDRESS, NO_BATCH, OPTIONS, cluster, deployed_as, errors, pool, review
from twinpool.kinds.table import KINDS
from twinpool.model import pulumi_types
from twinpool.model.deployed import Record
from twinpool.model.findings import ERROR
from twinpool.model.values import UNKNOWN
from twinpool.schema.vertex import PERSISTENT_RESOURCE
from twinpool_policies.reviews.resource import Subject, review_resource
from twinpool_policies.rule import CHECKS

BIGGER = "n1-standard-16"


def lone(machine="n1-standard-8", **more):
    return ADDRESS | {"resourcePools": [{"machineSpec": {"machineType": machine}, "replicaCount": 2}], **more}


def review_lone(inputs, before=None):
    deployed = before and Record.of(before)
    subject = Subject(KINDS[pulumi_types.PERSISTENT_RESOURCE], "gpus", inputs, deployed=deployed)
    return review_resource(subject, OPTIONS)[0]


def rules(verdict):
    return {finding.rule for finding in verdict.findings}


@pytest.mark.parametrize(
    "judge",
    [
        lambda **more: (
            (
                review(
                    cluster(BIGGER, batch=NO_BATCH, pools=pool(replicaCount=UNKNOWN), **more), cluster(batch=NO_BATCH)
                )
            ).review
        ),
        lambda **more: review_lone(lone(BIGGER, displayName=UNKNOWN, **more), lone(displayName="gpus")),
    ],
    ids=["cluster", "lone"],
)
def test_an_unknown_value_does_not_approve_a_destructive_change_that_has_no_token(judge):
    refused = judge()
    assert rules(refused) == {"replace-approval", "replace-unknown"} and refused.token
    # The final token cannot be known yet, so any passes until the value is.
    assert rules(judge(approveReplace="a0000000")) == {"replace-approved", "replace-unknown"}


def test_a_change_needs_its_token_only_while_it_puts_present_capacity_at_risk():
    before, after = cluster(batch=NO_BATCH), cluster(BIGGER, batch=NO_BATCH)
    deployed = deployed_as(before)
    refused = review(after, deployed).review
    assert rules(refused) == {"replace-approval"} and refused.token

    # The replacement runs, and the old cluster only awaits deletion.
    replaced = deployed._replace(vertex=deployed.vertex._replace(current=deployed_as(after).vertex.current))
    carried_on = review(after, replaced).review
    assert (carried_on.findings, carried_on.token) == ([], None)
    assert rules(review(cluster("n1-standard-32", batch=NO_BATCH), replaced).review) == {"replace-approval"}


@pytest.mark.parametrize(
    "judge", [lambda: review(cluster()).review, lambda: review_lone(lone())], ids=["cluster", "lone"]
)
def test_a_rule_that_crashes_is_an_error(monkeypatch, judge):
    def crash(node, context):
        raise KeyError("a value of the user's")

    assert not [finding for finding in judge().findings if finding.severity == ERROR]
    rule = CHECKS[PERSISTENT_RESOURCE][0][0]
    monkeypatch.setitem(CHECKS, PERSISTENT_RESOURCE, [(rule, crash), *CHECKS[PERSISTENT_RESOURCE]])
    [finding] = [finding for finding in judge().findings if finding.severity == ERROR]
    assert finding.rule == rule.name and "crashed with KeyError" in finding.message
    assert "a value of the user's" not in finding.text


@pytest.mark.parametrize(
    ("rule", "limit"), [("budget", {"peakMonthlyUsd": 1}), ("quota", {"custom_model_training_cpus": 1})]
)
def test_a_change_over_a_limit_is_still_given_its_token_and_a_faulty_one_is_not(rule, limit):
    token = review(cluster(BIGGER), cluster()).review.token
    over = review(cluster(BIGGER, **{rule: limit}), cluster())
    assert {finding.rule for finding in errors(over)} == {rule, "replace-approval"}
    assert token and over.review.token == token

    approved = review(cluster(BIGGER, approveReplace=token, **{rule: limit}), cluster())
    assert {finding.rule for finding in errors(approved)} == {rule}

    faulty = review(cluster(BIGGER, lables={}, **{rule: limit}), cluster())
    assert {finding.rule for finding in errors(faulty)} == {rule, "unknown-field"} and faulty.review.token is None

"""Pulumi masks a secret only where it stands verbatim, so a plan must hold no other form of one."""

import base64
import os
import shlex

import pytest

from tests.support.specs import cluster, errors, planned, pool, review
from twinpool import mig
from twinpool.model.changes import IN_PLACE
from twinpool.model.values import Secret, reveal

ADMIN = {"autoUser": {"scope": "Pool", "elevationLevel": "Admin"}}
COMMAND = """printf  [%s] $NODE "a  b" '`id`' * ; "it's" é SECRET-token"""


def partitioned(task, own=None):
    settings = {"batch": {"startTask": own}} if own else {}
    return cluster("a2-ultragpu-1g", pools=pool(gpuPartitionSize="1g.10gb", **settings), batch={"startTask": task})


def line_of(spec):
    return reveal(planned(spec).pools["main"]["startTask"]["commandLine"])


def script_in(line):
    return base64.b64decode(max(line.split(), key=len)).decode()


@pytest.mark.parametrize(
    "spec",
    [
        partitioned({"commandLine": Secret(COMMAND)}),
        partitioned(Secret({"commandLine": COMMAND, "userIdentity": ADMIN})),
        partitioned({"commandLine": "true"}, {"commandLine": Secret(COMMAND)}),
        partitioned({"commandLine": COMMAND, "userIdentity": {"userName": Secret("SECRET-user")}}),
    ],
)
def test_a_secret_start_command_is_verbatim_and_not_encoded(spec):
    line = line_of(spec)
    assert line.endswith(f" {COMMAND}")
    assert "SECRET-" not in script_in(line)
    assert type(planned(spec).pools["main"]["startTask"]["commandLine"]) is Secret


def test_a_plain_command_keeps_its_form_beside_other_secrets():
    plain = line_of(partitioned({"commandLine": "true"}))
    variables = [{"name": "A", "value": Secret("SECRET-value")}]
    assert line_of(partitioned({"commandLine": "true", "environmentSettings": variables})) == plain
    assert line_of(partitioned({"commandLine": Secret(COMMAND)}, {"commandLine": "true"})) == plain


def test_a_pool_with_the_encoded_form_is_updated_in_place():
    result = review(partitioned({"commandLine": Secret(COMMAND)}), before=partitioned({"commandLine": COMMAND}))
    [change] = [change for changes in result.review.changes.values() for change in changes]
    assert (change.path, change.effect, errors(result)) == (("startTask", "commandLine"), IN_PLACE, [])


def test_a_secret_command_gets_the_same_words_and_stays_off_the_disk(node):
    run = node.start(user_task={"commandLine": COMMAND, "userIdentity": ADMIN}, secret=True)
    assert run.stdout.endswith("slices are ready\n[$NODE][a  b][`id`][*][;][it's][é][SECRET-token]")
    assert "SECRET-" not in (node.root / "wd/twinpool-start.sh").read_text()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change user")
def test_a_secret_command_runs_as_its_user(node):
    run = node.start(user_task={"commandLine": "id -un", "userIdentity": {"userName": "nobody"}}, secret=True)
    assert (run.returncode, run.stdout.split()[-1]) == (0, "nobody")


@pytest.mark.parametrize("command", ["echo 'open", " ", "x" * 20_000], ids=["unbalanced", "empty", "long"])
def test_a_faulty_secret_command_is_refused(command):
    with pytest.raises(ValueError, match=r"^startTask\.commandLine "):
        mig.start_task(profile="1g.10gb", instances_per_gpu=7, gpus=1, user_task={"commandLine": command}, secret=True)


@pytest.mark.parametrize(
    ("word", "whole"), [("it's a secret", True), ('a "$b" `c` \\', True), ('it\'s "$b"', False), ("it's\\", False)]
)
def test_a_tasks_secret_argument_stays_whole_if_any_quotes_can_hold_it(word, whole):
    container = {"imageUri": "example/trainer:1.0", "command": ["train"], "args": [Secret(word)]}
    spec = cluster(workloads={"train": {"workerPoolSpecs": [{"pool": "main", "containerSpec": container}]}})
    line = reveal(planned(spec).tasks)["train"][0]["task"]["commandLine"]
    assert shlex.split(line)[-1] == word
    assert (word in line) == whole

"""The stack, backend and settings are the engine's own, however it was started."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.engine.test_pack import GCP_CLUSTER
from tests.support.specs import NO_BATCH, cluster, pool
from tests.support.stack import PACK, engine_is_current, needs_current, token_in
from twinpool_cli.commands.install_plugin import PLUGIN

CATALOG = {"settings": {"catalog": {"machines": {"n2-standard-128": {"vcpus": 128, "memoryGb": 512}}}}}
AUTOMATION = """
import os, sys
from pulumi import automation
from pulumi_twinpool import Cluster

def program():
    Cluster("research", pools={"a": {"machine_type": sys.argv[2]}}, vertex={"project": "example-ml", "location": "us-central1"})

if sys.argv[1] == "inline":
    stack = automation.create_or_select_stack("inline", "training", program)
else:
    stack = automation.select_stack("test", work_dir=os.getcwd())
    os.chdir("/")
try:
    stack.destroy() if sys.argv[2] == "destroy" else stack.up()
except automation.CommandError as error:
    sys.exit(str(error).replace("Traceback", ""))
"""


def test_another_selected_stack_is_never_taken_for_this_one(stack, tmp_path):
    def declare(machine, count):
        pools = [{"id": "a", "machineSpec": {"machineType": machine}, "replicaCount": 1}]
        stack.program(GCP_CLUSTER.format(count=count) + f'    PersistentResource("gpus", resource_pools={pools})')

    declare("n1-standard-8", 1)
    stack.up()
    stack.pulumi("stack", "init", "empty")
    renamed, found = tmp_path / "bin", Path(shutil.which("pulumi", path=stack.env["PATH"])).resolve()
    renamed.mkdir()
    shutil.copy(found, renamed / "iac")
    for host in found.parent.glob("pulumi-*"):
        (renamed / host.name).symlink_to(host)

    declare("n1-standard-8", 2)
    stack.env["PULUMI_STACK"] = "empty"
    assert "immutable-field" in stack.pulumi("up", "-yfs", "test", *PACK, fails=True)
    del stack.env["PULUMI_STACK"]
    project, stack.folder = stack.folder, tmp_path
    assert "immutable-field" in stack.run(renamed / "iac", "-C", project, "pre", "-stest", *PACK, fails=True)
    stack.folder = project
    declare("n1-standard-16", 1)
    assert token_in(stack.pulumi("up", "-yfs", "test", "-m", "-sempty", fails=True))
    stack.run(renamed / "iac", "down", "-yfs", "test")
    assert not stack.cloud.clusters()


@needs_current
def test_options_may_come_from_variables(stack):
    stack.configure(research=cluster("n2-standard-128", pools=pool(replicaCount=1), batch=NO_BATCH))
    stack.pulumi("stack", "init", "empty")
    given = {"STACK": "test", "POLICY_PACK": PACK[1], "POLICY_PACK_CONFIG": stack.write("pack.json", CATALOG)}
    stack.env |= {f"PULUMI_OPTION_{name}": value for name, value in given.items()} | {"PULUMI_OPTION_FILE": "x"}
    stack.up()
    stack.configure(research=cluster(batch=NO_BATCH))
    assert "[mandatory]  replace-approval" in stack.refused()


@pytest.mark.parametrize("kind", ["inline", "local"])
def test_automation_api_gets_the_settings_and_the_guard(stack, kind):
    def deploy(machine, fails=False):
        stack.configure(research=cluster(machine, pools=pool(replicaCount=1), batch=NO_BATCH))
        return stack.run(sys.executable, "automate.py", kind, machine, fails=fails)

    stack.write("automate.py", AUTOMATION)
    stack.write("policy-config.json", CATALOG)
    deploy("n2-standard-128")
    assert token_in(deploy("n1-standard-8", fails=True))
    if kind == "local" or engine_is_current():  # the SDK refuses the other
        deploy("destroy")
        assert not stack.cloud.clusters()


@pytest.mark.parametrize("command", [PLUGIN[1], [sys.executable, PACK[1]]], ids=["plugin", "pack"])
def test_sigint_ends_it_as_the_engine_expects(command):
    with subprocess.Popen([*command, "127.0.0.1:1"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert int(process.stdout.readline())
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30) == (b"", b"") and process.returncode == 0
        finally:
            process.kill()

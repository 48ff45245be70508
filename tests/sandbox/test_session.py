"""Starting a sandbox, running commands in it, and keeping them away from the user's own accounts."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import pytest

from twinpool_sandbox.plugins import install_plugin
from twinpool_sandbox.session import Sandbox, SandboxError, run

CLUSTER = {"resourcePools": [{"machineSpec": {"machineType": "n1-standard-4"}, "replicaCount": 1}]}
CLUSTERS = "/v1/projects/sandbox-project/locations/us-central1/persistentResources"
RUN = "import sys; from twinpool_sandbox.session import run; sys.exit(run(sys.argv[2:], sys.argv[1], {}))"
WINDS_DOWN = """
import os, signal, sys, urllib.request
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
print("ready", flush=True)
signal.sigwait([signal.SIGINT, signal.SIGTERM])
print(urllib.request.urlopen(os.environ["TWINPOOL_VERTEX_ENDPOINT"] + "/sandbox/state").status)
sys.exit(3)
"""


def test_the_environment_has_none_of_the_users_accounts(tmp_path, monkeypatch):
    theirs = ("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CREDENTIALS", "ARM_CLIENT_SECRET", "AZURE_CLIENT_SECRET")
    theirs += ("PULUMI_ACCESS_TOKEN", "PULUMI_CONFIG_PASSPHRASE_FILE", "PULUMI_BACKEND_URL", "PULUMI_HOME")
    for name in (*theirs, "PULUMI_API", "CLOUDSDK_CONFIG", "CLOUDSDK_AUTH_ACCESS_TOKEN"):
        monkeypatch.setenv(name, "the user's own")
    monkeypatch.setenv("NO_PROXY", "example.invalid")
    monkeypatch.setenv("PATH", os.defpath)
    with Sandbox(tmp_path, {}) as sandbox:
        env = sandbox.env
    assert "the user's own" not in env.values()
    assert all(str(tmp_path) in env[name] for name in ("PULUMI_HOME", "PULUMI_BACKEND_URL", "CLOUDSDK_CONFIG"))
    assert env["TWINPOOL_VERTEX_ENDPOINT"] == env["TWINPOOL_ARM_ENDPOINT"] == sandbox.url
    assert {"example.invalid", "127.0.0.1"} <= set(env["no_proxy"].split(","))
    assert env["PATH"].split(os.pathsep)[0] == str(Path(sys.executable).parent)
    assert (tmp_path / ".gitignore").read_text() == "*\n"


def test_the_users_own_files_are_not_hidden_from_git(tmp_path):
    (tmp_path / "notes.txt").touch()
    with Sandbox(tmp_path, {}):
        ignored = (tmp_path / ".gitignore").read_text().split()
    assert "/cloud.db" in ignored
    assert "*" not in ignored


def test_state_and_faults_are_shared_by_overlapping_runs_and_outlast_them(tmp_path):
    with Sandbox(tmp_path, {}) as outer:
        with Sandbox(tmp_path, {}) as inner:
            inner.cloud.add_cluster("inner", CLUSTER)
        outer.cloud.add_cluster("outer", CLUSTER)
        outer.cloud.inject("stockout")
    with Sandbox(tmp_path, {}) as later:
        assert list(later.cloud.clusters()) == ["inner", "outer"]
        assert [fault["kind"] for fault in later.cloud.pending_faults()] == ["stockout"]


def test_many_connections_stay_open_and_lose_nothing(tmp_path):
    def create_five(sandbox, worker):
        connection, sockets = HTTPConnection(sandbox.url.removeprefix("http://")), set()
        for index in range(5):
            connection.request("POST", f"{CLUSTERS}?persistentResourceId=c{worker}-{index}", json.dumps(CLUSTER))
            connection.getresponse().read()
            sockets.add(connection.sock)
        connection.close()
        return len(sockets - {None})

    with Sandbox(tmp_path, {}) as one, Sandbox(tmp_path, {}) as other, ThreadPoolExecutor(32) as pool:
        assert list(pool.map(create_five, [one, other] * 16, range(32))) == [1] * 32
        assert len(one.cloud.clusters()) == 160


def test_run_returns_the_commands_status(tmp_path):
    assert run(["sh", "-c", "exit 7"], tmp_path, {}) == 7
    assert run(["sh", "-c", "kill -TERM $$"], tmp_path, {}) == 128 + signal.SIGTERM


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_the_server_outlives_a_signal_until_the_command_ends(tmp_path, send, number):
    command = [sys.executable, "-c", RUN, tmp_path, sys.executable, "-c", WINDS_DOWN]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        assert process.stdout.readline() == "ready\n"
        send(process.pid, number)
        assert process.communicate(timeout=20)[0] == "200\n"
    assert process.returncode == 3


def test_what_cannot_run_is_explained(tmp_path):
    with pytest.raises(SandboxError, match="No command"):
        run([], tmp_path, {})
    with pytest.raises(SandboxError, match="no-such-command: command not found"):
        run(["no-such-command"], tmp_path, {})
    with pytest.raises(SandboxError, match="as the sandbox's directory"):
        run(["true"], tmp_path / ".gitignore", {})
    (tmp_path / "cloud.db").write_text("not a database" * 100)
    with pytest.raises(SandboxError, match="Cannot use the state file"):
        run(["true"], tmp_path, {})


def test_starting_imports_neither_pulumi_nor_grpc():
    script = "import sys, twinpool_sandbox.session; print({'pulumi', 'grpc', 'google.protobuf'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_a_launcher_passes_awkward_arguments_and_is_written_once(tmp_path):
    argv = ["printf", "%s|", "it's $HOME; `x`"]
    launcher = install_plugin(tmp_path, "demo", "1.2.3", argv)
    assert launcher == tmp_path / "plugins/resource-demo-v1.2.3/pulumi-resource-demo"
    assert subprocess.check_output([launcher, "a b"], text=True) == "it's $HOME; `x`|a b|"
    first = launcher.stat().st_ino
    assert install_plugin(tmp_path, "demo", "1.2.3", argv).stat().st_ino == first


def test_gcloud_reaches_the_server(served):
    if not shutil.which("gcloud", path=served.env["PATH"]):
        pytest.skip("gcloud is not installed")
    served.cloud.add_cluster("research", CLUSTER)
    command = ["gcloud", "ai", "persistent-resources", "list", "--format=json"]
    listed = json.loads(subprocess.check_output(command, env=served.env))
    assert [each["name"] for each in listed] == [served.cloud.clusters()["research"]["name"]]

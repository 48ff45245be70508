"""Which plugins Pulumi finds in the sandbox, and that it downloads none."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from twinpool_sandbox.session import Sandbox, run

# Brings loopback up (SIOCSIFFLAGS, IFF_UP) in a new network namespace, and runs a command in a sandbox there.
RUN_OFFLINE = """
import fcntl, socket, struct, sys
from twinpool_sandbox.session import run
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
sys.exit(run(sys.argv[1:], "sandbox", {}))
"""


def put(folder, *names):
    folder.mkdir(parents=True)
    for name in names:
        (folder / name).write_text(f"#!/bin/sh\necho {folder.name}\n")
        (folder / name).chmod(0o755)


def linked(directory):
    launchers = directory.glob("pulumi-home/plugins/language-*/*")
    return {each.name: subprocess.check_output([each], text=True, timeout=10).strip() for each in launchers}


def test_language_hosts_come_from_beside_the_cli_then_path_then_the_users_home(tmp_path, monkeypatch):
    yaml, java, hcl = (f"pulumi-language-{name}" for name in ("yaml", "java", "hcl"))
    put(tmp_path / "beside", "pulumi", yaml)
    put(tmp_path / "on-path", yaml, java, "pulumi-language-java-exec")
    for folder, host in {"java-v9.0.0": java, "hcl-v1.9.0": hcl, "hcl-v1.10.0": hcl, "hcl-v2.0.0": hcl}.items():
        put(tmp_path / f".pulumi/plugins/language-{folder}", host)
    (tmp_path / ".pulumi/plugins/language-hcl-v2.0.0.partial").touch()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("PULUMI_HOME", raising=False)
    monkeypatch.setenv("PATH", f"{tmp_path}/on-path{os.pathsep}{tmp_path}/missing")
    expected = {yaml: "beside", java: "on-path", hcl: "language-hcl-v1.10.0"}
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))  # the tests' own folder may hold hosts

    assert run([str(tmp_path / "beside/pulumi")], tmp_path / "sandbox", {}) == 0
    assert linked(tmp_path / "sandbox") == expected

    monkeypatch.setenv("PULUMI_HOME", str(tmp_path / "sandbox/pulumi-home"))
    with Sandbox(tmp_path / "sandbox", {}):
        assert linked(tmp_path / "sandbox") == expected | {yaml: "on-path"}


@pytest.mark.engine
@pytest.mark.parametrize(
    "command",
    [
        "package add random@4.16.0",
        "plugin install resource random 4.16.0",
        "plugin install resource other 1.0.0 --server https://plugins.invalid",
    ],
)
def test_downloads_end_at_the_sandboxs_server(served, tmp_path, command):
    cli = shutil.which("pulumi", path=served.env["PATH"])
    if not cli or b"PLUGIN_DOWNLOAD_URL_OVERRIDES" not in Path(cli).read_bytes():
        pytest.skip("this Pulumi CLI cannot redirect downloads")
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rn", "true"], check=False).returncode:
        pytest.skip("without a network namespace, a failure would reach the internet")
    (tmp_path / "Pulumi.yaml").write_text("name: trial\nruntime: python\n")
    offline = ["unshare", "-rn", sys.executable, "-c", RUN_OFFLINE, cli, *command.split()]
    result = subprocess.run(offline, cwd=tmp_path, capture_output=True, text=True, timeout=60, check=False)
    assert result.returncode != 0
    assert "404 HTTP error" in result.stderr and "/sandbox/no-downloads/pulumi-resource-" in result.stderr

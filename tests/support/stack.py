"""A Pulumi project in a temporary folder, run by the real engine against its own sandbox."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest
import yaml

from twinpool.model import pulumi_types
from twinpool.stack import wire
from twinpool_cli.commands.install_plugin import PLUGIN
from twinpool_sandbox.session import Sandbox

ROOT = Path(__file__).parents[2]
PACK = ("--policy-pack", str(ROOT / "policies"))
CONFIG = {"gcp:project": "example-ml", "gcp:region": "us-central1", "azure-native:location": "eastus"}
PRELUDE = """\
import pulumi
from pulumi import ResourceOptions
from pulumi_twinpool import *
"""
_QUIET = os.environ | {"PULUMI_SKIP_UPDATE_CHECK": "true"}
_CHANGING = ("POST", "PUT", "PATCH", "DELETE")


def token_in(output):
    """The one approval token that the output asks for."""
    [token] = set(re.findall(r"approveReplace: ([0-9a-f]{8})\b", output))
    return token


def removal_token_in(output):
    [token] = set(re.findall(r"approveRemove: ([0-9a-f]{8})\b", output))
    return token


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


@functools.cache
def _installed_packages():
    command = [sys.executable, "-m", "pip", "list", "-v", "--format", "json", "--disable-pip-version-check"]
    return subprocess.run(command, capture_output=True, check=True).stdout


@functools.cache
def engine_is_current():
    """`make test-current` puts a current CLI first on PATH. The other is 3.125."""
    version = subprocess.run(["pulumi", "version"], capture_output=True, text=True, env=_QUIET).stdout
    return int(version.split(".")[1]) >= 270


needs_current = pytest.mark.skipif(
    not shutil.which("pulumi") or not engine_is_current(), reason="this CLI lacks the feature: see `make test-current`"
)


class Stack:
    name = "test"

    def __init__(self, folder):
        self.folder = folder / "project"
        self.folder.mkdir()
        self.sandbox = Sandbox(folder / "sandbox", {"twinpool": PLUGIN})
        self.config = dict(CONFIG)

    def __enter__(self):
        self.sandbox.__enter__()
        self.cloud, self.env = self.sandbox.cloud, self.sandbox.env
        self.env["PULUMI_PYTHON_CMD"] = self._quick_python()
        self.write("Pulumi.yaml", {"name": "training", "runtime": "python"})
        self.program("deploy_stack()")
        self.pulumi("stack", "init", self.name)
        self._saved = yaml.safe_load(self.file.read_text())
        self.configure()
        return self

    def __exit__(self, *error):
        self.sandbox.__exit__(*error)

    def _quick_python(self):
        """Pulumi runs `pip list` at every start, which is a fifth of a test's time. This gives the same answer."""
        packages, launcher = self.folder.parent / "packages.json", self.folder.parent / "python"
        packages.write_bytes(_installed_packages())
        launcher.write_text(
            f'#!/bin/sh\n[ "$2 $3" = "pip list" ] && exec cat "{packages}"\nexec "{sys.executable}" "$@"\n'
        )
        launcher.chmod(0o755)
        return str(launcher)

    @property
    def file(self):
        return self.folder / f"Pulumi.{self.name}.yaml"

    def write(self, name, content):
        text = content if isinstance(content, str) else json.dumps(content, indent=1)
        (self.folder / name).write_text(text)
        return str(self.folder / name)

    def program(self, source):
        self.write("__main__.py", PRELUDE + textwrap.dedent(source))

    def configure(self, **clusters):
        self.file.write_text(yaml.safe_dump(self._saved | {"config": self.config | {"training:clusters": clusters}}))

    def start(self, *arguments, command="pulumi"):
        return subprocess.Popen(
            [command, *arguments],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, command, *arguments, fails=False):
        process = self.start(*arguments, command=command)
        try:
            output = process.communicate(timeout=120)[0]
        finally:
            process.kill()
        assert fails is None or bool(process.returncode) == fails, output
        assert not any(noise in output for noise in ("Traceback", "RuntimeWarning", "A fault in twinpool")), output
        self.failed = bool(process.returncode)
        return output

    def pulumi(self, *arguments, fails=False):
        return self.run("pulumi", *arguments, "--non-interactive", fails=fails)

    def up(self, *flags, fails=False):
        return self.pulumi("up", "--yes", "--skip-preview", *flags, fails=fails)

    def preview(self, *flags, fails=False):
        return self.pulumi("preview", *flags, fails=fails)

    def refresh(self, *flags):
        return self.pulumi("refresh", "--yes", "--skip-preview", *flags)

    def destroy(self, *flags, fails=False):
        return self.pulumi("destroy", "--yes", "--skip-preview", *flags, fails=fails)

    def refused(self, *arguments):
        """Runs `up` without a preview, which must fail with neither cloud touched."""
        before = len(self.writes())
        output = self.up(*arguments, fails=True)
        assert self.writes()[before:] == []
        return output

    def assert_settled(self, *flags):
        self.preview("--expect-no-changes", *flags)

    def writes(self):
        return [(method, path) for method, path in self.cloud.requests if method in _CHANGING and path != "/token"]

    def export(self, *flags):
        return self.pulumi("stack", "export", *flags)

    def resources(self, kind=None):
        entries = json.loads(self.export())["deployment"].get("resources") or []
        return [entry for entry in entries if kind in (None, entry["type"])]

    def urn(self, kind):
        return self.resources(kind)[0]["urn"]

    def outputs(self):
        return wire.decode(json.loads(self.pulumi("stack", "output", "--json", "--show-secrets")))

    def assert_in_agreement(self):
        """The state holds each thing on the server exactly once, and nothing else."""
        entries, cloud = self.resources(), self.cloud
        for kind, there in {
            pulumi_types.PERSISTENT_RESOURCE: cloud.clusters(),
            pulumi_types.BATCH_POOL: cloud.pools(),
            pulumi_types.CUSTOM_JOB: cloud.jobs(),
            pulumi_types.PIPELINE_JOB: cloud.pipelines(),
        }.items():
            held = [entry["id"].rpartition("/")[2] for entry in entries if entry["type"] == kind]
            assert sorted(held) == sorted(there), kind
        assert all(cluster["state"] == "RUNNING" for cluster in cloud.clusters().values())

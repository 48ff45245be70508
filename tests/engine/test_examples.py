"""The programs under examples/, each through its own language host, and the plugin as `plugin/` starts it."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.stack import PACK, ROOT, token_in
from twinpool import __version__
from twinpool.model import pulumi_types
from twinpool_provider.package_schema import package_schema


def skip_without_host(stack, language):
    if not any(Path(stack.env["PULUMI_HOME"]).glob(f"plugins/language-{language}-*")):
        pytest.skip(f"pulumi-language-{language} is not installed")


def load(stack, example):
    (stack.folder / "__main__.py").unlink()
    shutil.copytree(ROOT / "examples" / example, stack.folder, dirs_exist_ok=True)
    # Not the sandbox's defaults, so only the stack's config can have put the cluster there.
    stack.config |= {"gcp:project": "configured-ml", "gcp:region": "us-east4"}
    stack.configure()


def deploy_refuse_and_approve(stack):
    stack.preview(*PACK)
    stack.up(*PACK)
    stack.assert_settled(*PACK)
    [cluster] = stack.resources(pulumi_types.PERSISTENT_RESOURCE)
    assert cluster["id"].startswith("projects/configured-ml/locations/us-east4/")
    [old] = stack.cloud.clusters()
    assert stack.outputs()["job"]["persistentResourceId"] == old and len(stack.cloud.pools()) == 1

    stack.pulumi("config", "set", "machineType", "n1-standard-16")
    token = token_in(stack.refused(*PACK))
    assert token_in(stack.refused()) == token
    stack.pulumi("config", "set", "--plaintext", "approveReplace", token)
    stack.up(*PACK)
    [new] = stack.cloud.clusters().values()
    assert new["resourcePools"][0]["machineSpec"]["machineType"] == "n1-standard-16"
    stack.assert_in_agreement()
    stack.destroy()
    assert not stack.cloud.clusters() and not stack.cloud.pools()


def test_yaml(stack):
    skip_without_host(stack, "yaml")
    load(stack, "yaml")
    deploy_refuse_and_approve(stack)


def test_typescript(stack):
    skip_without_host(stack, "nodejs")
    if not (modules := os.environ.get("TWINPOOL_TEST_NODE_MODULES")):
        pytest.skip("TWINPOOL_TEST_NODE_MODULES does not name the example's installed dependencies")
    load(stack, "typescript")
    shutil.copytree(modules, stack.folder / "node_modules", symlinks=True)
    stack.pulumi("package", "gen-sdk", "twinpool", "--language", "nodejs", "--out", "sdks")
    (stack.folder / "node_modules/@pulumi/twinpool").symlink_to(stack.folder / "sdks/nodejs")
    deploy_refuse_and_approve(stack)


def test_the_source_plugin_deploys_and_refuses(stack):
    """Its environment is the tests' own, as building one takes the package index."""
    plugin = shutil.copytree(ROOT / "plugin", stack.folder.parent / "plugin", ignore=shutil.ignore_patterns("venv"))
    (plugin / "venv").symlink_to(sys.prefix)
    [launcher] = Path(stack.env["PULUMI_HOME"]).glob("plugins/resource-twinpool-*")
    shutil.rmtree(launcher)
    providers = [{"name": "twinpool", "path": str(plugin)}]
    stack.write("Pulumi.yaml", {"name": "training", "runtime": "python", "plugins": {"providers": providers}})
    stack.configure(research={"pools": {"main": {"machineType": "n1-standard-8"}}, "batch": {"enabled": False}})
    stack.up()
    assert len(stack.cloud.clusters()) == 1
    stack.configure(research={"pools": {"main": {"machineType": "n1-standard-16"}}, "batch": {"enabled": False}})
    assert token_in(stack.refused())


@pytest.mark.parametrize(
    ("folder", "version"),
    [
        ("/plugins/resource-git.test_ml-v2_twinpool.git_plugin-v0.0.0-x2ce3425e", "0.0.0-x2ce3425e"),
        ("/plugins/resource-git.test_ml_twinpool.git_plugin-v1.2.3", "1.2.3"),
        ("/src/twinpool", __version__),
    ],
)
def test_the_schema_has_the_version_that_pulumi_fetched(folder, version, monkeypatch):
    monkeypatch.setattr(sys, "prefix", f"{folder}/plugin/venv")
    assert package_schema()["version"] == version

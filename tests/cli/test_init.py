"""`twinpool init` and `twinpool install-plugin`. `make test-install` deploys what they write."""

import os
import sys

import pytest

from tests.support.stack import ROOT
from twinpool_cli.main import main


def test_the_starter_project_passes_its_own_check(tmp_path, capsys):
    assert main(["init", str(tmp_path / "new"), "--name", "1.10", "--stack", "qa"]) == 0
    assert main(["check", str(tmp_path / "new"), "--format", "json"]) == 0
    assert main(["plan", str(tmp_path / "new"), "--stack", "qa"]) == 0
    assert "Standard_NC8as_T4_v3" in capsys.readouterr().out


def test_an_existing_project_keeps_its_files_and_gets_no_second_program(tmp_path):
    for name in ("Pulumi.yaml", "requirements.txt"):
        (tmp_path / name).write_text("mine")
    assert main(["init", str(tmp_path)]) == 0
    assert (tmp_path / "Pulumi.yaml").read_text() == (tmp_path / "requirements.txt").read_text() == "mine"
    assert (tmp_path / "policies" / "__main__.py").exists() and not (tmp_path / "__main__.py").exists()


def test_the_pack_carries_the_installed_code_and_needs_what_the_checkouts_does(tmp_path):
    assert main(["init", str(tmp_path)]) == 0
    pack = tmp_path / "policies"
    assert (pack / "bundled/twinpool/catalog/data/prices.json").is_file()
    assert (pack / "bundled/twinpool_policies/crossguard.py").is_file()
    for name in ("requirements.txt", ".gitignore"):
        assert (pack / name).read_text() == (ROOT / "policies" / name).read_text()


def test_the_pack_reaches_the_projects_environment_by_a_link_that_init_renews(tmp_path, monkeypatch):
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
        monkeypatch.setattr(sys, "prefix", str(tmp_path / name))
        assert main(["init", str(tmp_path)]) == 0
        assert (tmp_path / "policies/.venv").resolve() == tmp_path / name
    assert 'virtualenv: ".venv"' in (tmp_path / "policies/PulumiPolicy.yaml").read_text()


def test_a_packs_own_environment_is_kept(tmp_path, monkeypatch):
    (tmp_path / "policies/.venv").mkdir(parents=True)
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "env"))
    assert main(["init", str(tmp_path)]) == 0
    assert not (tmp_path / "policies/.venv").is_symlink()


@pytest.mark.parametrize("option", ["--name", "--stack"])
def test_a_bad_name_writes_nothing(tmp_path, option, capsys):
    assert main(["init", str(tmp_path), option, "../a: b"]) == 2
    assert option in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_the_plugin_goes_into_pulumis_home(tmp_path, monkeypatch):
    monkeypatch.setenv("PULUMI_HOME", str(tmp_path))
    assert main(["install-plugin"]) == 0
    [launcher] = tmp_path.glob("plugins/resource-twinpool-v*/pulumi-resource-twinpool")
    assert os.access(launcher, os.X_OK)

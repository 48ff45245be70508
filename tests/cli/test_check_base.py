"""--base: the same files at a git ref."""

from pathlib import Path

import pytest

from tests.cli.samples import arm_resource, resource, spec, stack, template

LARGER = "n1-highmem-16"
DEV, PROD = "Pulumi.dev.yaml", "Pulumi.prod.yaml"


@pytest.fixture
def repository(project):
    project.write(DEV, stack(research=spec()))
    project.write(PROD, stack(pretrain=spec("n1-standard-4", protect=True, labels={"tier": "production"})))
    project.commit()
    return project


def since_head(cli, *paths):
    return cli.check(*paths or ["."], "--base", "HEAD")


def test_nothing_changed(repository):
    result = since_head(repository)
    assert (result.status, result.changes, result.json["costs"]) == (0, [], [])


def test_a_change_and_a_new_stack(repository, monkeypatch):
    repository.write(DEV, stack(research=spec(LARGER)))
    repository.write("Pulumi.new.yaml", stack(extra=spec()))
    result = since_head(repository)
    assert ([error["rule"] for error in result.errors], len(result.tokens)) == (["replace-approval"], 1)
    assert [cost["before"]["idleMonthlyUsd"] > 0 for cost in result.json["costs"]] == [True, False]
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert since_head(repository, "..").tokens == result.tokens


@pytest.mark.parametrize("path", [".", PROD])
@pytest.mark.parametrize("removal", [("rm", PROD), ("mv", PROD, f"{PROD}.old")])
def test_a_deleted_stack(repository, path, removal):
    repository.git(*removal)
    errors = since_head(repository, path).errors
    assert {(each["rule"], each["file"], each["resource"]) for each in errors} == {
        ("cluster-removed", PROD, "pretrain")
    }
    assert since_head(repository, DEV).status == 0


def test_a_deleted_project(cli):
    cli.write("infra/Pulumi.yaml", {"name": "training"})
    cli.write(f"infra/{PROD}", stack(pretrain=spec()))
    cli.commit()
    cli.git("rm", "-r", "infra")
    assert [error["rule"] for error in since_head(cli, "infra").errors] == ["cluster-removed"]


def test_a_renamed_stack_is_compared_with_its_former_file(repository):
    repository.git("mv", PROD, "Pulumi.live.yaml")
    result = since_head(repository)
    assert (result.status, result.changes, f"compared with {PROD}" in result.err) == (0, [], True)


def test_stacks_that_moved_without_gits_knowledge(repository):
    repository.write("Pulumi.yaml", {"name": "training", "stackConfigDir": "stacks"})
    Path("stacks").mkdir()
    for name in (DEV, PROD):
        Path(name).rename(f"stacks/{name}")
    result = since_head(repository)
    assert (result.status, result.changes, result.json["costs"]) == (0, [], [])


def test_the_old_side_has_the_old_projects_defaults(cli):
    cli.write(DEV, {"config": {"clusters": {"research": spec()}}})
    cli.write("Pulumi.yaml", {"name": "training", "config": {"gcp:region": "us-central1"}})
    cli.commit()
    cli.write("Pulumi.yaml", {"name": "training", "config": {"gcp:region": "us-east1"}})
    assert [(change["old"], change["new"]) for change in since_head(cli).changes] == [("us-central1", "us-east1")]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        (DEV, "config: [", stack(research=spec())),
        (DEV, b"\xff\x00\xfe", stack(research=spec())),
        (DEV, stack(research=spec("n1-standard-7")), stack(research=spec())),
        (DEV, stack(research={"pools": 3}), stack(research=spec())),
        ("cluster.yaml", resource("n1-standard-7"), resource()),
    ],
)
def test_a_faulty_old_version_does_not_block_its_repair(project, name, old, new):
    project.write(name, old)
    project.commit()
    result = since_head(project, project.write(name, new))
    assert (result.status, result.tokens) == (0, set())


def test_pools_of_a_template_are_paired_by_name(cli):
    cli.write("arm/main.json", template(arm_resource("a/one"), arm_resource("a/two")))
    cli.commit()
    cli.write("arm/main.json", template(arm_resource("a/two", taskSlotsPerNode=2), arm_resource("a/three")))
    result = since_head(cli, "arm")
    found = [(each["rule"], each["resource"]) for each in result.findings if each["rule"] != "batch-size-unconfirmed"]
    assert found == [("batch-needs-empty", "two"), ("cluster-removed", "one")]


@pytest.mark.parametrize("ref", ["nowhere", "--output=leak", "", "HEAD\nHEAD", "HEAD:Pulumi.yaml", "x commit 1"])
def test_a_bad_ref(repository, ref):
    result = repository.check(".", f"--base={ref}")
    assert (result.status, "is not a commit" in result.err, Path("leak").exists()) == (2, True, False)


def test_a_path_that_never_was(repository):
    assert "No such file" in since_head(repository, "Pulumi.typo.yaml").err


def test_no_repository(project):
    result = since_head(project, project.write(DEV, stack(research=spec())))
    assert (result.status, result.err.startswith("twinpool: --base: ")) == (2, True)

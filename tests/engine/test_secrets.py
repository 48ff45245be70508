"""Secrets reach the clouds, and nothing else."""

import base64
import json
import re

import pytest

from tests.support.specs import NO_BATCH, cluster, pool, workload
from tests.support.stack import PACK, engine_is_current, token_in
from twinpool.model import pulumi_types

PROGRAM = """
    from pulumi_azure_native import batch
    research = Cluster(
        "research",
        pools={{"a100": {{"machine_type": "a2-ultragpu-1g", "gpu_partition_size": "1g.10gb"}}}},
        batch={{
            "resource_group_name": "ml", "account_name": "training",
            "user_accounts": [batch.UserAccountArgs(name="ops", password="{password}")],
            "start_task": {{"command_line": pulumi.Output.secret("/bin/echo SECRET-command")}},
            "mount_configuration": pulumi.Output.from_input([{{"azure_blob_file_system_configuration": {{
                "account_name": "data", "container_name": "sets", "relative_mount_path": "sets", "sas_key": "SECRET-sas"}}}}]),
        }},
        workloads={{"train": {{"submit": True, "worker_pool_specs": [{{"pool": "a100", "container_spec": {{
            "image_uri": "example/trainer:1.0", "command": ["train", pulumi.Output.secret("SECRET-argument")],
            "env": [{{"name": "HF_TOKEN", "value": "SECRET-token"}}]}}}}]}}}},
        approve_replace={token!r},
    )
    pulumi.export("tasks", research.batch_tasks)
    pulumi.export("jobs", research.job_specs)
    pulumi.export("report", research.equivalence)
    pulumi.export("accounts", research.batch_pools["a100"].user_accounts)
"""


def test_secrets_are_encrypted_unprinted_and_compared(stack):
    stack.program(PROGRAM.format(password="SECRET-one", token=None))
    printed = stack.preview("--diff", *PACK) + stack.up("--diff", *PACK) + stack.refresh()
    stack.assert_settled(*PACK)
    [job], [first] = stack.cloud.jobs().values(), stack.cloud.pools()
    assert job["jobSpec"]["workerPoolSpecs"][0]["containerSpec"]["command"] == ["train", "SECRET-argument"]
    [entry] = stack.resources(pulumi_types.BATCH_POOL)
    assert "ciphertext" in entry["inputs"]["startTask"]["commandLine"]  # it holds the user's command
    assert entry["inputs"]["vmSize"] == "Standard_NC24ads_A100_v4"

    # A new password needs an empty pool. The token says nothing of it, and serves once.
    stack.program(PROGRAM.format(password="SECRET-two", token=None))
    printed += (refusal := stack.refused(*PACK))
    assert "userAccounts[0].password: [secret] -> [secret]" in refusal
    token = token_in(refusal)
    stack.program(PROGRAM.format(password="SECRET-three", token=token))
    printed += stack.up(*PACK, "--diff")
    assert first not in stack.cloud.pools()
    stack.program(PROGRAM.format(password="SECRET-four", token=token))
    printed += stack.refused()
    assert "SECRET-" not in printed + stack.export()


def test_only_the_encrypted_values_of_stack_config_become_secret(stack):
    job = workload(submit=True)
    job["workerPoolSpecs"][0]["containerSpec"] = {"imageUri": "example/trainer:1.0", "args": ["plain"]}
    stack.configure(research=cluster(workloads={"train": job}, pools=pool(replicaCount=1), batch=NO_BATCH))
    path = "clusters.research.workloads.train.workerPoolSpecs[0].containerSpec.args[1]"
    stack.pulumi("config", "set", "--secret", "--path", path, "SECRET-argument")

    stack.cloud.inject("status", code=400, method="POST", path="customJobs", message="Bad argument SECRET-argument.")
    printed = stack.up(fails=True)
    assert "Bad input: Vertex AI answered 400 INVALID_ARGUMENT: Bad argument [secret]." in printed
    printed += stack.up()
    [entry] = stack.resources(pulumi_types.CUSTOM_JOB)
    assert entry["inputs"]["jobSpec"]["workerPoolSpecs"][0]["containerSpec"]["args"][0] == "plain"
    assert "SECRET-argument" in json.dumps(stack.cloud.jobs())
    assert "SECRET-" not in printed + stack.export()


PASSWORD = "clusters.research.batch.userAccounts[0].password"
AWKWARD = "'é<&"  # what a shell, Python's JSON or Go's would write in another way


def encrypt(stack, key, value):
    stack.pulumi("config", "set", "--secret", "--path", key, value)


def leaks(log):
    """The made-up secrets that a log shows, as text or in base64."""
    runs = re.findall(r"[A-Za-z0-9+/]{200,}", log)
    decoded = [base64.b64decode(run[: len(run) // 4 * 4]).decode(errors="replace") for run in set(runs)]
    return set(re.findall(r"SECRET-[a-z]+", "\n".join([log, *decoded])))


def test_a_plain_password_is_warned_of_since_only_an_encrypted_one_is_masked_in_azures_errors(stack):
    def rejected():
        stack.cloud.inject("status", code=400, method="PUT", path="pools", message="Bad password SECRET-password.")
        return stack.up(fails=True)

    accounts = [{"name": "ops", "password": "SECRET-password"}]
    stack.configure(research=cluster(vertex={"enabled": False}, batch={"userAccounts": accounts}))
    preview = stack.preview(*PACK)
    [warning] = [line for line in preview.splitlines() if "plain-secret" in line and line.startswith("    warning")]
    assert "batch.userAccounts[0].password" in warning
    assert leaks(preview) == set()
    assert "Bad password SECRET-password." in rejected()

    stack.write("policy-config.json", {"plain-secret": "mandatory"})
    assert "plain-secret" in stack.refused()
    encrypt(stack, PASSWORD, "SECRET-password")
    printed = rejected()
    assert "Bad password [secret]." in printed
    assert "plain-secret" not in printed


@pytest.mark.parametrize("flow", [(), ("--logflow",)], ids=["engine", "plugins"])
def test_verbose_logs_show_no_encrypted_config(stack, flow):
    job = workload(submit=True)
    job["workerPoolSpecs"][0]["containerSpec"] = {
        "imageUri": "example/trainer:1.0",
        "command": ["train"],
        "args": ["-t"],
    }
    spec = cluster(
        "a2-ultragpu-1g",
        pools=pool(gpuPartitionSize="1g.10gb"),
        batch={"userAccounts": [{"name": "ops"}]},
        workloads={"train": job},
    )
    stack.configure(research=spec)
    encrypt(stack, "azure-native:clientSecret", f"SECRET-client{AWKWARD}")
    encrypt(stack, PASSWORD, f"SECRET-password{AWKWARD}")
    encrypt(stack, "clusters.research.batch.startTask.commandLine", f'login  "SECRET-command{AWKWARD}" $HOME')
    argument = "clusters.research.workloads.train.workerPoolSpecs[0].containerSpec.args[1]"
    encrypt(stack, argument, f"SECRET-argument{AWKWARD}")

    verbose = ("-v=9", "--logtostderr", *flow)
    log = stack.up(*verbose)
    assert len(leaks(stack.export("--show-secrets"))) == 4
    stack.file.write_text(stack.file.read_text().replace("name: ops", "name: admin"))  # so that Batch is asked
    token = token_in(stack.refused())
    stack.pulumi("config", "set", "--plaintext", "--path", "clusters.research.approveReplace", token)
    log += stack.up(*verbose) + stack.refresh(*verbose)
    assert pulumi_types.GET_DEPLOYMENT in log and pulumi_types.OBSERVE in log and "clientSecret" in log
    assert leaks(log) == set()


def test_a_cluster_logs_no_more_of_a_programs_own_secret_than_a_hand_written_pool(stack):
    """The engine's filter holds only config. The manual's limits rest on this."""
    prelude = """
        from pulumi_azure_native import batch
        passwords = [pulumi.Config().require_secret("password"), pulumi.Output.secret("SECRET-program")]
        accounts = [{"name": f"user{n}", "password": each} for n, each in enumerate(passwords)]
        settings = {"resource_group_name": "ml", "account_name": "training", "user_accounts": accounts}
        """
    encrypt(stack, "azure-native:clientSecret", f"SECRET-client{AWKWARD}")
    encrypt(stack, "password", f"SECRET-password{AWKWARD}")
    shown = []
    for resource in (
        'batch.Pool("own", **settings)',
        'Cluster("research", pools={"main": {"machine_type": "n1-standard-8"}}, batch=settings)',
    ):
        stack.program(prelude + resource)
        shown.append(leaks(stack.preview("-v=9", "--logtostderr", "--logflow")))
    assert shown == [set() if engine_is_current() else {"SECRET-program"}] * 2

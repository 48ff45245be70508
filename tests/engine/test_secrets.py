"""Secrets reach the clouds, and nothing else."""

import json

from tests.support.specs import NO_BATCH, cluster, pool, workload
from tests.support.stack import PACK, token_in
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
    assert "ciphertext" in entry["inputs"]["startTask"]["commandLine"]  # it holds the user's command, encoded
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

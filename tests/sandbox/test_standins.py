"""The stand-in plugins, under the real engine and a program that knows nothing of twinpool."""

import json
import subprocess

import pytest

from twinpool_sandbox.session import Sandbox

PROJECT = """
name: handwritten
runtime: python
backend: {url: "file:///nowhere"}
"""
PROGRAM = """
import os
import pulumi
from pulumi_azure_native import authorization, batch, managedidentity, resources
from pulumi_gcp import organizations, serviceaccount, storage, vertex

group = resources.ResourceGroup("group", location="westus2")
account = batch.BatchAccount("account", resource_group_name=group.name, location="eastus")
identity = managedidentity.UserAssignedIdentity("identity", resource_group_name=group.name)
batch.Pool(
    "workers",
    resource_group_name=group.name,
    account_name=account.name,
    vm_size=os.environ.get("VM_SIZE", "Standard_D4s_v5"),
    identity={"type": "UserAssigned", "user_assigned_identities": [identity.id]},
    deployment_configuration={"virtual_machine_configuration": {
        "image_reference": {"offer": "ubuntu-hpc"}, "node_agent_sku_id": "batch.node.ubuntu 22.04"}},
    scale_settings={"fixed_scale": {"target_dedicated_nodes": 2}},
    user_accounts=[{"name": "admin", "password": pulumi.Output.secret("hunter2")}],
)
vertex.AiPersistentResource(
    "cluster",
    name="cluster",
    deletion_policy="ABANDON",
    location="us-central1",
    resource_pools=[{"machine_spec": {"machine_type": "n1-standard-4"}, "replica_count": "1"}],
)
# Plugin versions that nothing on this machine has.
trainer = serviceaccount.Account("trainer", account_id="trainer", opts=pulumi.ResourceOptions(version="41.0.0"))
bucket = storage.Bucket("data", name="data", location="US", opts=pulumi.ResourceOptions(version="42.0.0"))
pulumi.export("member", trainer.member)
pulumi.export("url", bucket.url)
pulumi.export("principal", identity.principal_id)
pulumi.export("number", organizations.get_project().number)
pulumi.export("subscription", authorization.get_client_config().subscription_id)
"""


@pytest.mark.engine
def test_a_handwritten_program_from_up_to_destroy(tmp_path):
    (tmp_path / "Pulumi.yaml").write_text(PROJECT)
    (tmp_path / "__main__.py").write_text(PROGRAM)
    with Sandbox(tmp_path / "sandbox #1", {}) as sandbox:
        cloud = sandbox.cloud

        def pulumi(*arguments, succeeds=True, **variables):
            command = ["pulumi", *arguments, "--non-interactive"]
            result = subprocess.run(command, cwd=tmp_path, env=sandbox.env | variables, capture_output=True, text=True)
            assert (result.returncode == 0) == succeeds, result.stdout + result.stderr
            assert "warning" not in result.stdout + result.stderr
            return result.stdout

        def deployed():
            state = pulumi("stack", "export")
            assert "hunter2" not in state
            return {each["urn"].rpartition("::")[2]: each for each in json.loads(state)["deployment"]["resources"]}

        pulumi("stack", "init", "test")
        pulumi("up", "--yes")
        created = deployed()
        exports, pool = created["handwritten-test"]["outputs"], cloud.pools()["workers"]
        assert exports["member"] == "serviceAccount:trainer@sandbox-project.iam.gserviceaccount.com"
        assert exports["url"] == "gs://data"
        assert len(exports["principal"]) == 36
        assert cloud.clusters()["cluster"]["name"].startswith(f"projects/{exports['number']}/")
        assert pool["id"].startswith(f"/subscriptions/{exports['subscription']}/resourceGroups/group")
        assert pool["identity"]["userAssignedIdentities"] == {created["identity"]["id"]: {}}
        assert created["identity"]["inputs"]["location"] == "westus2"
        assert created["workers"]["outputs"]["allocationState"] == "Resizing"
        for values in (created["workers"]["inputs"], created["workers"]["outputs"]):
            assert "ciphertext" in values["userAccounts"]  # the whole list, for one password

        cloud.settle()

        cloud.edit_pool("workers", lambda body: body["properties"].update(metadata=[{"name": "a", "value": "b"}]))
        pulumi("refresh", "--yes", "--skip-preview")
        refreshed = deployed()
        assert refreshed["workers"]["inputs"].pop("metadata") == [{"name": "a", "value": "b"}]
        for name in ("workers", "account", "cluster", "group"):
            for inputs in (created[name]["inputs"], refreshed[name]["inputs"]):
                if name == "workers":
                    assert "ciphertext" in inputs.pop("userAccounts")  # it differs at each encryption
            assert refreshed[name]["inputs"] == created[name]["inputs"]

        refused = pulumi("up", "--yes", "--skip-preview", succeeds=False, VM_SIZE="Standard_D8s_v5")
        assert "updating failed" in refused
        assert "PropertyCannotBeUpdated" in refused

        moved = json.loads(pulumi("preview", "--json", "--config", "azure-native:subscriptionId=another"))
        assert "replace" not in moved["changeSummary"]
        pulumi("config", "rm", "azure-native:subscriptionId")

        cloud.add_cluster("theirs", {"resourcePools": [{"machineSpec": {"machineType": "n1-highmem-8"}}]})
        options = ("--yes", "--skip-preview", "--generate-code=false", "--protect=false")
        pulumi("import", *options, created["cluster"]["type"], "theirs", "us-central1/theirs")
        assert deployed()["theirs"]["inputs"]["resourcePools"][0]["id"] == "n1-highmem-8"

        pulumi("destroy", "--yes", "--skip-preview")
        assert not (cloud.pools() or cloud.accounts())
        assert list(cloud.clusters()) == ["cluster"]  # abandoned

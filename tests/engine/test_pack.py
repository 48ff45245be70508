"""The policy pack on resources that twinpool did not declare."""

import json

from tests.support.specs import cluster, pool
from tests.support.stack import PACK, token_in

POOL = """
    from pulumi_azure_native import batch
    machine = {{"virtual_machine_configuration": {{
        "image_reference": {{"publisher": "microsoft-dsvm", "offer": "ubuntu-hpc", "sku": "2404"}},
        "node_agent_sku_id": "batch.node.ubuntu 24.04"}}}}
    batch.Pool("{name}", account_name="training", resource_group_name="ml", deployment_configuration=machine,
               scale_settings={{"fixed_scale": {{"target_dedicated_nodes": 2}}}}, {more})
"""
GCP_CLUSTER = """
    import pulumi_gcp as gcp
    gcp.vertex.AiPersistentResource("shared", name="shared", location="us-central1", resource_pools=[
        {{"id": "gpu", "replica_count": "2", "machine_spec": {{"machine_type": "n1-standard-8",
          "accelerator_type": "NVIDIA_TESLA_T4", "accelerator_count": {count}}}}}])
"""


def configured(stack, config):
    return (*PACK, "--policy-pack-config", stack.write("pack.json", config))


def test_a_hand_written_pool_is_judged_against_its_state_through_a_rename(stack):
    secret = 'user_accounts=[{"name": "ops", "password": pulumi.Output.secret("hunter2-hunter2")}]'
    stack.program(POOL.format(name="gpus", more='vm_size="Standard_D4s_v5", task_slots_per_node=17'))
    assert "[mandatory]  batch-task-slots" in stack.refused(*PACK)
    stack.program(POOL.format(name="gpus", more=f'vm_size="Standard_D4s_v5", pool_name="gpus", {secret}'))
    stack.up(*PACK)
    stack.assert_settled(*PACK)

    renamed = f'vm_size="Standard_D8s_v5", {secret}, opts=ResourceOptions(aliases=[pulumi.Alias(name="gpus")])'
    stack.program(POOL.format(name="renamed", more=f'pool_name="gpus", {renamed}'))
    output = stack.refused(*PACK)
    assert "batch-needs-empty" in output and "poolName" in output and "size of 0" in output
    assert "userAccounts" not in output and "hunter2" not in output

    stack.program(POOL.format(name="renamed", more=f'pool_name="gpus-2", {renamed}'))
    token = token_in(stack.refused(*PACK))
    stack.up(*configured(stack, {"settings": {"approveReplace": [token]}}))
    assert list(stack.cloud.pools()) == ["gpus-2"]


def test_pulumi_gcps_cluster_is_judged_against_its_state(stack):
    stack.program(GCP_CLUSTER.format(count=3))
    assert "[mandatory]  accelerator-count" in stack.refused(*PACK)
    stack.program(GCP_CLUSTER.format(count=1))
    stack.up(*PACK)
    stack.program(GCP_CLUSTER.format(count=2))
    output = stack.refused(*PACK)
    assert "[mandatory]  immutable-field" in output and "acceleratorCount: 1 -> 2" in output
    stack.preview(*configured(stack, {"settings": {"approveReplace": [token_in(output)]}}))


def test_unknowns_skip_only_their_checks_and_secrets_are_judged_unprinted(stack):
    stack.program("""
        import pulumi_gcp as gcp
        later = gcp.serviceaccount.Account("later", account_id="decided-later").id
        pulumi.CustomResource("azure-native:batch/v20240701:Pool", "old-token", {
            "accountName": later, "resourceGroupName": "ml", "displayName": later, "taskSlotsPerNode": 300,
            "vmSize": pulumi.Output.secret("Standard_NC6s_v3")})
        def serve(name, **machine):
            gcp.vertex.AiDeploymentResourcePool(name, dedicated_resources={"machine_spec": machine, "min_replica_count": 1})
        serve("inference-only", machine_type="n1-standard-2")
        serve("impossible", machine_type="g2-standard-8", accelerator_type="NVIDIA_TESLA_T4", accelerator_count=1)
    """)
    policies = stack.preview(*PACK, fails=True).partition("Policies:")[2]
    assert "batch-task-slots" in policies and "A secret value breaks this rule" in policies
    assert "NC6s" not in policies
    assert "dedicatedResources.machineSpec.acceleratorType" in policies and "inference-only" not in policies


def test_levels_waivers_and_catalog_come_from_the_packs_config(stack):
    stack.program(POOL.format(name="gpus", more='vm_size="Standard_D4s_v5", task_slots_per_node=17'))
    assert "[advisory]  batch-task-slots" in stack.preview(*configured(stack, {"batch-task-slots": "advisory"}))
    waiver = {"rule": "batch-task-slots", "resource": "gpus", "reason": "Support raised our limit."}
    assert "batch-task-slots" not in stack.preview(*configured(stack, {"settings": {"waivers": [waiver]}}))
    expired = configured(stack, {"settings": {"waivers": [waiver | {"expires": "2020-01-01"}]}})
    assert "expired on 2020-01-01" in stack.preview(*expired, fails=True)
    assert "reason" in stack.preview(*configured(stack, {"settings": {"waivers": [{"rule": "x"}]}}), fails=True)

    # The component reads the same settings, whether the engine names them or they lie in the project.
    stack.program("deploy_stack()")
    stack.configure(research=cluster("n2-standard-128", pools=pool(replicaCount=1)))
    added = {"settings": {"catalog": {"machines": {"n2-standard-128": {"vcpus": 128, "memoryGb": 512}}}}}
    stack.preview(*PACK, fails=True)
    stack.preview(*configured(stack, added))
    stack.write("policy-config.json", added)
    stack.preview(*PACK)
    stack.run("twinpool", "check", ".")


def test_the_state_is_read_from_a_backend_that_only_the_project_names(stack):
    project = json.loads((stack.folder / "Pulumi.yaml").read_text())
    stack.write("Pulumi.yaml", project | {"backend": {"url": stack.env.pop("PULUMI_BACKEND_URL")}})
    stack.program(GCP_CLUSTER.format(count=1))
    stack.up(*PACK)
    stack.program(GCP_CLUSTER.format(count=2))
    assert "immutable-field" in stack.refused(*PACK)


def test_a_state_that_cannot_be_read_is_an_error_with_the_remedy(stack):
    backend = stack.sandbox.directory / "backend" / ".pulumi" / "meta.yaml"
    # The engine has opened the backend by the time that the program runs. An export then finds it unreadable.
    spoil = f'    open("{backend}", "w").write("version: 99")\n'
    stack.program(spoil + '    Cluster("research", pools={"a": {"machine_type": "e2-standard-4"}})')
    output = stack.refused()
    assert "could not be read" in output and "PULUMI_BACKEND_URL" in output

"""The provider's own resources, declared without a Cluster."""

import json

import yaml

from tests.support.specs import CONTAINER, NO_BATCH, cluster, pool, workload
from tests.support.stack import PACK, token_in
from twinpool.model import pulumi_types

PIPELINE = {"pipelineInfo": {"name": "nightly"}, "schemaVersion": "2.1.0", "root": {"dag": {"tasks": {}}}}
ALL_THREE = """
    gpus = PersistentResource(
        "gpus",
        resource_pools=[{{"machine_spec": {{"machine_type": "{machine}"}}, "replica_count": 3}}],
        labels={{"cost_centre": "a1"}},
        encryption_spec={{"kms_key_name": (key := "projects/example-ml/locations/us-central1/keyRings/r/cryptoKeys/k")}},
        psc_interface_config={{"network_attachment": "training"}},
        resource_runtime_spec={{"service_account_spec": {{"enable_custom_service_account": True}}}},
        approve_replace={token!r},
    )
    account = "trainer@example-ml.iam.gserviceaccount.com"
    worker = {{"machine_spec": {{"machine_type": "{job_machine}"}}, "replica_count": 1,
              "container_spec": {{"image_uri": "example/trainer:{tag}"}}}}
    CustomJob("train", encryption_spec={{"kms_key_name": key}}, job_spec={{
        "worker_pool_specs": [worker, {{}}, worker], "persistent_resource_id": gpus.persistent_resource_id,
        "service_account": account, "base_output_directory": {{"output_uri_prefix": "gs://example/run"}}}})
    PipelineJob("nightly", pipeline_spec=open("pipeline.yaml").read(), service_account=account, runtime_config={{
        "gcs_output_directory": "gs://example/pipelines", "parameter_values": {{"learning_rate": 0.1}},
        "default_runtime": {{"persistent_resource_runtime_detail": {{
            "persistent_resource_name": gpus.name, "task_resource_unavailable_wait_time_ms": 60000}}}}}})
"""


def declare(stack, machine="n1-standard-8", tag="1", token=None, job_machine=None):
    stack.write("pipeline.yaml", yaml.safe_dump(PIPELINE))
    stack.program(ALL_THREE.format(machine=machine, tag=tag, token=token, job_machine=job_machine or machine))


def submissions(stack):
    return [path.rpartition("/")[2] for method, path in stack.writes() if method == "POST" and path.endswith("Jobs")]


def test_runs_are_submitted_once_for_each_change_of_their_spec(stack):
    declare(stack)
    stack.preview(*PACK)
    stack.up(*PACK)
    [(job_id, job)], [(run_id, run)] = stack.cloud.jobs().items(), stack.cloud.pipelines().items()
    assert job["jobSpec"]["workerPoolSpecs"][1] == {}
    assert run["pipelineSpec"] == PIPELINE and run["runtimeConfig"]["parameterValues"] == {"learning_rate": 0.1}
    assert next(iter(stack.cloud.clusters().values()))["labels"]["cost_centre"] == "a1"

    declare(stack, tag="2", job_machine="n1-standard-4")
    assert "machineType" in stack.refused()  # the job is judged against the cluster that it runs on
    declare(stack, tag="2")
    assert "under way" in stack.refused()
    stack.cloud.finish_job(job_id)
    stack.up()
    assert [method for method, path in stack.writes() if job_id in path] == ["DELETE"]

    stack.cloud.finish_job(*stack.cloud.jobs())
    stack.cloud.finish_job(run_id)
    stack.refresh()
    declare(stack, "n1-standard-16", tag="2")
    token = token_in(stack.refused("--target", stack.urn(pulumi_types.PERSISTENT_RESOURCE)))
    assert token_in(stack.refused("--replace", stack.urn(pulumi_types.PERSISTENT_RESOURCE))) == token
    declare(stack, "n1-standard-16", tag="2", token=token)
    assert "1 to replace" in stack.preview(*PACK)
    stack.up(*PACK)
    stack.assert_in_agreement()
    stack.cloud.remove_job(*stack.cloud.jobs())
    stack.refresh()
    stack.assert_settled()
    assert sorted(submissions(stack)) == ["customJobs", "customJobs", "pipelineJobs"]
    stack.destroy()
    assert not stack.cloud.clusters() and not stack.cloud.pipelines()


def test_a_submitted_workload_outlives_its_cluster_but_follows_its_own_changes(stack):
    def spec(machine, on="main", **more):
        pools = pool(machineType=machine) | {"other": {"machineType": "e2-standard-4"}}
        fixed = {"persistentResourceId": "fixed"}
        return cluster(
            pools=pools, batch=NO_BATCH, vertex=fixed, workloads={"train": workload(on, submit=True)}, **more
        )

    stack.configure(research=spec("n1-standard-8"))
    stack.up()
    stack.cloud.finish_job(*stack.cloud.jobs())
    stack.configure(research=spec("n1-standard-16"))
    stack.configure(research=spec("n1-standard-16", approveReplace=token_in(stack.refused())))
    stack.up()
    assert submissions(stack) == ["customJobs"]
    stack.configure(research=spec("n1-standard-16", on="other"))
    stack.up()
    assert submissions(stack) == ["customJobs"] * 2
    stack.assert_in_agreement()


def test_a_job_can_wait_for_its_result_and_a_failed_one_is_not_run_again(stack):
    def declare_job(tag):
        reservation = {"reservationAffinityType": "ANY_RESERVATION"}
        machine = {"machineType": "a2-highgpu-1g", "acceleratorType": "NVIDIA_TESLA_A100", "acceleratorCount": 1}
        workers = [
            {
                "machineSpec": machine | {"reservationAffinity": reservation},
                "replicaCount": 1,
                "containerSpec": CONTAINER,
            }
        ]
        stack.program(f"""
            job = CustomJob("train", job_spec={{"workerPoolSpecs": {workers}}}, labels={{"try": "{tag}"}}, wait_for_completion=True)
            pulumi.export("state", job.state)
        """)

    declare_job(1)
    stack.cloud.job_outcome = "FAILED"
    for _ in range(2):
        assert "ended as FAILED" in stack.up(fails=True)
    assert submissions(stack) == ["customJobs"]
    declare_job(2)
    stack.cloud.job_outcome = "SUCCEEDED"
    stack.up()
    assert stack.outputs() == {"state": "JOB_STATE_SUCCEEDED"}
    stack.assert_in_agreement()


def test_all_three_import_with_code_that_previews_no_change(stack):
    declare(stack)
    stack.up()
    kinds = (pulumi_types.PERSISTENT_RESOURCE, pulumi_types.CUSTOM_JOB, pulumi_types.PIPELINE_JOB)
    wanted = [
        {"type": e["type"], "name": e["urn"].rpartition("::")[2], "id": e["id"]}
        for e in stack.resources()
        if e["type"] in kinds
    ]
    stack.pulumi("state", "delete", "--yes", "--target-dependents", stack.urn(pulumi_types.PERSISTENT_RESOURCE))
    earlier = len(stack.writes())
    stack.pulumi(
        "import",
        "--yes",
        "--protect=false",
        "--file",
        stack.write("import.json", {"resources": wanted}),
        "--out",
        "code.py",
    )
    stack.up()  # the program that first made them
    stack.assert_in_agreement()

    stack.write("__main__.py", (stack.folder / "code.py").read_text())
    stack.up()
    assert stack.writes()[earlier:] == []
    stack.assert_settled("--refresh")


def test_a_cluster_made_by_pulumi_gcp_is_adopted_as_the_guide_says(stack):
    stack.program("""
        import pulumi_gcp as gcp
        gcp.vertex.AiPersistentResource("old", name="shared", project="example-ml", location="us-central1",
            display_name="Shared", labels={"team": "vision"}, deletion_policy="ABANDON", resource_pools=[
            {"replica_count": "2", "machine_spec": {"machine_type": "n1-standard-8", "accelerator_type": "NVIDIA_TESLA_T4", "accelerator_count": 1}},
            {"autoscaling_spec": {"min_replica_count": "1", "max_replica_count": "4"}, "machine_spec": {"machine_type": "n1-highmem-8"}}])
    """)
    stack.up()
    earlier = len(stack.writes())
    described = stack.write("described.json", stack.cloud.clusters()["shared"])
    stack.run("sh", "-c", f"twinpool import {described} --name shared > spec.yaml")
    spec = yaml.safe_load((stack.folder / "spec.yaml").read_text())["shared"]

    stack.program("deploy_stack()")
    stack.configure(shared=spec)
    assert "1 to import" in stack.preview(*PACK)
    stack.up(*PACK)
    del spec["vertex"]["importId"]
    stack.configure(shared=spec)
    stack.assert_settled("--refresh")
    assert stack.writes()[earlier:] == []
    stack.assert_in_agreement()

    spec["labels"]["team"] = "speech"
    stack.configure(shared=spec)
    stack.configure(shared=spec | {"approveReplace": token_in(stack.refused())})
    stack.up()
    assert [method for method, _ in stack.writes()[earlier:]] == ["POST", "DELETE"]


def test_ignore_changes_and_protect_work_on_a_lone_cluster(stack):
    def declare_cluster(count):
        stack.program(f"""
            PersistentResource("gpus", resource_pools=[{{"id": "a", "machine_spec": {{"machine_type": "e2-standard-4"}}, "replica_count": {count}}}],
                               opts=ResourceOptions(ignore_changes=["resource_pools[0].replicaCount"], protect=True))
        """)

    declare_cluster(1)
    stack.up()
    declare_cluster(2)
    stack.assert_settled(*PACK)
    assert "protect" in stack.destroy(fails=True)
    assert len(stack.cloud.clusters()) == 1


def test_a_generated_sdk_deploys_the_hosted_components(stack):
    schema = stack.write("schema.json", stack.pulumi("package", "get-schema", "twinpool"))
    assert "warning" not in stack.pulumi("schema", "check", schema)
    resources = json.loads((stack.folder / "schema.json").read_text())["resources"].values()
    assert all(field["description"] for each in resources for field in each["inputProperties"].values())
    stack.pulumi("package", "gen-sdk", schema, "--language", "python", "--out", "sdk")

    def declare_stack(machine, token=None):
        stack.write(
            "__main__.py",
            f"""
import sys; sys.path.insert(0, "sdk/python")
import pulumi, pulumi_gcp as gcp, pulumi_twinpool as twinpool
assert "sdk" in twinpool.__file__.split("/") and "twinpool" not in sys.modules
base = twinpool.Foundation("base")
other = gcp.Provider("other", project="other-ml", region="us-east4")
for name, providers in (("research", []), ("second", []), ("elsewhere", [other])):
    cluster = twinpool.Cluster(name, approve_replace={token!r},
        pools={{"main": {{"machine_type": "{machine}" if name == "research" else "e2-standard-4"}}}},
        workloads={{"train": {{"worker_pool_specs": [{{"pool": "main", "container_spec": {{"image_uri": "example/trainer"}}}}]}}}},
        batch={{"resource_group_name": base.resource_group_name, "account_name": base.account_name,
               "user_accounts": [{{"name": "ops", "password": "SECRET-one"}}]}},
        opts=pulumi.ResourceOptions(providers=providers))
    pulumi.export(name, cluster.job_specs)
""",
        )

    declare_stack("n1-standard-8")
    stack.preview(*PACK)
    stack.up()
    stack.assert_settled()
    assert stack.outputs()["research"]["train"]["persistentResourceId"] in stack.cloud.clusters()
    places = sorted(entry["id"].split("/")[1] for entry in stack.resources(pulumi_types.PERSISTENT_RESOURCE))
    assert places == ["example-ml", "example-ml", "other-ml"]
    assert "SECRET-" not in stack.export()
    declare_stack("n1-standard-16")
    earlier = stack.writes()
    # The generated SDK adds its own traceback to any failure of a hosted component.
    refusal = stack.start("up", "--yes", "--skip-preview", "--non-interactive").communicate()[0]
    assert stack.writes() == earlier
    declare_stack("n1-standard-16", token_in(refusal))
    stack.up(*PACK)
    stack.assert_in_agreement()
    stack.destroy()
    assert not stack.cloud.pools() and not stack.cloud.clusters()


def test_a_lone_job_is_not_run_again_when_a_cluster_with_a_fixed_name_is_replaced(stack):
    def declare_both(machine, token=None):
        stack.program(f"""
            research = Cluster("research", pools={{"main": {{"machine_type": "{machine}"}}}}, approve_replace={token!r},
                               vertex={{"persistent_resource_id": "fixed"}}, workloads={{"train": {workload()}}})
            CustomJob("train", job_spec=research.job_specs["train"])
        """)

    declare_both("n1-standard-8")
    stack.up()
    stack.cloud.finish_job(*stack.cloud.jobs())
    declare_both("n1-standard-16")
    declare_both("n1-standard-16", token_in(stack.refused()))
    assert "1 to replace" in stack.preview()
    stack.up()
    assert submissions(stack) == ["customJobs"]
    stack.assert_settled()

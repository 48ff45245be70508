"""The job list of a Ray cluster's dashboard."""

import pytest

from twinpool_sandbox.session import Sandbox

PLAIN = {"resourcePools": [{"machineSpec": {"machineType": "n1-standard-16"}, "replicaCount": 1}]}
RAY = PLAIN | {"resourceRuntimeSpec": {"raySpec": {"imageUri": "ray"}}}


def jobs_path(cluster):
    return f"/ray/{cluster['resourceRuntime']['accessUris']['RAY_DASHBOARD_URI']}/api/jobs/"


def test_each_cluster_lists_its_own_jobs_and_a_delete_names_the_unfinished(served, http):
    served.cloud.add_cluster("ray", RAY)
    served.cloud.add_cluster("ray", RAY, location="us-west1")
    here, there = map(jobs_path, served.cloud.clusters().values())
    stopped = http("POST", "/sandbox/add_ray_job", {"cluster_id": "ray"}).json()["id"]
    driver = served.cloud.add_ray_job("ray", driver=True)
    http("POST", f"/sandbox/jobs/{stopped}:finish", {"state": "CANCELLED"})
    listed = [(job["type"], job["submission_id"], job["status"]) for job in http("GET", here).json()]
    assert listed == [("SUBMISSION", stopped, "STOPPED"), ("DRIVER", None, "RUNNING")]
    assert http("GET", there).json() == []
    assert list(http("GET", "/sandbox/state").json()["ray_jobs"]) == [stopped, driver]
    http("DELETE", "persistentResources/ray")
    assert [entry["work"] for entry in served.cloud.ledger()] == [[driver]]
    assert http("GET", here).status_code == 503
    served.cloud.settle()
    assert (http("GET", here).status_code, served.cloud.ray_jobs()) == (404, {})


def test_a_cluster_that_another_run_stored_with_a_short_address_is_served(served, http):
    address = {"RAY_DASHBOARD_URI": "ray.ray.sandbox.invalid"}
    with Sandbox(served.directory, {}) as other:
        other.cloud.add_cluster("ray", RAY)
        other.cloud.edit_cluster("ray", lambda body: body["resourceRuntime"]["accessUris"].update(address))
    assert http("GET", "/ray/ray.ray.sandbox.invalid/api/jobs/").json() == []
    served.cloud.require_token = True
    assert http("GET", "/ray/ray.ray.sandbox.invalid/api/jobs/").status_code == 401


def test_only_a_ray_cluster_takes_a_ray_job(served):
    served.cloud.add_cluster("plain", PLAIN)
    with pytest.raises(ValueError, match="not a Ray cluster"):
        served.cloud.add_ray_job("plain")

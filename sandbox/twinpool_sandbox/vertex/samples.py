"""Jobs that suit a given cluster, for the controls that put work on it."""

from __future__ import annotations

from ..errors import Json
from .cluster_rules import uses_custom_account
from .job_rules import CUSTOM, TUNING
from .names import short_id
from .wire import snake_case

_CUSTOM_TASK = "gs://google-cloud-aiplatform/schema/trainingjob/definition/custom_task_1.0.0.yaml"
_STUDY = {
    "metrics": [{"metricId": "loss", "goal": "MINIMIZE"}],
    "parameters": [{"parameterId": "rate", "doubleValueSpec": {"minValue": 0.001, "maxValue": 0.1}}],
}


def sample_job(kind: str, cluster: Json) -> Json:
    """A job of one replica, on the cluster's first pool."""
    pool = cluster["resourcePools"][0]
    worker = {key: pool[key] for key in ("machineSpec", "diskSpec") if key in pool}
    worker |= {"replicaCount": "1", "containerSpec": {"imageUri": "example.invalid/trainer"}}
    spec: Json = {"persistentResourceId": short_id(cluster["name"]), "workerPoolSpecs": [worker]}
    if "network" in cluster:
        spec["network"] = cluster["network"]
    if uses_custom_account(cluster):
        spec["serviceAccount"] = "someone@sandbox-project.iam.gserviceaccount.com"
    job: Json = {"displayName": "someone-elses"}
    if "encryptionSpec" in cluster:
        job["encryptionSpec"] = cluster["encryptionSpec"]
    if kind == CUSTOM:
        return job | {"jobSpec": spec}
    if kind == TUNING:
        return job | {"studySpec": _STUDY, "maxTrialCount": 4, "parallelTrialCount": 1, "trialJobSpec": spec}
    inputs = {snake_case(key): value for key, value in spec.items()}  # as Google's SDK spells them
    return job | {"trainingTaskDefinition": _CUSTOM_TASK, "trainingTaskInputs": inputs}

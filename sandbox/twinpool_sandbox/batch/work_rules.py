"""The fields of Batch jobs and tasks, and the requests for them that the data plane refuses."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..errors import Json
from ..store import now
from .pool_rules import invalid, refusal

JOB_UPDATES: dict[str, type] = {
    **dict.fromkeys(("priority", "maxParallelTasks"), int),
    **dict.fromkeys(("constraints", "poolInfo", "networkConfiguration"), dict),
    "allowTaskPreemption": bool,
    "onAllTasksComplete": str,
    "metadata": list,
}
JOB_FIELDS: dict[str, type] = {
    **JOB_UPDATES,
    **dict.fromkeys(("id", "displayName", "onTaskFailure"), str),
    **dict.fromkeys(("jobManagerTask", "jobPreparationTask", "jobReleaseTask"), dict),
    "usesTaskDependencies": bool,
    "commonEnvironmentSettings": list,
}
TASK_FIELDS: dict[str, type] = {
    **dict.fromkeys(("id", "displayName", "commandLine"), str),
    **dict.fromkeys(("exitConditions", "containerSettings", "affinityInfo", "constraints", "userIdentity"), dict),
    **dict.fromkeys(("multiInstanceSettings", "dependsOn"), dict),
    **dict.fromkeys(("resourceFiles", "outputFiles", "environmentSettings", "applicationPackageReferences"), list),
    "requiredSlots": int,
}
STATUS_FIELDS = {
    *("url", "eTag", "lastModified", "creationTime", "state", "stateTransitionTime", "previousState"),
    *("previousStateTransitionTime", "executionInfo", "stats"),
}


def accept(requested: Json, fields: Mapping[str, type], *required: str) -> Json:
    body = {key: value for key, value in requested.items() if value is not None}
    for key, value in body.items():
        if key not in fields:
            raise refusal("InvalidRequestBody", f"The request cannot have the property {key}.", PropertyName=key)
        if type(value) is not fields[key]:
            raise invalid(key, "It has the wrong type.")
    for key in required:
        if key not in body:
            raise refusal("MissingRequiredProperty", f"The property {key} is required.", PropertyName=key)
    if "id" in body and not _is_id(body["id"]):
        raise invalid("id", "An ID is 1 to 64 letters, digits, hyphens and underscores.")
    if "poolInfo" in body and not _is_id(body["poolInfo"].get("poolId")):
        raise invalid("poolInfo", "The sandbox needs a valid poolId; it has no auto pools.")
    if body.get("onAllTasksComplete", "noaction").lower() not in ("noaction", "terminatejob"):
        raise invalid("onAllTasksComplete", "It must be noaction or terminatejob.")
    instances = body.get("multiInstanceSettings", {}).get("numberOfInstances", 1)
    if type(instances) is not int or instances < 1:
        raise invalid("numberOfInstances", "It must be 1 or more.")
    slots = body.get("requiredSlots", 1)
    if slots < 1 or (slots > 1 and "multiInstanceSettings" in body):
        raise invalid("requiredSlots", "It must be 1 or more, and 1 in a multi-instance task.")
    return body


def first_status() -> Json:
    return {"state": "active", **dict.fromkeys(("creationTime", "lastModified", "stateTransitionTime"), now())}


def enter(body: Json, state: str) -> None:
    body.update(previousState=body["state"], previousStateTransitionTime=body["stateTransitionTime"])
    body.update(state=state, stateTransitionTime=now())


def _is_id(value: object) -> bool:
    return isinstance(value, str) and re.fullmatch(r"[\w-]{1,64}", value, re.ASCII) is not None

"""Vertex AI's REST bodies, gcloud's --config files, and the descriptions that either prints."""

from __future__ import annotations

from functools import partial
from typing import Any

from twinpool.kinds.table import CUSTOM_JOB, PERSISTENT_RESOURCE, PIPELINE_JOB
from twinpool.model.kind import Kind
from twinpool.model.names import key_form
from twinpool.model.types import ListOf, Shape, Type
from twinpool.model.values import UNKNOWN, Body, Path
from twinpool.schema.vertex import CUSTOM_JOB_SPEC
from twinpool_cli.readers.item import Item, by_form, edited, first_text

# Each kind, and the keys that give it away. No message has
# `resourcePoolSpecs`, but Google's guide shows it, and whoever copies that should hear the right name.
_KINDS = (
    (PERSISTENT_RESOURCE, {"resourcepools", "resourcepoolspecs", "resourceruntimespec"}),
    (CUSTOM_JOB, {"jobspec"}),
    (PIPELINE_JOB, {"pipelinespec", "templateuri", "runtimeconfig"}),
)
_SET_BY_SERVICE = {"createtime", "updatetime", "state"}

# The Python SDK's `to_json` and `to_dict` write enums as numbers.
ACCELERATORS = {
    0: "ACCELERATOR_TYPE_UNSPECIFIED",
    1: "NVIDIA_TESLA_K80",
    2: "NVIDIA_TESLA_P100",
    3: "NVIDIA_TESLA_V100",
    4: "NVIDIA_TESLA_P4",
    5: "NVIDIA_TESLA_T4",
    6: "TPU_V2",
    7: "TPU_V3",
    8: "NVIDIA_TESLA_A100",
    9: "NVIDIA_A100_80GB",
    10: "TPU_V4_POD",
    11: "NVIDIA_L4",
    12: "TPU_V5_LITEPOD",
    13: "NVIDIA_H100_80GB",
    14: "NVIDIA_H100_MEGA_80GB",
    15: "NVIDIA_H200_141GB",
    16: "NVIDIA_B200",
    17: "NVIDIA_GB200",
    18: "NVIDIA_RTX_PRO_6000",
}
RESERVATIONS = {0: "TYPE_UNSPECIFIED", 1: "NO_RESERVATION", 2: "ANY_RESERVATION", 3: "SPECIFIC_RESERVATION"}
STRATEGIES = {0: "STRATEGY_UNSPECIFIED", 1: "ON_DEMAND", 2: "LOW_COST", 3: "STANDARD", 4: "SPOT", 6: "FLEX_START"}
FAILURE_POLICIES = {
    0: "PIPELINE_FAILURE_POLICY_UNSPECIFIED",
    1: "PIPELINE_FAILURE_POLICY_FAIL_SLOW",
    2: "PIPELINE_FAILURE_POLICY_FAIL_FAST",
}
TIMEOUT_BEHAVIORS = {
    0: "TASK_RESOURCE_UNAVAILABLE_TIMEOUT_BEHAVIOR_UNSPECIFIED",
    1: "FAIL",
    2: "FALL_BACK_TO_ON_DEMAND",
}
_MACHINE = {"machinespec acceleratortype": ACCELERATORS}
_MACHINE["machinespec reservationaffinity reservationaffinitytype"] = RESERVATIONS
_ENUMS: dict[Kind, dict[str, dict[int, str]]] = {
    PERSISTENT_RESOURCE: {f"resourcepools {path}": words for path, words in _MACHINE.items()},
    CUSTOM_JOB: {f"jobspec workerpoolspecs {path}": words for path, words in _MACHINE.items()}
    | {"jobspec scheduling strategy": STRATEGIES},
    PIPELINE_JOB: {
        "runtimeconfig failurepolicy": FAILURE_POLICIES,
        "runtimeconfig defaultruntime persistentresourceruntimedetail taskresourceunavailabletimeoutbehavior": (
            TIMEOUT_BEHAVIORS
        ),
    },
}


def vertex_request(value: Body, at: Path, stated_id: Body) -> Item | None:
    """`stated_id` is the ID that a create request gives beside its message."""
    fields = by_form(value)
    keys = by_form(dict.fromkeys(value, True)).keys()
    if "workerpoolspecs" in keys and "jobspec" not in keys:
        return _gcloud_job(value, at)
    full_name = first_text(fields.get("name"))
    kind = next((kind for kind, marks in _KINDS if keys & marks or f"/{kind.collection}/" in full_name), None)
    if kind is None:
        return None
    ids = {key: item for key, item in stated_id.items() if key in kind.shape.fields}
    read_back = not _SET_BY_SERVICE.isdisjoint(fields)
    own_id = fields.get("persistentresourceid") if kind is PERSISTENT_RESOURCE else fields.get("pipelinejobid")
    name = first_text(full_name.rpartition("/")[2], own_id, *ids.values(), fields.get("displayname"))
    return Item(kind, name, _with_enum_names(kind, ids | value), at, read_back=read_back)


def _gcloud_job(config: Body, at: Path) -> Item:
    """gcloud takes a lone item for a list of one, which is how Google's guides write `workerPoolSpecs`."""
    added: set[Path] = set()  # the list items that the file gives without their list

    def with_lists(type_: Type, value: Any, path: Path) -> Any:
        if isinstance(type_, Shape) and isinstance(value, dict):
            names = {key: type_.by_form.get(key_form(key)) for key in value}
            return value | {
                key: with_lists(type_.fields[name].type, value[key], (*path, name))
                for key, name in names.items()
                if name
            }
        if not isinstance(type_, ListOf):
            return value
        if isinstance(value, dict if isinstance(type_.item, Shape) else str):
            added.add((*path, 0))
            value = [value]
        if not isinstance(value, list):
            return value
        return [with_lists(type_.item, item, (*path, index)) for index, item in enumerate(value)]

    def origin(path: Path) -> Path:
        return tuple(step for depth, step in enumerate(path) if depth and path[: depth + 1] not in added)

    job = {"displayName": UNKNOWN, "jobSpec": with_lists(CUSTOM_JOB_SPEC, config, ("jobSpec",))}
    return Item(CUSTOM_JOB, "", _with_enum_names(CUSTOM_JOB, job), at, origin, from_flags=True)


def _with_enum_names(kind: Kind, body: Body) -> Body:
    for path, words in _ENUMS.get(kind, {}).items():
        body = edited(body, path.split(), partial(_enum_name, words))
    return body


def _enum_name(words: dict[int, str], value: Any) -> Any:
    return words.get(value, value) if type(value) is int else value

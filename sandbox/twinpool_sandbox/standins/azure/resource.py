"""What all Azure resources share. As it stands, a resource is echoed into Pulumi's state."""

from __future__ import annotations

import re
from typing import Any

from ...errors import Json
from ..client import PluginError
from ..resource import Changes, Naming, Resource
from .converting import narrowed, previewed
from .diffing import API_VERSION, CREATE_FIRST, compare
from .kinds import GROUP, IDENTITY, POOL, Kind
from .settings import TENANT, Settings, guid
from .validating import missing, name_failures, shape_failures


class AzureResource(Resource):
    def __init__(self, kind: Kind, settings: Settings) -> None:
        self._kind, self._settings = kind, settings
        self.name_input = kind.path_inputs[-1]

    def check(self, old: Json, new: Json, naming: Naming) -> tuple[Json, list[str]]:
        kind, inputs = self._kind, _without_nulls(new)
        if self.name_input not in inputs:
            inputs |= self._named(old, naming)
        if kind.api_version:
            inputs.setdefault(API_VERSION, kind.api_version)
        required = [self.name_input]
        if "location" in kind.inputs.fields:
            required.append("location")
            self._locate(old, inputs)
        failures = [missing(key) for key in required if key not in inputs]
        return inputs, [*failures, *shape_failures(kind.inputs, inputs), *name_failures(kind.patterns, inputs)]

    def _named(self, old: Json, naming: Naming) -> Json:
        """Only a name that would differ next time lets the new resource come before the old one goes."""
        key = self.name_input
        if key in old:
            return {key: old[key]} | ({CREATE_FIRST: True} if old.get(CREATE_FIRST) else {})
        if naming.mode == "DISABLE":
            return {}
        if key == "roleAssignmentName" and naming.mode != "ENFORCE":
            return {key: guid(naming.suffix), CREATE_FIRST: True}
        if naming.mode:
            return {key: naming.proposed, CREATE_FIRST: True}
        if self._kind is POOL:
            return {key: naming.logical}
        return {key: naming.logical + naming.suffix[:8], CREATE_FIRST: True}

    def _locate(self, old: Json, inputs: Json) -> None:
        group = str(inputs.get("resourceGroupName", ""))
        if location := self._settings.default_location(old, None if self._kind is GROUP else group):
            inputs.setdefault("location", location)
        if self._kind is GROUP and "location" in inputs:
            self._settings.group_locations[group.lower()] = inputs["location"]

    def diff(self, old: Json, new: Json, outputs: Json) -> Changes:
        return compare(self._kind, old, new, outputs)

    def identify(self, inputs: Json) -> str:
        scope, path = f"/subscriptions/{self._settings.subscription}", self._kind.path
        if "scope" in inputs or "resourceGroupName" not in inputs:
            scope, path = inputs.get("scope", scope), path.removeprefix(GROUP.path)
        return scope + path.format_map(inputs)

    def preview(self, inputs: Json) -> Json:
        return dict(previewed(self._kind.outputs, inputs))

    def preview_update(self, resource_id: str, inputs: Json, outputs: Json) -> Json:
        return self.preview(inputs) | {key: outputs[key] for key in ("name", "location") if key in outputs}

    def outputs(self, resource_id: str, inputs: Json) -> Json:
        location = self._settings.default_location({}, str(inputs.get("resourceGroupName", "")))
        outputs = {"location": location, **inputs, "id": resource_id, "name": inputs[self.name_input]}
        if self._kind is IDENTITY:
            outputs.update(principalId=guid(resource_id), clientId=guid(f"{resource_id}/client"), tenantId=TENANT)
        return self._as_outputs(outputs)

    def read(self, resource_id: str, inputs: Json, outputs: Json) -> tuple[Json, Json] | None:
        if inputs or not self._kind.sdk:
            return super().read(resource_id, inputs, outputs)
        names = self._names_in(resource_id)
        current = self.outputs(resource_id, names)
        return names | narrowed(self._kind.inputs, current), current

    def _as_outputs(self, values: Json) -> Json:
        version = {API_VERSION: self._kind.api_version} if self._kind.api_version else {}
        return dict(narrowed(self._kind.outputs, values)) | version

    def _names_in(self, resource_id: str) -> Json:
        pattern = re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", self._kind.path)
        found = re.fullmatch(f"/subscriptions/[^/]+{pattern}", resource_id, re.IGNORECASE)
        if found is None:
            raise PluginError(f"The ID {resource_id} does not have the form /subscriptions/ID{self._kind.path}.")
        return found.groupdict()


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value

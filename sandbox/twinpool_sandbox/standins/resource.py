"""What a stand-in knows about one resource type. The base class echoes; subclasses add outputs or a server."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple, Protocol

from ..errors import Json
from .values import differences


class Naming(NamedTuple):
    """What a name can be made from. `mode` and `proposed` come from the stack's `pulumi:autonaming`, if it has one."""

    logical: str
    suffix: str
    mode: str | None
    proposed: str


class Changes(NamedTuple):
    """`paths` gives each changed property path its kind of change, such as ADD or UPDATE_REPLACE."""

    paths: dict[str, str]
    changed: set[str]
    replaced: set[str]
    delete_first: bool


class Resource:
    """Secrets arrive here revealed; the service restores their secrecy."""

    #: The input that is auto-named when the program leaves it out.
    name_input = "name"
    #: Inputs whose change replaces the resource, besides its name.
    replacing: Collection[str] = ()

    def auto_name(self, logical_name: str, suffix: str) -> str:
        return f"{logical_name}-{suffix[:7]}"

    def replaces(self, path: str) -> bool:
        return path == self.name_input or path.partition(".")[0] in self.replacing

    def check(self, old: Json, new: Json, naming: Naming) -> tuple[Json, list[str]]:
        """The inputs with their defaults, and the reasons to refuse them. Only here are secrets still marked."""
        key = self.name_input
        if new.get(key) is None:
            return {**new, key: old.get(key) or self.auto_name(naming.logical, naming.suffix)}, []
        return new, []

    def diff(self, old: Json, new: Json, outputs: Json) -> Changes:
        paths, changed, replaced = {}, set(), set()
        for path, kind in differences(old, new):
            top = path.partition(".")[0].partition("[")[0]
            changed.add(top)
            paths[path] = kind
            if self.replaces(path):
                replaced.add(top)
                paths[path] += "_REPLACE"
        same_name = old.get(self.name_input) == new.get(self.name_input)
        return Changes(paths, changed, replaced, delete_first=bool(replaced) and same_name)

    def identify(self, inputs: Json) -> str:
        return str(inputs[self.name_input])

    def preview(self, inputs: Json) -> Json:
        """The outputs that are known before the resource is created."""
        return {"name": inputs[self.name_input], **inputs}

    def preview_update(self, resource_id: str, inputs: Json, outputs: Json) -> Json:
        return self.outputs(resource_id, inputs)

    def outputs(self, resource_id: str, inputs: Json) -> Json:
        return self.preview(inputs)

    def create(self, resource_id: str, inputs: Json) -> Json:
        return self.outputs(resource_id, inputs)

    def update(self, resource_id: str, old: Json, inputs: Json) -> Json:
        return self.outputs(resource_id, inputs)

    def read(self, resource_id: str, inputs: Json, outputs: Json) -> tuple[Json, Json] | None:
        """Current inputs and outputs, or None if the resource is gone. An import has neither to start from."""
        if inputs:
            return inputs, outputs
        found = {self.name_input: resource_id.rpartition("/")[2], **outputs}
        return found, self.outputs(resource_id, found)

    def delete(self, resource_id: str, outputs: Json) -> None:
        """An echoed resource exists only in Pulumi's state, so there is nothing else to remove."""


class Package(Protocol):
    """One stand-in. `config` is filled when the engine configures it."""

    config: Json
    accepts_secrets: bool
    accepts_naming: bool

    def resource(self, token: str) -> Resource: ...

    def invoke(self, token: str, arguments: Json) -> Json: ...

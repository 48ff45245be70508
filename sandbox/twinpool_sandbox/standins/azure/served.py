"""The Azure resources that reach the sandbox's server."""

from __future__ import annotations

from contextlib import suppress
from urllib.parse import quote, urlsplit

from ...errors import Json
from ..client import Client, PluginError
from .converting import flattened, narrowed, nested, refreshed, without_empties
from .kinds import Kind
from .resource import AzureResource
from .settings import Settings


class ServedResource(AzureResource):
    def __init__(self, kind: Kind, settings: Settings, client: Client) -> None:
        super().__init__(kind, settings)
        self._client = client

    def delete(self, resource_id: str, outputs: Json) -> None:
        try:
            reply = self._client.send("DELETE", self._url(resource_id))
        except PluginError as error:
            if error.code == 404:
                return
            raise
        while reply.code == 202 and "Location" in reply.headers:
            location = urlsplit(reply.headers["Location"])
            reply = self._client.send("GET", f"{location.path}?{location.query}")

    def _url(self, resource_id: str) -> str:
        return f"{quote(resource_id)}?api-version={self._kind.api_version}"


class ResourceGroup(ServedResource):
    """Echoed, except that its delete takes along whatever the server holds in it."""

    def _url(self, resource_id: str) -> str:
        return super()._url(resource_id.replace("/resourceGroups/", "/resourcegroups/"))


class BatchResource(ServedResource):
    def create(self, resource_id: str, inputs: Json) -> Json:
        if self._client.find(self._url(resource_id)) is not None:
            raise PluginError(f"cannot create already existing resource '{resource_id}'")
        return self.update(resource_id, {}, inputs)

    def update(self, resource_id: str, old: Json, inputs: Json) -> Json:
        # Like the real plugin, this ignores the stored ID, and so writes to the subscription that is configured now.
        url, known = self._url(self.identify(inputs)), narrowed(self._kind.inputs, inputs)
        body = nested({key: value for key, value in known.items() if key not in self._kind.path_inputs})
        resource = self._client.json("PUT", url, body)
        # One read, whatever the pool is doing. The write has happened, so a failed read must not lose the resource.
        with suppress(PluginError):
            resource = self._client.json("GET", url)
        return self._as_outputs(flattened(resource))

    def read(self, resource_id: str, inputs: Json, outputs: Json) -> tuple[Json, Json] | None:
        resource = self._client.find(self._url(resource_id))
        if resource is None:
            return None
        current, shape = self._as_outputs(flattened(resource)), self._kind.inputs
        if inputs:
            return refreshed(inputs, narrowed(shape, outputs), narrowed(shape, current)), current
        return without_empties(self._names_in(resource_id) | narrowed(shape, current)), current

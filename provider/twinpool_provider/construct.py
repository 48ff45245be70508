"""Hosts `Cluster` and `Foundation` for programs in other languages."""

from __future__ import annotations

import importlib
from functools import cache
from typing import Any

import pulumi
from pulumi.provider import ConstructResult, Provider
from pulumi.provider.server import ProviderServicer

import pulumi_twinpool
from pulumi_twinpool.sdk_details import resource_at
from twinpool import __version__
from twinpool.kinds.table import OUTPUTS
from twinpool.model import pulumi_types
from twinpool.model.names import snake_case
from twinpool.model.values import Body
from twinpool.stack.urns import Urn

_COMPONENTS: dict[str, Any] = {
    pulumi_types.CLUSTER: pulumi_twinpool.Cluster,
    pulumi_types.FOUNDATION: pulumi_twinpool.Foundation,
}


@cache
def _provider(package: str, urn: str) -> Any:
    """A reference has no outputs, and twinpool takes the settings for its own calls from them."""
    module = importlib.import_module(f"pulumi_{package.replace('-', '_')}")
    return module.Provider(Urn(urn).name, opts=pulumi.ResourceOptions(urn=urn))


class _Components(Provider):
    def __init__(self, request: Any, inputs: Body) -> None:
        super().__init__(__version__)
        self._request, self._inputs = request, inputs

    def construct(
        self, name: str, resource_type: str, inputs: Any, options: pulumi.ResourceOptions | None = None
    ) -> ConstructResult:
        request = self._request
        options = options or pulumi.ResourceOptions()
        # The SDK's own decoding turns a whole object into one Output when any value in it is one, and drops timeouts.
        urns = {urn for each in request.inputDependencies.values() for urn in each.urns} | set(request.dependencies)
        options.depends_on = [resource_at(urn) for urn in sorted(urns)]
        timeouts = {key: getattr(request.customTimeouts, key) or None for key in ("create", "update", "delete")}
        options.custom_timeouts = pulumi.CustomTimeouts(**timeouts) if any(timeouts.values()) else None
        for package in ("gcp", "azure-native"):
            if package in request.providers and isinstance(options.providers, dict):
                options.providers[package] = _provider(package, request.providers[package].rpartition("::")[0])
        type_ = resource_type.rpartition("$")[2]
        component = _COMPONENTS[type_](name, self._inputs, options)
        return ConstructResult(component.urn, {key: getattr(component, snake_case(key)) for key in OUTPUTS[type_]})


async def construct(request: Any, context: Any, inputs: Body, engine_address: str) -> Any:
    request.inputs.Clear()  # they are decoded already, and the SDK would fetch each resource that they refer to
    return await ProviderServicer(_Components(request, inputs), [], engine_address).Construct(request, context)

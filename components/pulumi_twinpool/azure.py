"""What twinpool needs to know of the azure-native provider: whom it signs in as, and where it deploys."""

from __future__ import annotations

import asyncio
from importlib import metadata
from typing import Any

import pulumi

from pulumi_twinpool.bridge import resolve
from pulumi_twinpool.provider import config_value, setting_of
from pulumi_twinpool.run import this_run
from twinpool.model.errors import InputError
from twinpool.model.names import snake_case
from twinpool.model.values import UNKNOWN, Body, Secret, present, reveal
from twinpool_clouds.batch.settings import SECRET_SETTINGS, SETTINGS

_PACKAGE = "azure-native"


def azure_settings(component: pulumi.Resource) -> asyncio.Future[Body]:
    """The plugin reads the provider's variables itself, but sees no other package's config."""
    provider = component.get_provider(f"{_PACKAGE}:index:Any")

    async def read() -> Body:
        given = {
            key: setting_of(provider, snake_case(key)) if provider else config_value(f"{_PACKAGE}:{key}")
            for key in SETTINGS
        }
        settings = present(**await resolve(given, set()))
        return settings | {key: Secret(reveal(settings[key])) for key in SECRET_SETTINGS if key in settings}

    return this_run().once((azure_settings, provider), lambda: asyncio.ensure_future(read()))


def azure_subscription(component: pulumi.Resource) -> asyncio.Future[Any]:
    """Unknown if the provider's own settings are."""
    provider = component.get_provider(f"{_PACKAGE}:index:Any")

    async def ask() -> Any:
        stated = reveal((await azure_settings(component)).get("subscriptionId"))
        if stated is UNKNOWN or stated:
            return stated
        # By its token: the SDK's own function would import a large module.
        options = pulumi.InvokeOptions(provider=provider, version=metadata.version("pulumi-azure-native"))
        try:
            answer: Any = await pulumi.runtime.invoke_async(f"{_PACKAGE}:authorization:getClientConfig", {}, options)
        except Exception as error:
            raise InputError(f"azure-native could not say which subscription it deploys to: {error}") from None
        return (answer or {}).get("subscriptionId", UNKNOWN)

    return this_run().once((azure_subscription, provider), lambda: asyncio.ensure_future(ask()))

"""What is deployed, and with which settings. The plugin reads it, as only it runs with the engine's environment."""

from __future__ import annotations

import asyncio
import json
from typing import Any, NamedTuple

import pulumi

from pulumi_twinpool.bridge import resolve
from pulumi_twinpool.provider import plugin_version, provider_for, run_scope, setting_of
from pulumi_twinpool.sdk_details import give_the_loop_a_turn, wait_for
from twinpool.model import pulumi_types
from twinpool.model.errors import InputError
from twinpool.model.values import Body, present
from twinpool.stack import wire
from twinpool.stack.command_line import matches
from twinpool.stack.settings import Settings, parse_settings
from twinpool.stack.state import Deployment
from twinpool.text.documents import Document
from twinpool_policies.reviews.common import RULES

_HEAD_START_SECONDS = 0.02


class Snapshot(NamedTuple):
    deployment: Deployment
    settings: Settings
    address: Body  # the provider's default project and location
    replace: list[str]  # the URNs and patterns of `pulumi up --replace`
    deploys: bool  # `destroy` and `refresh` may run the program too, and then act on none of its inputs

    def is_forced(self, urn: str) -> bool:
        """Whether the user asked for this very resource to be replaced."""
        return matches(urn, self.replace) or bool((self.deployment.live(urn) or {}).get("taint"))


def snapshot_now() -> Snapshot:
    """For a program that cannot go on without it."""
    return wait_for(snapshot(provider_for(None)))


def snapshot(provider: pulumi.ProviderResource | None) -> asyncio.Future[Snapshot]:
    """Taken once for each provider and run, before any cluster of that provider has changed."""
    scope, key = run_scope(), (Snapshot, provider)
    if key not in scope:
        scope[key] = asyncio.ensure_future(_take(provider))
        if pulumi.runtime.get_root_resource():  # a program, and not the plugin's own loop
            give_the_loop_a_turn(scope[key], _HEAD_START_SECONDS)  # the plugin starts in the meantime
    taken: asyncio.Future[Snapshot] = scope[key]
    return taken


async def _take(provider: pulumi.ProviderResource | None) -> Snapshot:
    if root := pulumi.runtime.get_root_resource():
        await root.urn.future()  # the plugin keeps this export, and reads from it when the stack was born
    stack = {"project": pulumi.get_project(), "stack": pulumi.get_stack(), "organization": pulumi.get_organization()}
    options = pulumi.InvokeOptions(provider=provider, version=plugin_version())
    answer: Any = await pulumi.runtime.invoke_async(pulumi_types.GET_DEPLOYMENT, stack, options) or {}
    if not answer and provider:
        # The engine does not call a provider whose config is unknown, and `pulumi.runtime.set_mocks` has none.
        own = await resolve(
            {"project": setting_of(provider, "project"), "location": setting_of(provider, "region")}, set()
        )
        default = await snapshot(None)
        return default._replace(address=default.address | present(**own))
    if "error" in answer:
        raise InputError(answer["error"])
    settings = Settings()
    if file := answer.get("settings"):
        try:
            settings = parse_settings(Document(file["name"], file["text"]).data, RULES)
        except InputError as error:
            raise InputError(f"{file['name']}: {error}") from None
    address = wire.decode(json.loads(answer.get("address", "{}")))
    deployment = Deployment(json.loads(answer.get("state", "[]")))
    return Snapshot(deployment, settings, address, answer.get("replace", []), answer.get("deploys", True))

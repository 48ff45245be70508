"""Between Pulumi's Outputs and the plain trees, with secret and unknown leaves, that the planner works on."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable, Iterable, Mapping
from typing import Any

import pulumi

from pulumi_twinpool.sdk_details import LateOptions, is_args_object, output_of, parts_of
from twinpool.model.errors import InputError
from twinpool.model.names import key_form
from twinpool.model.types import ListOf, MapOf, Shape, Type
from twinpool.model.values import UNKNOWN, Body, Path, Secret, format_path, has_secret, has_unknown, map_leaves, reveal


def arguments(args: Any, keywords: Mapping[str, Any]) -> Body:
    """A constructor's arguments, given as one object or as keywords."""
    return {key: value for key, value in {**plain(args or {}), **plain(keywords)}.items() if value is not None}


def plain(value: Any) -> Any:
    """With dicts in place of other mappings and of the SDKs' `...Args` objects, and lists in place of tuples."""
    if isinstance(value, str | int | float | pulumi.Output):
        return value
    if is_args_object(value):
        value = vars(value)
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def is_pending(value: Any) -> bool:
    return isinstance(value, pulumi.Output) or inspect.isawaitable(value)


def outline(tree: Any) -> Any:
    """What is known of a tree without waiting."""
    return map_leaves(tree, lambda leaf: UNKNOWN if is_pending(leaf) else leaf)


def require_plain(type_: Type, value: Any, path: Path = ()) -> None:
    """Children are declared before any Output is known, so what decides which of them exist cannot be one."""
    if is_pending(value) or value is UNKNOWN:
        raise InputError(
            f"{format_path(path)} decides which resources exist, so it cannot be an Output. Values in it can."
        )
    if isinstance(type_, ListOf | MapOf) and isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            require_plain(type_.item, item, (*path, key))
    elif isinstance(type_, Shape) and isinstance(value, dict):
        for key, item in value.items():
            name = type_.by_form.get(key_form(str(key)))
            if name and type_.fields[name].plain:
                require_plain(type_.fields[name].type, item, (*path, name))


async def resolve(tree: Any, dependencies: set[pulumi.Resource]) -> Any:
    """Awaits each Output by itself, so that one unknown or secret value does not make the rest so."""
    if isinstance(tree, dict):
        return {key: await resolve(item, dependencies) for key, item in tree.items()}
    if isinstance(tree, list):
        return [await resolve(item, dependencies) for item in tree]
    if isinstance(tree, pulumi.Output):
        resources, value, known, secret = await parts_of(tree)
        dependencies |= resources
        value = await resolve(plain(value), dependencies) if known else UNKNOWN
        return Secret(value) if secret else value
    return await resolve(plain(await tree), dependencies) if inspect.isawaitable(tree) else tree


def as_output(tree: Awaitable[Any], resources: Iterable[pulumi.Resource] = ()) -> pulumi.Output[Any]:
    """One Output for a whole tree: unknown or secret if any part is."""
    loop = asyncio.get_event_loop()
    value, known, secret = (loop.create_future() for _ in range(3))

    def settle(done: asyncio.Future[Any]) -> None:
        if done.cancelled():
            value.cancel()
        elif error := done.exception():
            value.set_exception(error)  # the Output awaits this one first
        else:
            known.set_result(not has_unknown(done.result()))
            secret.set_result(has_secret(done.result()))
            value.set_result(reveal(done.result()) if known.result() else None)

    asyncio.ensure_future(tree, loop=loop).add_done_callback(settle)
    return output_of(resources, value, known, secret)


def as_input(tree: Any) -> Any:
    """The tree for a resource's inputs, with an Output for each secret or unknown leaf."""

    async def ready(leaf: Any) -> Any:
        return leaf

    return map_leaves(tree, lambda leaf: as_output(ready(leaf)) if leaf is UNKNOWN or type(leaf) is Secret else leaf)


def camel_case(type_: Type, value: Any) -> Any:
    """Spells field names as the wire does, which is how `ignore_changes` names them. Map keys are left alone."""
    if is_pending(value):
        return pulumi.Output.from_input(value).apply(lambda known: camel_case(type_, plain(known)))
    if isinstance(type_, ListOf) and isinstance(value, list):
        return [camel_case(type_.item, item) for item in value]
    if isinstance(type_, MapOf) and isinstance(value, dict):
        return {key: camel_case(type_.item, item) for key, item in value.items()}
    if not (isinstance(type_, Shape) and isinstance(value, dict)):
        return value
    names = {key: type_.by_form.get(key_form(key), key) for key in value}
    return {
        name: camel_case(type_.fields[name].type, value[key]) if name in type_.fields else value[key]
        for key, name in names.items()
    }


class LaterInputs:
    """A resource's inputs, which are handed to it now and filled in once the plan is made."""

    def __init__(self, names: Iterable[str]) -> None:
        loop = asyncio.get_event_loop()
        self.futures: dict[str, Any] = {name: loop.create_future() for name in names}
        self.options = LateOptions()

    def fill(self, body: Body, deployed_urn: str | None) -> None:
        """Pulumi renames a child with its parent only in the same run. After a run that stopped between the two, it
        would delete the child and create another, so the child names the URN that it is deployed under."""
        self.options.aliases += [deployed_urn] if deployed_urn else []
        for name, future in self.futures.items():
            future.set_result(as_input(body.get(name)))

    def fail(self, error: BaseException) -> None:
        for future in self.futures.values():
            if not future.done():
                future.set_exception(error)
                future.exception()  # the resource awaits only the first, and asyncio would report the others

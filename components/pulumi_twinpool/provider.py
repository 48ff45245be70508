"""The provider resource, and how a resource without an explicit one gets pulumi-gcp's settings."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pulumi

from pulumi_twinpool.bridge import arguments, as_output, camel_case, resolve
from pulumi_twinpool.run import this_run
from pulumi_twinpool.sdk_details import is_secret_config, was_never_given
from twinpool import __version__
from twinpool.model.names import snake_case
from twinpool.model.values import Body, present
from twinpool.schema.spec import PROVIDER

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from pulumi_twinpool.inputs import ProviderArgs

PACKAGE = "twinpool"
# Older engines replace a resource whose provider changes, unless both providers' names start with "default".
_IMPLICIT = "default_from_gcp"


def plugin_version() -> str | None:
    """None in the plugin, so that children get the program's own plugin, which may have come from a Git URL."""
    return __version__ if pulumi.runtime.get_root_resource() else None


def versioned(opts: pulumi.ResourceOptions | None) -> pulumi.ResourceOptions:
    return pulumi.ResourceOptions.merge(pulumi.ResourceOptions(version=plugin_version()), opts)


class Provider(pulumi.ProviderResource):
    """Where, and as whom, twinpool calls Vertex AI."""

    def __init__(
        self,
        resource_name: str,
        args: ProviderArgs | None = None,
        opts: pulumi.ResourceOptions | None = None,
        **keywords: Unpack[ProviderArgs],
    ) -> None:
        props = dict.fromkeys(PROVIDER.fields) | camel_case(PROVIDER, arguments(args, keywords))
        for name, field in PROVIDER.fields.items():
            if field.secret and props[name] is not None:
                props[name] = pulumi.Output.secret(props[name])
        super().__init__(PACKAGE, resource_name, props, versioned(opts))


def setting_of(provider: pulumi.ProviderResource, name: str) -> pulumi.Output[Any]:
    """None if it was not given: an unknown value would leave our own provider unconfigured."""

    async def value() -> Any:
        output = vars(provider).get(name)
        absent = output is None or await was_never_given(output)
        return None if absent else await resolve(output, set())

    return as_output(value(), [provider])


def _explicit(opts: pulumi.ResourceOptions, package: str) -> pulumi.ProviderResource | None:
    listed = opts.providers.values() if isinstance(opts.providers, dict) else opts.providers or ()
    inherited = opts.parent and opts.parent.get_provider(f"{package}:index:Any")
    candidates: list[Any] = [opts.provider, *listed, inherited]
    return next((each for each in candidates if each and each.package == package), None)


def config_value(key: str) -> Any:
    value = pulumi.runtime.get_config(key)
    return pulumi.Output.secret(value) if value is not None and is_secret_config(key) else value


def _from_config() -> Body:
    def setting(name: str) -> Any:
        own = config_value(f"{PACKAGE}:{name}")
        return config_value(f"gcp:{name}") if own is None else own

    stated = any(pulumi.runtime.get_config(f"gcp:{name}") is not None for name in PROVIDER.fields)
    return present(**{name: setting(name) for name in PROVIDER.fields}) if stated else {}


def provider_for(opts: pulumi.ResourceOptions | None) -> pulumi.ProviderResource | None:
    """An explicit twinpool provider; else one like the explicit gcp provider; else one from the `gcp:` config.

    A plugin sees only its own package's config, so the last two are made here, once each. None is the default one.
    """
    opts = opts or pulumi.ResourceOptions()
    if own := _explicit(opts, PACKAGE):
        return own
    gcp, scope = _explicit(opts, "gcp"), this_run().made
    key = (Provider, gcp)
    if key not in scope:
        if gcp:
            settings: Any = {name: setting_of(gcp, snake_case(name)) for name in PROVIDER.fields}
            scope[key] = Provider(
                f"{_IMPLICIT}_{gcp.pulumi_resource_name}", settings, pulumi.ResourceOptions(parent=gcp)
            )
        else:
            settings = _from_config()
            scope[key] = Provider(_IMPLICIT, settings) if settings else None
    found: pulumi.ProviderResource | None = scope[key]
    return found

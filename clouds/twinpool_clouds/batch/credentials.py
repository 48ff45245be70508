"""The credential that azure-native would use. The first method that is configured is the only one tried."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from twinpool.model.values import Body
from twinpool_clouds.batch.environments import Environment, environment_of
from twinpool_clouds.batch.settings import VARIABLES, effective_settings
from twinpool_clouds.errors import Failure

if TYPE_CHECKING:
    from azure.core.credentials import TokenCredential

_SWITCHES = ("useDefaultAzureCredential", "useOidc", "useMsi")
_ORDER = ("useDefaultAzureCredential", "clientCertificatePath", "clientSecret", "useOidc", "useMsi")
_CLI = "the Azure CLI"
_SECONDS = 60


class Identity(NamedTuple):
    credential: TokenCredential
    environment: Environment


def azure_identity(config: Body) -> Identity:
    """Asks for no token yet."""
    settings = effective_settings(config)
    method = next((key for key in _ORDER if (settings[key] == "true" if key in _SWITCHES else settings[key])), _CLI)
    environment = environment_of(settings, uses_cli=method == _CLI)
    try:
        return Identity(_credential(method, settings, environment), environment)
    except (OSError, ValueError, TypeError) as error:  # its text may quote a secret
        raise Failure(f"Credentials: Azure's settings for {method} cannot be used ({type(error).__name__}).") from None


def _credential(method: str, settings: dict[str, str], environment: Environment) -> TokenCredential:
    from azure import identity

    tenants = json.loads(settings["auxiliaryTenantIds"] or "[]")
    if method == _CLI:
        return identity.AzureCliCredential(
            subscription=settings["subscriptionId"] or None,
            additionally_allowed_tenants=tenants,
            process_timeout=_SECONDS,
        )
    if method == "useMsi":
        return identity.ManagedIdentityCredential(client_id=settings["clientId"] or None)
    options: dict[str, Any] = {"authority": environment.authority, "additionally_allowed_tenants": tenants}
    if method == "useDefaultAzureCredential":
        return identity.DefaultAzureCredential(process_timeout=_SECONDS, **options)
    for key in ("tenantId", "clientId"):
        if not settings[key]:
            raise Failure(f"Credentials: {method} needs azure-native:{key} or {VARIABLES[key][0]}.")
    principal = settings["tenantId"], settings["clientId"]
    options["disable_instance_discovery"] = settings["disableInstanceDiscovery"] == "true"
    if method == "clientCertificatePath":
        password = settings["clientCertificatePassword"] or None
        return identity.CertificateCredential(*principal, settings[method], password=password, **options)
    if method == "clientSecret":
        return identity.ClientSecretCredential(*principal, settings[method], **options)
    return identity.ClientAssertionCredential(*principal, oidc_assertion(settings), **options)


def oidc_assertion(settings: dict[str, str]) -> Callable[[], str]:
    if settings["oidcToken"]:
        return lambda: settings["oidcToken"]
    if settings["oidcTokenFilePath"]:
        return lambda: _read_token(settings["oidcTokenFilePath"])  # each time, since its issuer rotates it
    if settings["oidcRequestUrl"] and settings["oidcRequestToken"]:
        return lambda: _request_token(settings)
    raise Failure("Credentials: useOidc needs oidcToken, oidcTokenFilePath, or oidcRequestUrl and oidcRequestToken.")


def _read_token(path: str) -> str:
    try:
        return Path(path).read_text().strip()
    except (OSError, ValueError) as error:
        raise Failure(f"Credentials: oidcTokenFilePath cannot be read ({type(error).__name__}).") from None


def _request_token(settings: dict[str, str]) -> str:
    import requests

    url = urlsplit(settings["oidcRequestUrl"])
    query = dict(parse_qsl(url.query), audience=settings["oidcAudience"] or "api://AzureADTokenExchange")
    headers = {"Authorization": f"Bearer {settings['oidcRequestToken']}", "Accept": "application/json"}
    try:
        reply = requests.get(url._replace(query="").geturl(), params=query, headers=headers, timeout=_SECONDS)
        reply.raise_for_status()
        return str(reply.json()["value"])
    except (requests.RequestException, KeyError, TypeError) as error:
        raise Failure(f"Credentials: oidcRequestUrl gave no token ({type(error).__name__}).") from None

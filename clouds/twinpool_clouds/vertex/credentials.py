"""Which endpoint is called, and with which credentials. Credentials go only to the endpoint that they are for."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter

from twinpool.model.values import Body, reveal
from twinpool_clouds.endpoints import is_loopback
from twinpool_clouds.errors import Failure

ENDPOINT_VARIABLE = "TWINPOOL_VERTEX_ENDPOINT"
_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_CONNECTIONS = 64


def endpoint_override() -> str | None:
    url = os.environ.get(ENDPOINT_VARIABLE, "").rstrip("/")
    parts = urlsplit(url)
    if (
        url
        and not is_loopback(url)
        and not (parts.scheme == "https" and (parts.hostname or "").endswith(".googleapis.com"))
    ):
        raise Failure(f"{ENDPOINT_VARIABLE} must be a loopback address or an https address under googleapis.com.")
    return url or None


def _credentials_info(config: Body) -> Body | None:
    given = reveal(config.get("credentials"))
    if not given:
        return None
    try:
        info = json.loads(given if given.lstrip().startswith("{") else Path(given).expanduser().read_bytes())
        return dict(info)
    except (OSError, ValueError, TypeError):
        raise Failure("`credentials` is neither JSON nor the path of a readable JSON file.") from None


def _from_info(info: Body) -> Any:
    import google.auth

    return google.auth.load_credentials_from_dict(info, scopes=_SCOPES)[0]


def google_credentials(config: Body) -> Any:
    """In pulumi-gcp's order: an access token, then given credentials, then the application's default ones."""
    import google.auth
    from google.auth import impersonated_credentials
    from google.oauth2.credentials import Credentials

    config = reveal(config)
    credentials: Any
    if config.get("accessToken"):
        credentials = Credentials(config["accessToken"])
    elif info := _credentials_info(config):
        credentials = _from_info(info)
    else:
        credentials = google.auth.default(scopes=_SCOPES)[0]
    if account := config.get("impersonateServiceAccount"):
        chain = [
            f"projects/-/serviceAccounts/{each.rpartition('/')[2]}"
            for each in config.get("impersonateServiceAccountDelegates", ())
        ]
        credentials = impersonated_credentials.Credentials(credentials, account, _SCOPES, chain or None)
    if config.get("userProjectOverride") and config.get("billingProject"):
        credentials = credentials.with_quota_project(config["billingProject"])
    return credentials


def loopback_credentials(config: Body) -> Any:
    """A local server gets a token only from a service account key whose token endpoint is local too."""
    try:
        info = _credentials_info(config) or {}
    except Failure:
        return None  # meant for a real cloud, on another machine
    local = info.get("type") == "service_account" and is_loopback(info.get("token_uri", ""))
    return _from_info(info) if local else None


def open_session(config: Body, local: bool) -> requests.Session:
    credentials = None
    if not local or "credentials" in config:
        from google.auth.exceptions import GoogleAuthError

        try:
            credentials = loopback_credentials(config) if local else google_credentials(config)
        except (GoogleAuthError, ValueError) as error:
            fix = "Run `gcloud auth application-default login`, or set gcp:credentials or GOOGLE_CREDENTIALS."
            raise Failure(f"Credentials: none could be loaded ({type(error).__name__}). {fix}") from None
    if credentials is None:
        session = requests.Session()
    else:
        from google.auth.transport.requests import AuthorizedSession

        session = AuthorizedSession(credentials)  # renews the token when it expires or is refused
    session.trust_env = not local  # no proxy and no .netrc for a local server
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(pool_maxsize=_CONNECTIONS))
    return session

"""The settings of azure-native that decide who calls which Azure cloud: its config, else its variables."""

from __future__ import annotations

import json
import os

from twinpool.model.values import Body, reveal

VARIABLES = {
    "subscriptionId": ("ARM_SUBSCRIPTION_ID",),
    "tenantId": ("ARM_TENANT_ID",),
    "auxiliaryTenantIds": ("ARM_AUXILIARY_TENANT_IDS",),
    "clientId": ("ARM_CLIENT_ID",),
    "clientSecret": ("ARM_CLIENT_SECRET",),
    "clientCertificatePath": ("ARM_CLIENT_CERTIFICATE_PATH",),
    "clientCertificatePassword": ("ARM_CLIENT_CERTIFICATE_PASSWORD",),
    "useDefaultAzureCredential": ("ARM_USE_DEFAULT_AZURE_CREDENTIAL",),
    "useMsi": ("ARM_USE_MSI",),
    "useOidc": ("ARM_USE_OIDC",),
    "oidcAudience": ("ARM_OIDC_AUDIENCE",),
    "oidcToken": ("ARM_OIDC_TOKEN",),
    "oidcTokenFilePath": ("ARM_OIDC_TOKEN_FILE_PATH",),
    "oidcRequestToken": ("ACTIONS_ID_TOKEN_REQUEST_TOKEN",),
    "oidcRequestUrl": ("ACTIONS_ID_TOKEN_REQUEST_URL",),
    "environment": ("ARM_ENVIRONMENT", "AZURE_ENVIRONMENT"),
    "metadataHost": ("ARM_METADATA_HOSTNAME",),
    "disableInstanceDiscovery": ("ARM_DISABLE_INSTANCE_DISCOVERY",),
}
SETTINGS = tuple(VARIABLES)
SECRET_SETTINGS = ("clientSecret", "clientCertificatePassword", "oidcToken", "oidcRequestToken")


def effective_settings(config: Body) -> dict[str, str]:
    """Every setting in the clear and as text, which is how the plugin gets them. One that is not set is empty."""
    settings = {}
    for key, names in VARIABLES.items():
        value = reveal(config.get(key))
        if value is None:
            value = next(filter(None, map(os.environ.get, names)), "")
        settings[key] = value if isinstance(value, str) else json.dumps(value, default=str)
    return settings

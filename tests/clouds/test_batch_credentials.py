"""Which Azure credential is chosen. Credentials are only constructed: none is asked for a token."""

import datetime

import pytest
from azure.core.exceptions import ClientAuthenticationError
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import pkcs12

from twinpool.model.values import Secret
from twinpool_clouds.batch.connection import Connection
from twinpool_clouds.batch.credentials import azure_identity, oidc_assertion
from twinpool_clouds.batch.environments import CHINA, PUBLIC, US_GOVERNMENT
from twinpool_clouds.batch.settings import effective_settings
from twinpool_clouds.errors import Failure

PRINCIPAL = {"tenantId": "tenant", "clientId": "client"}


@pytest.fixture(autouse=True)
def no_real_cli(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))


def chosen(config):
    return type(azure_identity(config).credential).__name__


def write_certificate(path, password):
    key, name, now = rsa.generate_private_key(65537, 2048), x509.Name([]), datetime.datetime(2027, 1, 1)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now).sign(key, hashes.SHA256())
    encryption = serialization.BestAvailableEncryption(password)
    path.write_bytes(pkcs12.serialize_key_and_certificates(b"test", key, certificate, None, encryption))
    return str(path)


def test_methods_are_taken_in_azure_natives_order(tmp_path):
    methods = [
        ("useMsi", "true", "ManagedIdentityCredential"),
        ("useOidc", True, "ClientAssertionCredential"),
        ("clientSecret", Secret("hush"), "ClientSecretCredential"),
        ("clientCertificatePath", write_certificate(tmp_path / "a.pfx", b"open"), "CertificateCredential"),
        ("useDefaultAzureCredential", Secret("true"), "DefaultAzureCredential"),
    ]
    config = PRINCIPAL | {"oidcToken": "token", "clientCertificatePassword": Secret("open"), "useMsi": "false"}
    assert chosen(config) == "AzureCliCredential"
    for key, value, expected in methods:
        config[key] = value
        assert chosen(config) == expected


def test_config_wins_over_variables(monkeypatch):
    monkeypatch.setenv("ARM_USE_MSI", "true")
    assert chosen({}) == "ManagedIdentityCredential"
    assert chosen({"useMsi": False}) == "AzureCliCredential"


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"clientSecret": "hush", "useMsi": True}, "needs azure-native:tenantId or ARM_TENANT_ID"),
        (PRINCIPAL | {"useOidc": True}, "useOidc needs oidcToken"),
        (PRINCIPAL | {"clientCertificatePath": "missing.pfx"}, "clientCertificatePath cannot be used"),
        ({"environment": "mars"}, "cloud 'mars'"),
        ({"metadataHost": "example.invalid"}, "cloud 'example.invalid'"),
    ],
)
def test_a_method_that_is_half_set_up_does_not_fall_through(config, message):
    with pytest.raises(Failure, match=message):
        azure_identity(config)


def test_the_cloud_is_the_configured_one_else_that_of_the_cli(tmp_path):
    assert azure_identity({}).environment == PUBLIC
    (tmp_path / "az").write_text("#!/bin/sh\necho AzureUSGovernment\n")
    (tmp_path / "az").chmod(0o755)
    assert azure_identity({}).environment == US_GOVERNMENT
    assert azure_identity({"useMsi": True}).environment == PUBLIC
    for name, expected in {"AzureCloud": PUBLIC, "china": CHINA, "AzureChinaCloud": CHINA}.items():
        assert azure_identity({"environment": name}).environment == expected


def test_each_plane_has_its_own_audience():
    connection = Connection(PRINCIPAL | {"clientSecret": "hush", "environment": "usgovernment"})
    assert connection.arm("s")._config.credential_scopes == ["https://management.usgovcloudapi.net/.default"]
    scopes = connection.data("example.invalid")._config.credential_scopes
    assert scopes == ["https://batch.core.usgovcloudapi.net//.default"]


def test_an_oidc_file_is_read_anew_each_time(tmp_path):
    assertion = oidc_assertion(effective_settings({"oidcTokenFilePath": str(tmp_path / "token")}))
    with pytest.raises(Failure, match="cannot be read"):
        assertion()
    for text in ("first", "second"):
        (tmp_path / "token").write_text(f"{text}\n")
        assert assertion() == text


def test_a_failed_sign_in_shows_no_secret_or_traceback(wait):
    with pytest.raises(Failure) as caught, Connection({"clientSecret": Secret("hush")}).calling(wait, "reading"):
        raise ClientAuthenticationError("AADSTS7000215: hush is wrong.\nTraceback (most recent call last):")
    assert "AADSTS7000215" in str(caught.value)
    assert not any(word in str(caught.value) for word in ("hush", "Traceback"))

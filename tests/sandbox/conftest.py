"""Fixtures for the sandbox's own tests, named apart from the ones that test the product in it."""

import pytest
import requests

from twinpool_sandbox.batch import countdown
from twinpool_sandbox.session import Sandbox


@pytest.fixture
def served(tmp_path):
    with Sandbox(tmp_path / "sandbox", {}) as sandbox:
        yield sandbox


@pytest.fixture
def polls_only(monkeypatch):
    """Keeps the clock from ending what Batch has under way, however slow the machine."""
    monkeypatch.setattr(countdown, "SECONDS", 3600)


@pytest.fixture
def http(served):
    """Sends a request to the server. A path without a leading slash is below the default Vertex parent."""
    with requests.Session() as session:
        session.trust_env = False

        def send(method, path, body=None, **options):
            parent = "" if path.startswith("/") else "/v1beta1/projects/sandbox-project/locations/us-central1/"
            return session.request(method, served.url + parent + path, json=body, timeout=10, **options)

        yield send

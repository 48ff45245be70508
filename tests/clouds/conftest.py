import os
import threading

import pytest

from twinpool_clouds.waiting import Wait
from twinpool_sandbox.batch import countdown
from twinpool_sandbox.session import Sandbox


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("ARM_", "AZURE_", "ACTIONS_ID_", "IDENTITY_", "MSI_", "TWINPOOL_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TWINPOOL_POLL_SECONDS", "0.001")


@pytest.fixture
def cloud(tmp_path, monkeypatch, no_ambient_settings):
    monkeypatch.setattr(countdown, "SECONDS", 3600)  # only polls move things on, however slow the machine
    with Sandbox(tmp_path / "sandbox", {}) as sandbox:
        monkeypatch.setenv("TWINPOOL_ARM_ENDPOINT", sandbox.url)
        monkeypatch.setenv("TWINPOOL_VERTEX_ENDPOINT", sandbox.url)
        yield sandbox.cloud


@pytest.fixture
def warned():
    return []


@pytest.fixture
def wait(warned):
    return Wait(threading.Event(), lambda message, lasting: lasting and warned.append(message), timeout=60)

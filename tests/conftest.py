import sys

import pytest
from google.rpc import status_pb2
from hypothesis import HealthCheck, settings

# Pulumi ships a copy of this message, and one process cannot load it beside the one that Google's clients use.
sys.modules["pulumi.runtime.proto.status_pb2"] = status_pb2

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def stack(tmp_path):
    from tests.support.stack import Stack

    with Stack(tmp_path) as stack:
        yield stack


def pytest_collection_modifyitems(items):
    for item in items:
        if "stack" in item.fixturenames:
            item.add_marker(pytest.mark.engine)

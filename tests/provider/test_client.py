"""The provider's settings, credentials, pace and errors. No test here sends anything beyond its own server."""

import json
import threading

import pytest
from werkzeug import Response
from werkzeug.serving import make_server

from twinpool.model.values import Secret
from twinpool_clouds.errors import Failure
from twinpool_clouds.vertex.api import Api, Quota
from twinpool_clouds.vertex.credentials import ENDPOINT_VARIABLE, endpoint_override, google_credentials
from twinpool_clouds.vertex.errors import ServiceError
from twinpool_clouds.vertex.settings import VARIABLES, default_address, effective_config
from twinpool_clouds.waiting import Wait
from twinpool_provider.errors import scrub

CLUSTER = "projects/p/locations/us-central1/persistentResources/a"


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch):
    for name in (name for names in VARIABLES.values() for name in names):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def call():
    return Wait(threading.Event(), lambda message, lasting: None)


@pytest.fixture
def server(monkeypatch):
    """Answers with `replies` in turn, and keeps each request's environment in `seen`."""

    def application(environ, start):
        served.seen.append(environ)
        return served.replies.pop(0)(environ, start)

    served = make_server("127.0.0.1", 0, application)
    served.seen, served.replies = [], []
    monkeypatch.setenv(ENDPOINT_VARIABLE, f"http://127.0.0.1:{served.server_port}")
    threading.Thread(target=served.serve_forever, args=(0.01,)).start()
    yield served
    served.shutdown()


def test_config_comes_before_pulumi_gcps_variables_and_identities_do_not_mix(monkeypatch):
    for name, value in {
        "GCLOUD_PROJECT": "ambient",
        "GOOGLE_ZONE": "europe-west4-a",
        "GOOGLE_OAUTH_ACCESS_TOKEN": "t",
    }.items():
        monkeypatch.setenv(name, value)
    assert default_address(effective_config({})) == {"project": "ambient", "location": "europe-west4"}
    config = effective_config({"project": "stated", "credentials": "{}", "impersonateServiceAccountDelegates": '["a"]'})
    assert config == {
        "project": "stated",
        "zone": "europe-west4-a",
        "credentials": Secret("{}"),
        "impersonateServiceAccountDelegates": ["a"],
    }


def test_an_access_token_can_impersonate_and_name_a_quota_project():
    config = {
        "accessToken": "t",
        "impersonateServiceAccount": "ci@p.iam.gserviceaccount.com",
        "userProjectOverride": "true",
        "billingProject": "billed",
    }
    credentials = google_credentials(effective_config(config))
    assert (credentials.service_account_email, credentials.quota_project_id) == (
        config["impersonateServiceAccount"],
        "billed",
    )


def test_unreadable_credentials_are_not_quoted():
    with pytest.raises(Failure, match="neither JSON nor") as failure:
        google_credentials(effective_config({"credentials": '{"private_key": "hunter2'}))
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize(
    "url",
    [
        "https://example.com",
        "http://aiplatform.googleapis.com",
        "https://googleapis.com.example.com",
        "http://127.0.0.1@example.com",
    ],
)
def test_an_endpoint_that_credentials_are_not_for_is_refused(url, monkeypatch):
    monkeypatch.setenv(ENDPOINT_VARIABLE, url)
    with pytest.raises(Failure, match=ENDPOINT_VARIABLE):
        endpoint_override()


@pytest.mark.parametrize(
    "config",
    [{"accessToken": "real"}, {"credentials": json.dumps({"type": "authorized_user", "refresh_token": "real"})}],
)
def test_a_loopback_server_gets_no_real_credentials(config, server, call):
    server.replies.append(Response("{}"))
    Api(effective_config(config)).get(call, CLUSTER)
    assert "HTTP_AUTHORIZATION" not in server.seen[0]


@pytest.mark.parametrize(
    "path", ["projects/p/locations/a.b#/customJobs", "projects/p/locations/a/customJobs/../x", f"{CLUSTER}?x=1"]
)
def test_a_name_cannot_change_the_host_or_the_query(path, server, call):
    with pytest.raises(Failure, match="not a Vertex AI resource name"):
        Api({}).get(call, path)
    assert server.seen == []


def test_a_redirect_is_not_followed_and_a_proxys_404_is_no_deletion(server, call):
    server.replies += [Response(status=302, headers={"Location": "/elsewhere"}), Response("<h1>Not found</h1>", 404)]
    for status in ("302", "404"):
        with pytest.raises(ServiceError, match=status):
            Api({}).get(call, CLUSTER)
    assert len(server.seen) == 2


def test_backoff_grows_and_heeds_retry_after(server, call, monkeypatch):
    monkeypatch.setenv("TWINPOOL_POLL_SECONDS", "0.02")
    waits = []
    call.sleep = waits.append
    server.replies += [
        Response("{", 200),
        *[Response(status=503)] * 4,
        Response(status=429, headers={"Retry-After": "7"}),
        Response("{}"),
    ]
    assert Api({}).get(call, CLUSTER) == {}
    assert waits[4] > waits[0] * 4 and waits[5] == 7


def test_no_window_holds_more_requests_than_the_quota():
    quota = Quota(60, 60)
    turns = [now + quota.delay(now) for now in (n * 0.1 for n in range(200))]
    assert turns[:60] == [n * 0.1 for n in range(60)]
    assert all(later - earlier >= 60 - 1e-9 for earlier, later in zip(turns, turns[60:], strict=False))


@pytest.mark.parametrize(
    ("http", "message", "kind", "retried"),
    [
        (429, "Quota exceeded for quota metric 'Resource management requests' per minute", "Quota", True),
        (429, "The following quota metrics exceed quota limits: custom_model_training_nvidia_t4_gpus", "Quota", False),
        (429, "Resources are insufficient in region: us-central1.", "Stockout", False),
        (403, "Permission denied on resource", "Permission", False),
        (400, "Field: resource_pools[0]", "Bad input", False),
        (503, "Try again", "", True),
    ],
)
def test_errors_keep_their_details_and_say_their_kind(http, message, kind, retried):
    error = ServiceError({"message": message, "details": [{"reason": "WHY"}]}, http)
    assert (error.kind, error.passes) == (kind, retried)
    assert message in str(error) and "WHY" in str(error)


def test_secrets_are_masked_however_the_service_quotes_them():
    assert scrub('a "x\\"y-z" b x"y-z', {"k": [Secret({"inner": 'x"y-z'})]}) == 'a "[secret]" b [secret]'

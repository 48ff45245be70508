"""How a Ray cluster's use is read, and where the token may go."""

import io
import threading

import pytest
import requests
from requests.adapters import HTTPAdapter

from tests.support.specs import RAY
from twinpool_clouds.errors import Failure, Interrupted
from twinpool_clouds.vertex import clusters
from twinpool_clouds.vertex.api import Api
from twinpool_clouds.vertex.ray import ray_work
from twinpool_clouds.vertex.work import work_on
from twinpool_clouds.waiting import Wait

PATH = "projects/sandbox-project/locations/us-central1/persistentResources/ray"
BODY = {"resourcePools": [{"id": "main", "replicaCount": 2, "machineSpec": {"machineType": "n1-standard-16"}}]} | RAY
GOOGLE = "0123abcd-dot-us-central1.aiplatform-training.googleusercontent.com"
UNREAD = "Ray jobs that could not be listed ({})"


def at(host):
    return {"state": "RUNNING", "resourceRuntime": {"accessUris": {"RAY_DASHBOARD_URI": host}}}


def reads(cloud):
    return [path for _, path in cloud.requests if path.startswith("/ray/")]


@pytest.fixture
def api(cloud):
    cloud.add_cluster("ray", BODY)
    return Api({})


@pytest.fixture
def work(api, wait):
    return lambda **options: work_on(api, wait, PATH, api.get(wait, PATH), **options)


@pytest.fixture
def google(monkeypatch, wait):
    """Reads a dashboard with a token and no endpoint override. Requests are kept, and none is sent."""

    def read(host, content=b"[]", status=200):
        def send(adapter, request, **options):
            sent.append((request.url, request.headers["Authorization"]))
            response = requests.Response()
            response.status_code, response.raw, response.request = status, io.BytesIO(content), request
            response.headers["Location"] = "https://sign-in.invalid/"
            return response

        sent = []
        monkeypatch.setattr(HTTPAdapter, "send", send)
        return ray_work(Api({"accessToken": "made-up"}), wait, at(host), ever=False), sent

    return read


@pytest.mark.parametrize(("driver", "word"), [(False, "job"), (True, "driver")])
@pytest.mark.parametrize("state", ["SUCCEEDED", "FAILED", "CANCELLED"])
def test_a_ray_cluster_is_busy_until_its_jobs_end(cloud, api, wait, work, driver, word, state):
    assert work() == work(ever=True) == []
    job = cloud.add_ray_job("ray", driver)
    with pytest.raises(Failure, match=f"Ray {word} {job}"):
        clusters.remove(api, wait, PATH, cancel_jobs=False)
    cloud.finish_job(job, state)
    assert work(ever=True) == [f"Ray {word} {job}"]
    clusters.remove(api, wait, PATH, cancel_jobs=False)
    assert [(entry["name"], entry["work"]) for entry in cloud.ledger()] == [("ray", [])]


@pytest.mark.parametrize(
    ("fault", "reason", "attempts"),
    [
        ({"kind": "status", "code": 403}, "its dashboard answered 403", 1),
        ({"kind": "status", "code": 404}, "its dashboard answered 404", 1),
        ({"kind": "status", "code": 504}, "its dashboard answered 504", 3),
        ({"kind": "drop"}, "its dashboard did not answer GET /api/jobs/ (ConnectionError)", 3),
    ],
)
def test_a_dashboard_that_fails_means_busy(cloud, work, fault, reason, attempts):
    cloud.inject(**fault, path="/api/jobs/", times=-1)
    assert work() == [UNREAD.format(reason)]
    assert len(reads(cloud)) == attempts
    assert work(ever=True) == [UNREAD.format(reason)]


def test_a_passing_failure_is_retried_unless_the_user_cancels(cloud, api, work):
    cloud.inject("drop", path="/api/jobs/", times=3)
    (cancelled := threading.Event()).set()
    with pytest.raises(Interrupted):
        work_on(api, Wait(cancelled, print), PATH, cloud.clusters()["ray"])
    assert work() == []


def test_no_address_means_busy_unless_ray_cannot_be_running(cloud, work):
    unread = [UNREAD.format("the cluster has no dashboard address")]
    cloud.edit_cluster("ray", lambda body: body.pop("resourceRuntime"))
    assert work() == unread
    cloud.edit_cluster("ray", lambda body: body.update(state="ERROR"))
    assert (work(), work(ever=True)) == ([], unread)


def test_with_a_local_endpoint_no_other_server_is_called(cloud, api, wait):
    assert ray_work(api, wait, at("elsewhere.invalid"), ever=False) == [UNREAD.format("its dashboard answered 404")]
    assert "not a host" in ray_work(api, wait, at("../sandbox/state?"), ever=False)[0]
    assert reads(cloud) == ["/ray/elsewhere.invalid/api/jobs/"]


def test_googles_dashboard_gets_the_token_over_https_and_no_redirect_is_followed(google):
    sent = [(f"https://{GOOGLE}/api/jobs/", "Bearer made-up")]
    assert google(GOOGLE) == ([], sent)
    assert google(GOOGLE, status=302) == ([UNREAD.format("its dashboard answered 302")], sent)


@pytest.mark.parametrize(
    "host",
    [
        *("other.invalid", f"{GOOGLE}.invalid", GOOGLE.replace(".aiplatform", "aiplatform"), f"http://{GOOGLE}"),
        *(f"other.invalid{mark}{GOOGLE}" for mark in "/?#@\\"),
        *(f"{GOOGLE}:8265", f"{GOOGLE}\n"),
    ],
)
def test_no_other_address_is_called(google, host):
    [reason], sent = google(host)
    assert "not a host under" in reason and not sent


@pytest.mark.parametrize("content", [b"", b"<html>", b"{}", b"[1]", b"[{}]", b'[{"status": "FAILED"}'])
def test_an_odd_reply_means_busy(google, content):
    assert google(GOOGLE, content)[0] == [UNREAD.format("its dashboard's answer is not a list of jobs")]


def test_a_waiting_job_or_an_unknown_status_is_unfinished(google):
    content = b'[{"status": "PENDING", "submission_id": "a"}, {"status": "PAUSED", "submission_id": "b"}]'
    assert google(GOOGLE, content)[0] == ["Ray job a", "Ray job b"]

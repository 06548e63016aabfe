"""Keys, owners, and a service with no keys."""

import subprocess

import httpx
import pytest

from tests.service.helpers import Job, assert_problem, photos, post
from tests.support.servers import EIGENPRESS, Service, environment


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    keys = "alice:old-key, alice:new-key, bob:bob-key"
    with Service(tmp_path_factory.mktemp("keyed"), workers=0, api_keys=keys) as service:
        yield service


@pytest.fixture
def client(keyed):
    made = []

    def with_key(key):
        headers = {"Authorization": f"Bearer {key}"}
        made.append(httpx.Client(base_url=keyed.url, headers=headers, trust_env=False, timeout=60))
        return made[-1]

    yield with_key
    for each in made:
        each.close()


def every_request(http, job_id):
    """One request for each route that the OpenAPI document lists."""
    for path, methods in http.get("/openapi.json").json()["paths"].items():
        for method in methods:
            yield method, path, http.request(method, path.format(job_id=job_id, n=0, part=1))


def test_only_health_checks_go_without_a_key(keyed, client):
    job = Job(client("old-key"), photos(1))
    for http in (keyed.http, client("old-ke"), client("alice")):
        allowed = {(m, p) for m, p, r in every_request(http, job.id) if r.status_code != 401}
        assert allowed == {("get", "/healthz"), ("get", "/readyz"), ("delete", "/v1/session")}
    assert keyed.http.get("/v1/jobs").headers["www-authenticate"] == "Bearer"
    assert keyed.http.get("/").status_code == 200
    assert "old-key" not in keyed.output


def test_an_owner_sees_only_their_jobs_with_any_of_their_keys(client):
    same = {"Idempotency-Key": "same"}
    alices, bobs = (Job(client(key), photos(1), headers=same) for key in ("old-key", "bob-key"))
    assert alices.id != bobs.id
    assert [job["id"] for job in bobs.http.get("/v1/jobs").json()["items"]] == [bobs.id]
    for _, path, response in every_request(bobs.http, alices.id):
        if "{job_id}" in path:
            assert_problem(response, 404)
    assert client("new-key").get(alices.url).json()["state"] == "queued"


def test_the_session_cookie_reads_and_cannot_change(client):
    browser = client("bob-key")
    job = Job(browser, photos(1))
    cookie = browser.post("/v1/session").headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "bob-key" not in cookie
    del browser.headers["Authorization"]
    assert job.get("/report.csv").status_code == 200
    assert_problem(job.delete(), 401)
    assert_problem(client(browser.cookies["eigenpress"]).delete(job.url), 401)
    browser.delete("/v1/session")
    assert_problem(job.get(), 401)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "photos.example"},
        {"Host": "localhost.example:8000"},
        {"Host": "[::1"},
        {"Origin": "https://photos.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_with_no_key_foreign_headers_are_refused(api, headers):
    assert_problem(post(api.http, photos(1), headers), 403, next(iter(headers)))
    assert_problem(api.http.get("/v1/jobs", headers=headers), 403)


@pytest.mark.parametrize("host", ["localhost:9000", "127.0.0.1", "[::1]:8000"])
def test_with_no_key_this_machine_is_served(api, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert post(api.http, photos(1), headers).status_code == 202


def test_with_no_key_it_will_not_listen_beyond_loopback(tmp_path):
    command = [*EIGENPRESS, "serve", "--host", "0.0.0.0", "--port", "0"]
    ended = subprocess.run(
        command, cwd=tmp_path, env=environment(), capture_output=True, text=True, timeout=120
    )
    assert ended.returncode == 2
    assert "EIGENPRESS_API_KEYS" in ended.stderr

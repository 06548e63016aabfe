"""Real processes are killed, paused and starved, and every image still gets its one result."""

import os
import resource
import signal
import socket
import sys
from contextlib import ExitStack

import pytest

from eigenpress.jobs.stores import open_store
from tests.service.helpers import (
    Job,
    assert_problem,
    photo,
    photos,
    post,
    traces_of,
    wait_until_settled,
)
from tests.support.programs import wait_for
from tests.support.servers import RedisServer, Service, worker

on_one_broker = pytest.mark.parametrize("broker_url", ["embedded"], indirect=True)
# Long enough to show that a recovery did not wait for the lease.
LONG_LEASE = 2000


class Site:
    """An API, and workers that are started apart from it."""

    def __init__(self, folder, broker_url, traps):
        self.stack, self._folder, self._traps = ExitStack(), folder, traps
        self._settings = {"store_url": folder / "store", "lease_seconds": 2, "hang_seconds": 1000}
        self._settings["broker_url"] = broker_url
        self.store = open_store(str(folder / "store"))

    def start(self, **settings):
        self._settings |= settings
        first = self.add_worker()
        self.api = self.stack.enter_context(Service(self._folder, 0, **self._settings))
        self.http = self.api.http
        return first

    def add_worker(self, **settings):
        folder = self._folder / f"worker-{len(list(self._folder.glob('worker-*')))}"
        started = worker(folder, variables=self._traps.variables, **self._settings | settings)
        return self.stack.enter_context(started)

    def trapped_job(self, trap="gate"):
        files = [*photos(2), ("trap.png", photo(7, trap)), *photos(2, first=2)]
        return Job(self.http, files), files

    def assert_tidy(self, job):
        wait_until_settled(self.store, job.id)
        keys = (f"jobs/{job.id}/commits/{name}" for name in self.names(job, "commits"))
        commits = b"".join(map(self.store.read, keys)).decode()
        # A late duplicate may still be clearing up after itself.
        wait_for(
            lambda: all(name in commits for name in self.names(job, "outputs")), "tidy outputs"
        )
        wait_for(lambda: not self.names(job, "claims"), "the claims to go")

    def names(self, job, folder):
        return self.store.names(f"jobs/{job.id}/{folder}")


@pytest.fixture
def site(tmp_path, broker_url, traps):
    made = Site(tmp_path, broker_url, traps)
    with made.stack:
        yield made


def test_a_killed_process_is_replaced_without_waiting_for_the_lease(site, traps):
    site.start(lease_seconds=LONG_LEASE)
    job, files = site.trapped_job()
    os.kill(traps.wait_for("gate")[0], signal.SIGKILL)
    traps.disarm()
    job.assert_whole(files)


def test_killing_whole_workers_counts_against_no_image(site, traps, broker_url):
    current = site.start()
    files = [("trap.png", photo(7, "gate"))]
    job = Job(site.http, files)
    for kills in range(1, 4 if broker_url.startswith("redis") else 2):
        traps.wait_for("gate", kills)
        current.kill()
        current = site.add_worker()
    traps.disarm()
    job.assert_whole(files)
    site.assert_tidy(job)


@on_one_broker
def test_a_paused_worker_replaces_nothing_when_it_resumes(site, traps):
    paused = site.start()
    job, files = site.trapped_job()
    traps.wait_for("gate")
    paused.signal_all(signal.SIGSTOP)
    traps.disarm()
    site.add_worker()
    reports = job.assert_whole(files)
    paused.signal_all(signal.SIGCONT)
    paused.wait_to_say("finished by another")
    wait_for(lambda: len(site.names(job, "outputs")) == 1)
    assert job.assert_whole(files) == reports
    site.assert_tidy(job)


@on_one_broker
def test_a_slow_batch_is_kept_and_a_paused_process_loses_it(site, traps):
    first = site.start()
    job, files = site.trapped_job()
    (pid,) = traps.wait_for("gate")
    site.add_worker().wait_to_say("is ready")
    claim = f"jobs/{job.id}/claims/{site.names(job, 'claims')[0]}"
    wait_for(lambda: site.store.now() - site.store.stat(claim).modified > 5)
    assert len(traps.traces("gate")) == 1
    os.kill(pid, signal.SIGSTOP)
    traps.disarm()
    job.assert_whole(files)
    assert "hung" not in first.output


@on_one_broker
@pytest.mark.parametrize(
    ("trap", "reason", "code"), [("crash", "crashed", "crashed"), ("hang", "hung", "timed_out")]
)
def test_an_image_that_ends_its_process_fails_alone_and_can_be_retried(
    site, traps, trap, reason, code
):
    site.start(hang_seconds=1 if trap == "hang" else 1000)
    job, files = site.trapped_job(trap)
    assert job.assert_whole(files, failed=["trap.png"])[2]["error"]["code"] == code
    metric = f'eigenpress_retries_total{{device="cpu",reason="{reason}"'
    wait_for(lambda: metric in site.http.get("/metrics").text, "the metric")
    site.assert_tidy(job)
    traps.disarm()
    job.do("retry")
    job.assert_whole(files)


@on_one_broker
def test_compiling_is_no_hang(site, traps):
    only = site.start(hang_seconds=3)
    job, files = site.trapped_job("compile")
    traps.wait_for("gate")
    since = site.store.now()
    wait_for(lambda: site.store.now() - since > 5)
    assert "hung" not in only.output
    traps.disarm()
    job.assert_whole(files)


def test_sigterm_finishes_the_batch_in_hand_or_hands_it_back(site, traps):
    impatient = site.start(lease_seconds=LONG_LEASE, stop_seconds=0.2)
    job, files = site.trapped_job()
    traps.wait_for("gate")
    impatient.process.terminate()
    assert impatient.process.wait(60) == 0
    assert site.names(job, "claims")[-1].endswith(".returned")

    patient = site.add_worker(stop_seconds=1000)
    traps.wait_for("gate", 2)
    patient.signal_all(signal.SIGTERM)
    traps.disarm()
    assert patient.process.wait(200) == 0
    assert job.status()["state"] == "done"
    job.assert_whole(files)
    assert site.store.names("workers") == []


@on_one_broker
def test_cancel_keeps_what_is_finished_and_delete_leaves_nothing(site, traps):
    only = site.start()
    files = [*photos(1), ("trap.png", photo(7, "gate")), *photos(1, first=1)]
    job = Job(site.http, files[:1], open=True)
    job.put(1, files[1:2])
    job.put(2, files[2:])
    traps.wait_for("gate")
    doomed, _ = site.trapped_job()
    cancelled = job.do("cancel").json()
    assert (cancelled["state"], cancelled["succeeded"], cancelled["cancelled"]) == (
        "cancelled",
        1,
        2,
    )
    site.add_worker()
    traps.wait_for("gate", 2)
    assert doomed.delete().status_code == 204
    traps.disarm()
    only.wait_to_say("was cancelled")
    assert [report["status"] for report in job.reports()] == ["ok", "cancelled", "cancelled"]
    wait_for(lambda: traces_of(site.store, doomed.id) == [], "the deleted job to go")
    job.do("retry")
    job.assert_whole(files)
    site.assert_tidy(job)


@on_one_broker
def test_killing_the_api_in_mid_upload_leaves_no_half_job(site):
    site.start(lease_seconds=1)
    accepted = Job(site.http, photos(2))
    with socket.create_connection(("127.0.0.1", site.http.base_url.port)) as upload:
        body = b"--b\r\nContent-Disposition: form-data; name=files; filename=a.png\r\n\r\n"
        body = (body + photo() + b"\r\n") * 9000 + b"--b--\r\n"
        head = "POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\nIdempotency-Key: again\r\n"
        head += f"Content-Type: multipart/form-data; boundary=b\r\nContent-Length: {len(body)}\r\n"
        upload.sendall(f"{head}\r\n".encode() + body)
        (broken,) = wait_for(lambda: set(site.store.names("jobs")) - {accepted.id})
        wait_for(lambda: site.store.names("requests"))
        site.api.kill()
    site.api.start()
    assert [job["id"] for job in site.http.get("/v1/jobs").json()["items"]] == [accepted.id]
    accepted.assert_whole(photos(2))
    wait_for(lambda: traces_of(site.store, broken) == [], "the broken upload to go")
    assert site.store.names("jobs") == [accepted.id]
    Job(site.http, photos(1), headers={"Idempotency-Key": "again"}).assert_whole(photos(1))


@on_one_broker
def test_redis_can_be_wiped_or_go_away(site, traps, tmp_path):
    redis = site.stack.enter_context(RedisServer(tmp_path / "redis"))
    site.start(broker_url=redis.url)
    running, files = site.trapped_job()
    traps.wait_for("gate")
    wiped = Job(site.http, photos(2))
    with redis.client() as client:
        client.flushall()
    traps.disarm()
    running.assert_whole(files)
    wiped.assert_whole(photos(2))

    redis.kill()
    assert_problem(site.http.get("/readyz"), 503, "broker")
    meanwhile = Job(site.http, photos(3))
    redis.start()
    meanwhile.assert_whole(photos(3))
    assert site.http.get("/readyz").status_code == 200


@on_one_broker
@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_store_gives_507_and_work_resumes(site, traps):
    only = site.start()
    files = [("trap.png", photo(7, "gate", height=400, width=400))]
    job = Job(site.http, files, max_error=0)
    limited = [site.api.process.pid, *traps.wait_for("gate")]
    for pid in limited:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (200_000, resource.RLIM_INFINITY))
    refused = post(site.http, files)
    assert_problem(refused, 507, "full")
    assert "retry-after" in refused.headers
    assert site.store.names("jobs") == [job.id]
    traps.disarm()
    only.wait_to_say("the store is full")
    assert job.status()["pending"] == 1
    for pid in limited:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    job.assert_whole(files)
    site.assert_tidy(job)


@on_one_broker
def test_a_folder_that_goes_away_gives_503_and_work_resumes(site, traps, tmp_path):
    only = site.start()
    job, files = site.trapped_job()
    traps.wait_for("gate")
    (tmp_path / "store").rename(tmp_path / "unmounted")
    traps.disarm()
    for response in (job.get(), post(site.http, files), site.http.get("/readyz")):
        assert_problem(response, 503, "store")
    only.wait_to_say(f"job {job.id}: the store")
    (tmp_path / "unmounted").rename(tmp_path / "store")
    job.assert_whole(files)

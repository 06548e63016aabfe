"""A store that is full, or that holds one damaged record."""

import resource
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from eigenpress.errors import StoreFullError
from eigenpress.jobs import changes
from eigenpress.jobs.ledger import Ledger
from eigenpress.jobs.settings import without_password
from eigenpress.jobs.stores import open_store
from tests.service.helpers import Job, assert_problem, photo, photos, post, traces_of
from tests.support.servers import Service


class FullS3(BaseHTTPRequestHandler):
    def do_GET(self):
        listing = "list-type" in self.path
        self.answer(200 if listing else 404, "<ListBucketResult></ListBucketResult>")

    def do_PUT(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(self.server.status, f"<Error><Code>{self.server.code}</Code></Error>")

    def answer(self, status, text):
        self.send_response_only(status)
        self.send_header("Content-Length", len(text))
        self.end_headers()
        self.wfile.write(text.encode())


def test_a_full_s3_store_gives_507(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), FullS3) as s3:
        s3.status, s3.code = 403, "QuotaExceeded"
        threading.Thread(target=s3.serve_forever, args=(0.02,), daemon=True).start()
        url = f"s3://key:secret@bucket?endpoint=http://127.0.0.1:{s3.server_port}"
        try:
            with Service(tmp_path, workers=0, store_url=url) as api:
                assert_problem(post(api.http, photos(1)), 507, "full")
                s3.status, s3.code = 507, "Unnamed"
                assert_problem(post(api.http, photos(1)), 507, "full")
                s3.status, s3.code = 403, "AccessDenied"
                assert_problem(post(api.http, photos(1)), 503, "refused")
        finally:
            s3.shutdown()


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_folder_for_temporary_files_gives_507(tmp_path):
    with Service(tmp_path, workers=0) as api:
        resource.prlimit(api.process.pid, resource.RLIMIT_FSIZE, (9 * 2**20,) * 2)
        # Files this small are still in the spool's buffer when it is closed.
        files = [("a.png", photo()[:2000])] * 5000
        assert_problem(post(api.http, files), 507, "temporary files")


@pytest.mark.parametrize("removals", [0, 1, 2, 3, 5])
def test_a_job_can_be_deleted_from_a_store_that_takes_no_write(api, removals, monkeypatch):
    """A delete that is cut short leaves either a job to delete again, or none of its images."""
    job = Job(api.http, photos(2), headers={"Idempotency-Key": f"full-{removals}"})
    store = open_store(str(api.data / "store"))

    def refuse(*_, **__):
        raise StoreFullError("the store is full")

    monkeypatch.setattr(store, "_publish", refuse)
    left, delete = iter(range(removals)), store.delete

    def delete_or_die(key):
        if next(left, None) is None:
            raise SystemExit
        delete(key)

    with monkeypatch.context() as dying, suppress(SystemExit):
        dying.setattr(store, "delete", delete_or_die)
        changes.delete(Ledger(store, job.id))
    if job.get().status_code == 404:
        assert not store.stats(f"jobs/{job.id}/inputs")
        return
    changes.delete(Ledger(store, job.id))
    assert traces_of(store, job.id) == []
    assert_problem(job.get(), 404)


def test_a_damaged_record_troubles_only_its_own_job(api):
    damaged = Job(api.http, photos(1))
    api.store.write(f"jobs/{damaged.id}/commits/0000000-000000", [b"\0" * 9])
    api.store.write("workers/cut-off", [b"\0" * 9])
    assert_problem(damaged.get(), 503, "damaged")
    assert api.http.get("/metrics").status_code == 200
    sound = Job(api.http, photos(1))
    assert [job["id"] for job in api.http.get("/v1/jobs").json()["items"]] == [sound.id]
    assert damaged.delete().status_code == 204


@pytest.mark.parametrize(
    "url",
    [
        "s3://key:hidden@bucket?region=here",
        "s3://bucket?aws_secret_access_key=hidden&region=here&session_token=hidden",
        "redis://here?password=hidden",
    ],
)
def test_no_secret_of_a_url_is_shown(url):
    assert "hidden" not in without_password(url)
    assert "here" in without_password(url)

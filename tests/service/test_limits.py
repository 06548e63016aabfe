"""Wrong requests, stated limits, and what stays flat as jobs grow."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from eigenpress.jobs.stores import open_store
from tests.service.helpers import Job, assert_problem, photo, photos, post, zipped
from tests.support.servers import Service

MULTIPART = {"Content-Type": "multipart/form-data; boundary=b"}


def file_header(name):
    return (
        f'--b\r\nContent-Disposition: form-data; name="files"; filename="{name}"\r\n\r\n'.encode()
    )


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"psnr": 30, "rank": 4}, "one target"),
        ({"psnr": "nan"}, "finite"),
        ({"rank": "many"}, "rank"),
        ({"pnsr": 30}, "pnsr"),
        ({"method": "jpeg"}, "method"),
        ({"psnr": [30, 40]}, "twice"),
        ({"files": "photo.jpg"}, "files=@"),
    ],
)
def test_a_wrong_field_is_named(api, fields, words):
    before = api.store.names("open")
    response = api.http.post("/v1/jobs", files=[("files", photos(1)[0])], data=fields)
    assert_problem(response, 422, words)
    assert api.store.names("open") == before


def test_a_body_that_is_no_whole_form_is_refused(api):
    assert_problem(api.http.post("/v1/jobs", json={}), 422, "multipart")
    assert_problem(api.http.post("/v1/jobs", data={"psnr": 30}), 422, "at least one file")
    assert_problem(api.http.post("/v1/jobs", files={"file": photos(1)[0]}), 422, "`files`")
    cut = file_header("a.png") + photo()
    assert_problem(api.http.post("/v1/jobs", content=cut, headers=MULTIPART), 422, "cut short")
    assert_problem(api.http.get("/v1/nothing"), 404)


def test_an_empty_field_counts_as_not_given(api):
    assert Job(api.http, photos(1), psnr="", rank=3).accepted["options"]["rank"] == 3


def test_limits_refuse_at_once_and_name_their_setting(tmp_path):
    limits = {"max_body_bytes": 60_000, "max_files": 3, "max_zip_entries": 4}
    with Service(tmp_path, 0, max_backlog_images=5, max_backlog_jobs=2, **limits) as service:
        http, large = service.http, b"\0" * 61_000
        assert_problem(post(http, [("a.png", large)]), 413, "EIGENPRESS_MAX_BODY_BYTES")
        chunked = iter([file_header("a.png"), large])
        assert_problem(http.post("/v1/jobs", content=chunked, headers=MULTIPART), 413)
        assert_problem(post(http, photos(4)), 413, "EIGENPRESS_MAX_FILES")
        assert_problem(post(http, [("a.zip", zipped(photos(5)))]), 413, "MAX_ZIP_ENTRIES")
        assert_problem(post(http, [("a.zip", zipped(photos(3)))] * 2), 413, "MAX_ZIP_ENTRIES")
        assert open_store(str(service.data / "store")).stats("jobs") == {}

        key = {"Idempotency-Key": "k"}
        first, second = Job(http, photos(1), headers=key), Job(http, photos(1), open=True)
        refused = post(http, photos(1))
        assert_problem(refused, 429, "EIGENPRESS_MAX_BACKLOG_JOBS")
        assert int(refused.headers["retry-after"]) > 0
        assert second.put(1, photos(3)).status_code == 202
        assert_problem(second.put(2, photos(1)), 429, "EIGENPRESS_MAX_BACKLOG_IMAGES")
        assert second.put(1, photos(3)).status_code == 202
        assert Job(http, photos(1), headers=key).id == first.id
        first.do("cancel")
        assert second.put(2, photos(1)).status_code == 202


def test_jobs_are_paged_newest_first(api):
    newest = [Job(api.http, photos(1)).id for _ in range(5)][::-1]
    listed, cursor = [], ""
    while cursor is not None:
        page = api.http.get("/v1/jobs", params={"limit": 2, "cursor": cursor}).json()
        listed, cursor = listed + [job["id"] for job in page["items"]], page["next"]
    assert listed[:5] == newest
    assert len(set(listed)) == len(listed)
    assert api.http.get(f"/v1/jobs/{newest[0]}").json()["workers"] == 0


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_apis_memory_does_not_grow_with_an_upload(api):
    def peak_megabytes():
        status = Path(f"/proc/{api.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024

    def body():
        for n in range(400):
            yield file_header(f"{n}.png") + b"\0" * 500_000 + b"\r\n"
        yield b"--b--\r\n"

    before = peak_megabytes()
    job = api.http.post("/v1/jobs", content=body(), headers=MULTIPART).json()
    assert job["total"] == 400
    assert peak_megabytes() - before < 50
    api.http.delete(f"/v1/jobs/{job['id']}")


def test_the_api_loads_no_image_library():
    code = (
        "import sys, eigenpress.service.server, eigenpress.worker.supervisor; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"PIL", "numba", "imagecodecs", "eigenpress.codec"} & set(loaded)

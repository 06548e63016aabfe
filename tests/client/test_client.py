import io
import json
import shutil
import socket
import zipfile
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import eigenpress
from eigenpress import Client
from eigenpress.client import download, upload
from eigenpress.errors import JobNotFoundError, JobStateError, OptionError, ServiceError
from tests.client.proxy import Answer, proxy


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def assert_exact_results(folder, pixels):
    for name, expected in pixels.items():
        assert np.array_equal(eigenpress.decompress(folder / f"{name}.eigp"), expected)
        assert np.array_equal(Image.open(folder / f"{name}.png"), expected)


@pytest.fixture
def small_requests(monkeypatch):
    monkeypatch.setattr(upload, "PART_FILES", 1)
    monkeypatch.setattr(download, "WINDOW_IMAGES", 2)


@pytest.mark.usefixtures("small_requests")
@pytest.mark.parametrize("zipped", [False, True])
def test_results_come_back_in_the_same_structure(service, photos, tmp_path, zipped):
    folder, pixels = photos
    (folder / "notes.txt").write_text("not a picture")
    (folder / "empty.jpg").touch()
    source = shutil.make_archive(tmp_path / "all", "zip", folder) if zipped else folder
    with Client(service.url) as client:
        job = client.submit(source, max_error=0).wait()
        saved = job.download(tmp_path / "out")
        problems = {report.name: report.status for report in job.reports() if report.error}
    assert (job.state, job.total, job.succeeded, job.failed, job.skipped) == ("done", 5, 3, 1, 1)
    assert job.record["parts"] == [0, 1, 2, 3]
    assert problems == {"empty.jpg": "failed", "notes.txt": "skipped"}
    assert_exact_results(tmp_path / "out", pixels)
    assert len(saved) == len(files_in(tmp_path / "out")) == 7


def test_a_group_is_saved_once(service, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "WINDOW_IMAGES", 2)
    still = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    for n in range(3):
        Image.fromarray(still).save(tmp_path / f"{n}.png")
    with Client(service.url) as client:
        job = client.submit(tmp_path, psnr=40, together=True)
        job.download(tmp_path / "out", reconstructions=False)
    (group,) = (tmp_path / "out").glob("*.eigp")
    assert eigenpress.read(group).names == ("0.png", "1.png", "2.png")


@pytest.mark.usefixtures("small_requests")
def test_every_first_answer_may_be_lost(service, photos, tmp_path):
    folder, pixels = photos
    seen = Counter()

    def lose_the_first(method, path, forward):
        seen[method, path] += 1
        answer = forward()
        if seen[method, path] > 1:
            return answer
        return replace(answer, cut_short=True) if method == "GET" else None

    with Client(service.url) as direct, proxy(service.url, lose_the_first) as url:
        before = len(list(direct.jobs()))
        with Client(url) as client:
            job = client.submit(folder, max_error=0)
            job.download(tmp_path / "out")
        assert (len(list(direct.jobs())), job.total) == (before + 1, 3)
    assert_exact_results(tmp_path / "out", pixels)
    assert len(files_in(tmp_path / "out")) == 7


def test_a_retry_whose_answer_is_lost_succeeds(idle_service, photos):
    lost = []

    def lose_one(method, path, forward):
        answer = forward()
        return lost.append(answer) if path.endswith("/retry") and not lost else answer

    with proxy(idle_service.url, lose_one) as url, Client(url, "key") as client:
        job = client.submit(photos[0]).cancel().wait()
        assert job.retry().state == "queued"
        with pytest.raises(JobStateError, match="done or cancelled"):
            job.retry()
        job.delete()
    assert [answer.status for answer in lost] == [200]


def test_a_delete_whose_answer_is_lost_succeeds(service):
    lost = []

    def lose_one(method, path, forward):
        answer = forward()
        return lost.append(answer) if method == "DELETE" and not lost else answer

    with proxy(service.url, lose_one) as url, Client(url) as client:
        job = client.open_job()
        job.delete()
        with pytest.raises(JobNotFoundError):
            job.refresh()
    assert [answer.status for answer in lost] == [204]


def test_a_full_backlog_is_waited_out_aloud(service, photos, caplog):
    refusals = [Answer(429, headers=[("Retry-After", "0")])] * 3

    def refuse_at_first(method, path, forward):
        return refusals.pop() if method == "PUT" and refusals else forward()

    with proxy(service.url, refuse_at_first) as url, Client(url, patience=0.1) as client:
        assert client.submit(photos[0]).wait().succeeded == 3
    assert caplog.text.count("429 Too Many Requests") == 1


@pytest.mark.usefixtures("small_requests")
def test_a_broken_upload_goes_on_with_what_is_missing(service, photos, tmp_path):
    folder, pixels = photos

    def fail_the_last_part(method, path, forward):
        return Answer(503) if path.endswith("/parts/2") else forward()

    with proxy(service.url, fail_the_last_part) as url, Client(url, patience=0.1) as client:
        broken = client.open_job(max_error=0)
        with pytest.raises(ServiceError, match="gave up"):
            broken.fill(folder)
    with Client(service.url) as client:
        with pytest.raises(ServiceError, match="still open"):
            client.job(broken.id).wait(timeout=0.1)
        job = client.job(broken.id).fill(folder)
        job.download(tmp_path / "out")
    assert job.total == 3
    assert_exact_results(tmp_path / "out", pixels)


def test_a_download_replaces_nothing(service, photos):
    folder, pixels = photos
    # The name of a.png's reconstruction.
    shutil.copy(folder / "trip" / "day 2" / "c.png", folder / "a.png.png")
    inputs = {name: (folder / name).read_bytes() for name in files_in(folder)}
    with Client(service.url) as client:
        job = client.submit(folder, max_error=0)
        saved = job.download(folder)
        assert job.download(folder) == saved
    assert inputs == {name: (folder / name).read_bytes() for name in inputs}
    assert len(files_in(folder)) == len(inputs) + len(saved)
    assert np.array_equal(Image.open(folder / "a.png (2).png"), pixels["a.png"])


def test_a_servers_names_stay_inside_the_folder(service, photos, tmp_path):
    names = ["../up.eigp", str(tmp_path / "absolute.eigp"), "a\\..\\..\\back.eigp"]
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for name in (*names, "../../unlisted.eigp"):
            zipped.writestr(f"compressed/{name}", name)

    def rename(method, path, forward):
        answer = forward()
        if path.endswith("/archive"):
            return replace(answer, body=archive.getvalue())
        if path.endswith("/images"):
            listing = json.loads(answer.body)
            for image, name in zip(listing["items"], names, strict=True):
                image["files"] = {"compressed": name}
            return replace(answer, body=json.dumps(listing).encode())
        return answer

    before = files_in(tmp_path)
    with proxy(service.url, rename) as url, Client(url) as client:
        client.submit(photos[0]).download(tmp_path / "deep" / "out")
    new = files_in(tmp_path) - before
    assert len(new) == 4
    assert all(name.startswith("deep/out/") for name in new)


def test_parts_shrink_to_the_services_limits(idle_service, photos):
    folder, _ = photos
    (folder / "large.png").write_bytes(bytes(10_000))
    with Client(idle_service.url, "key") as client:
        job = client.submit(folder)
        (report,) = job.reports("failed")
    assert (job.record["total"], job.failed) == (3, 1)
    assert (report.name, report.error.code) == ("large.png", "over_limit")


def test_it_says_when_no_worker_is_running(idle_service, photos, caplog):
    with Client(idle_service.url, "key") as client:
        job = client.submit(photos[0])
        with pytest.raises(ServiceError, match=r"still queued after 2\.5 s\. No worker"):
            job.wait(timeout=2.5)
        assert caplog.text.count("No worker is running") == 1
        assert job.cancel().wait().state == "cancelled"
        assert job.retry().state == "queued"
        job.delete()
        with pytest.raises(JobNotFoundError):
            job.refresh()


def test_mistakes_are_named_and_leave_no_job(idle_service, photos):
    folder, _ = photos
    with Client(idle_service.url, "key") as client:
        before = len(list(client.jobs()))
        with pytest.raises(OptionError, match="no file or folder"):
            client.submit(folder / "missing")
        with pytest.raises(OptionError, match="quality"):
            client.submit(folder, quality=80)
        assert len(list(client.jobs())) == before
    with Client(idle_service.url) as client, pytest.raises(ServiceError, match="API_KEY"):
        client.submit(folder)
    with pytest.raises(OptionError, match="looks like http://"):
        Client("127.0.0.1:8000")


def test_an_address_where_nothing_answers_is_named(photos):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        with (
            Client(f"http://ada:secret@{address}", patience=0) as client,
            pytest.raises(ServiceError, match=rf"from http://{address} .*`eigenpress serve`"),
        ):
            client.submit(photos[0])

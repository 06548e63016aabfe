"""ZIPs, names, metadata, collections and previews, over HTTP."""

import csv
import io
import json
import zipfile
from urllib.parse import unquote

import numpy as np
import pytest
from PIL import ExifTags, Image

from tests.service.helpers import Job, assert_problem, photo, photos, pixels, saved, zipped

pytestmark = pytest.mark.parametrize("broker_url", ["embedded"], indirect=True)


def test_a_zip_counts_by_its_entries_and_keeps_its_folders(service):
    entries = [
        ("trip/a.png", photo(1)),
        ("trip/day 2/a.png", photo(2)),
        ("__MACOSX/trip/._a.png", b"fork"),
        ("trip/.DS_Store", b"view"),
        ("trip/notes.txt", b"words"),
    ]
    job = Job(service.http, [("trip.zip", zipped(entries)), ("Thumbs.db", b"cache")])
    status = job.wait()
    assert (status["total"], status["succeeded"], status["skipped"]) == (3, 2, 1)
    assert [(report["name"], report["status"]) for report in job.reports()] == [
        ("trip/a.png", "ok"),
        ("trip/day 2/a.png", "ok"),
        ("trip/notes.txt", "skipped"),
    ]
    archive = job.archive(only="compressed")
    assert archive.testzip() is None
    assert archive.namelist() == [
        "compressed/trip/a.png.eigp",
        "compressed/trip/day 2/a.png.eigp",
        "reports.jsonl",
        "report.csv",
    ]
    assert list(map(json.loads, archive.read("reports.jsonl").splitlines())) == job.reports()
    window = job.archive(only="reconstructions", start=1, stop=2)
    assert window.namelist()[:-2] == ["reconstructions/trip/day 2/a.png.png"]
    assert json.loads(window.read("reports.jsonl")) == job.reports()[1]


def test_a_damaged_zip_or_entry_fails_alone(service):
    whole = zipped(photos(2), zipfile.ZIP_STORED)
    flipped = whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:]
    job = Job(service.http, [("cut.zip", whole[:500]), ("flipped.zip", flipped)])
    job.wait()
    reports = job.reports()
    assert [report["status"] for report in reports] == ["failed", "failed", "ok"]
    assert all("damaged" in report["error"]["message"] for report in reports[:2])


def test_no_two_inputs_share_an_output_even_across_parts(service):
    job = Job(service.http, [("a.png", photo(0)), ("a.png", photo(1))], open=True)
    job.put(1, [("A.png", photo(2)), ("../../up.png", photo(3)), ("/top/b.png", photo(4))])
    job.do("seal")
    names = ["a.png", "a (2).png", "A (3).png", "up.png", "top/b.png"]
    job.assert_whole([(name, photo(seed)) for seed, name in enumerate(names)])


def test_names_stay_text_in_headers_tables_and_logs(service):
    names = ["café 写真 #1.PNG", "=SUM(A1).png", 'say "hi"; x=1.png', "<b>bold<b>.png"]
    forged = zipped([("two\r\nFORGED line.png", b"")])
    job = Job(service.http, [*((name, photo()) for name in names), ("odd.zip", forged)])
    job.wait()
    for n, name in enumerate(names):
        assert job.reports()[n]["name"] == name
        disposition = job.get(f"/images/{n}/compressed").headers["content-disposition"]
        assert disposition.count('"') == 2
        assert unquote(disposition.partition("filename*=UTF-8''")[2]) == f"{name}.eigp"
        assert f"reconstructions/{name}.png" in job.archive().namelist()
    rows = list(csv.DictReader(io.StringIO(job.get("/report.csv").content.decode("utf-8-sig"))))
    assert [row["name"] for row in rows[:2]] == [names[0], "'=SUM(A1).png"]
    assert float(rows[0]["psnr"]) == job.reports()[0]["psnr"]
    assert rows[4]["error_code"]
    service.wait_to_say("FORGED")
    assert "\nFORGED" not in service.output


@pytest.mark.parametrize("keep", [False, True])
def test_gps_reaches_no_output_unless_asked_for(service, keep):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "MY-HOME"
    job = Job(service.http, [("a.jpg", saved(pixels(), "JPEG", exif=exif))], keep_metadata=keep)
    job.wait()
    rebuilt = Image.open(io.BytesIO(job.get("/images/0/reconstruction").content))
    assert bool(rebuilt.getexif().get_ifd(ExifTags.IFD.GPSInfo)) == keep
    assert ("gps" in str(job.reports()[0]["metadata_dropped"]).lower()) != keep
    for path in ("/images/0/thumbnail", *([] if keep else ["/archive"])):
        assert b"MY-HOME" not in job.get(path).raise_for_status().content


def test_together_stores_a_group_once_and_reports_each_member(service):
    scene, rng = np.random.default_rng(0).integers(20, 230, (64, 64, 3)), np.random.default_rng(1)
    frames = [(scene + rng.integers(-1, 2, scene.shape)).astype(np.uint8) for _ in range(8)]
    files = [*((f"{n}.png", saved(frame)) for n, frame in enumerate(frames)), ("odd.png", photo())]
    job = Job(service.http, files, together=True, psnr=38)
    *members, odd = job.assert_whole(files)
    assert [report["member"] for report in members] == list(range(8))
    assert all(report["psnr"] is None or report["psnr"] >= 38 for report in members)
    group = job.get("/images/3/compressed").content
    assert len(group) == sum(report["compressed_bytes"] for report in members)
    assert odd["group"] is None
    stored = job.archive(only="compressed").namelist()[:-2]
    assert stored == [f"compressed/{members[0]['group']}.eigp", "compressed/odd.png.eigp"]
    service.wait_until(lambda: job.get("/images/3/preview").status_code == 200)


def test_workers_make_thumbnails_and_previews(service):
    job = Job(service.http, [("a.png", photo(height=300, width=400))])
    job.wait()
    thumbnail = Image.open(io.BytesIO(job.get("/images/0/thumbnail").content))
    assert thumbnail.format == "JPEG"
    assert max(thumbnail.size) < 300

    def preview(**params):
        service.wait_until(lambda: job.get("/images/0/preview", **params).status_code != 202)
        return job.get("/images/0/preview", **params)

    assert "data:image/" in preview().text
    assert_problem(preview(frame=3), 422, "frame")

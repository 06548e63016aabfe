"""A job's life over HTTP, on each broker."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.helpers import (
    Job,
    assert_problem,
    opened,
    photo,
    photos,
    post,
    psnr,
    traces_of,
    wait_until_settled,
)


@pytest.mark.parametrize("target", [{"rank": 5}, {"psnr": 32}, {}])
def test_reports_match_a_measurement_of_the_downloads(service, target):
    files = [*photos(3), ("wide.png", photo(9, height=40, width=150))]
    job = Job(service.http, files, **target)
    reports = job.assert_whole(files)
    for n, (_, source) in enumerate(files):
        report = job.get(f"/images/{n}/report").json()
        assert report == reports[n]
        measured = psnr(opened(source), opened(job.get(f"/images/{n}/reconstruction").content))
        assert measured == pytest.approx(report["psnr"], abs=0.01)
        assert "rank" in target or measured >= target.get("psnr", 38)
        assert 0 < report["ssim"] <= 1
        assert len(job.get(f"/images/{n}/compressed").content) == report["compressed_bytes"]
    status = job.status()
    assert status["source_bytes"] == sum(len(data) for _, data in files)
    assert status["compressed_bytes"] == sum(report["compressed_bytes"] for report in reports)
    assert status["worst_psnr"] == min(report["psnr"] for report in reports)
    assert job.id in service.output


def test_a_bad_image_fails_alone(service):
    bad = [("empty.png", b""), ("text.png", b"words"), ("cut.png", photo()[:900])]
    files = [*photos(1), *bad, *photos(1, first=1)]
    job = Job(service.http, files)
    reports = job.assert_whole(files, failed=dict(bad))
    assert "empty" in reports[1]["error"]["message"]
    assert "not an image" in reports[2]["error"]["message"]
    assert [report["n"] for report in job.reports(status="failed")] == [1, 2, 3]
    assert_problem(job.get("/images/1/compressed"), 404, "failed")
    assert_problem(job.get("/images/5/report"), 404)


def test_parts_start_at_once_and_done_waits_for_the_seal(service):
    first, second, third = photos(2), photos(2, first=2), photos(1, first=4)
    job = Job(service.http, first, open=True)
    assert job.put(7, third).status_code == 202
    assert job.put(3, second).status_code == 202
    assert job.put(3, second).json()["total"] == 5
    assert_problem(job.put(3, third), 409, "other files")
    service.wait_until(lambda: job.status()["succeeded"] == 5)
    assert job.status()["state"] == "open"
    assert job.do("seal").json()["state"] == "done"
    assert job.do("seal").json()["parts"] == [0, 3, 7]
    assert job.put(3, second).status_code == 202
    assert_problem(job.put(8, third), 409, "sealed")
    job.assert_whole(first + second + third)


def test_a_part_racing_the_seal_is_either_refused_or_finished(service):
    job = Job(service.http, [], open=True)
    with ThreadPoolExecutor(9) as pool:
        puts = [pool.submit(job.put, part, photos(1, first=part)) for part in range(4)]
        pool.submit(job.do, "seal")
        puts += [pool.submit(job.put, part, photos(1, first=part)) for part in range(4, 8)]
    statuses = [put.result().status_code for put in puts]
    assert set(statuses) <= {202, 409}
    job.assert_whole([photos(1, first=p)[0] for p, status in enumerate(statuses) if status == 202])


def test_an_idempotency_key_makes_one_job_of_many_tries(service):
    files, key = photos(2), {"Idempotency-Key": "try-me"}
    with ThreadPoolExecutor(6) as pool:
        jobs = list(pool.map(lambda _: Job(service.http, files, headers=key), range(6)))
    assert len({job.id for job in jobs}) == 1
    jobs[0].assert_whole(files)
    wait_until_settled(service.store, jobs[0].id)
    assert len(service.store.names(f"jobs/{jobs[0].id}/inputs")) == 2
    assert Job(service.http, files, headers=key).accepted["state"] == "done"
    assert_problem(post(service.http, files, key, psnr=30), 409, "different request")
    assert_problem(post(service.http, photos(2, first=1), key), 409, "different request")
    assert jobs[0].delete().status_code == 204
    assert Job(service.http, files, headers=key).id != jobs[0].id


def test_retry_runs_only_the_failed_images(service):
    files = [*photos(1), ("cut.png", photo()[:900])]
    job = Job(service.http, files)
    before = job.assert_whole(files, failed=["cut.png"])
    wait_until_settled(service.store, job.id)
    commits = service.data / "store/jobs" / job.id / "commits"
    (commits / "0000000-000000~ab12").write_text("what a killed process had half written")
    retried = job.do("retry").json()
    assert (retried["succeeded"], retried["failed"] + retried["pending"]) == (1, 1)
    assert job.assert_whole(files, failed=["cut.png"])[0] == before[0]
    wait_until_settled(service.store, job.id)
    assert len(list(commits.iterdir())) == 2


def test_inputs_and_reconstructions_can_be_left_out(service):
    files = [*photos(1), ("cut.png", photo()[:900])]
    job = Job(service.http, files, keep_inputs=False, reconstructions=False)
    job.wait()
    assert job.reports()[0]["files"] == {"compressed": "0.png.eigp"}
    assert_problem(job.get("/images/0/reconstruction"), 404, "stores none")
    assert_problem(job.do("retry"), 409, "did not keep its inputs")
    wait_until_settled(service.store, job.id)
    assert not any(
        files[0][1] in service.store.read(key) for key in traces_of(service.store, job.id)
    )
    assert job.get("/images/0/compressed").status_code == 200


def test_delete_leaves_nothing(service):
    job = Job(service.http, photos(2), headers={"Idempotency-Key": "to-delete"})
    job.wait()
    service.wait_until(lambda: job.get("/images/0/preview").status_code == 200)
    wait_until_settled(service.store, job.id)
    assert len(traces_of(service.store, job.id)) > 5
    assert job.delete().status_code == 204
    assert traces_of(service.store, job.id) == []
    assert not (service.data / "store/jobs" / job.id).exists()
    for response in (job.get(), job.get("/images"), job.get("/archive"), job.delete()):
        assert_problem(response, 404)


def test_a_gpu_job_waits_for_a_gpu_worker_and_says_so(service):
    waiting, other = Job(service.http, photos(1), device="gpu"), Job(service.http, photos(1))
    assert other.wait()["workers"] == 1
    assert (waiting.status()["state"], waiting.status()["workers"]) == ("queued", 0)
    assert_problem(waiting.get("/images/0/report"), 409, "not finished")
    assert_problem(waiting.do("retry"), 409)
    assert waiting.do("cancel").json()["cancelled"] == 1
    assert waiting.reports()[0]["status"] == "cancelled"


def test_images_are_paged_in_order_or_worst_first(service):
    job = Job(service.http, [*photos(6), ("notes.txt", b"words"), ("empty.png", b"")], rank=3)
    job.wait()

    def walk(**params):
        page = {"next": None, "items": []}
        while not page["items"] or page["next"]:
            cursor = {"cursor": page["next"]} if page["next"] else {}
            page = job.get("/images", limit=3, **params, **cursor).json()
            assert page["total"] == 8
            yield from page["items"]

    reports = list(walk())
    assert [report["n"] for report in reports] == list(range(8))
    by_error = sorted(range(6), key=lambda n: reports[n]["psnr"])
    assert [report["n"] for report in walk(sort="worst")] == [7, *by_error, 6]
    brief = job.reports(start=5, brief=True)[0]
    assert brief["n"] == 5
    assert "singular_values" in reports[5].keys() - brief.keys()


def test_metrics_count_the_work_by_device(service):
    Job(service.http, [*photos(1), ("empty.png", b"")]).wait()
    wanted = [
        "eigenpress_backlog_images ",
        'eigenpress_processes{device="cpu"} 1.0',
        'eigenpress_images_total{device="cpu",status="ok"',
        'eigenpress_images_total{device="cpu",status="failed"',
        *(f'device="cpu",stage="{s}"' for s in ("fetch", "decode", "compress", "ssim", "store")),
    ]
    service.wait_until(lambda: all(line in service.http.get("/metrics").text for line in wanted))
    assert service.http.get("/readyz").status_code == 200

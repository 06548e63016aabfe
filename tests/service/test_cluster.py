"""An API and two workers that share Redis and S3, and no disk."""

from contextlib import ExitStack

from eigenpress.jobs.stores import open_store
from tests.service.helpers import Job, assert_problem, photo, photos, post, traces_of
from tests.support.programs import wait_for
from tests.support.servers import RedisServer, Service, worker


def test_work_is_shared_and_outlasts_an_outage_of_s3(tmp_path, s3, traps):
    with ExitStack() as stack:
        redis = stack.enter_context(RedisServer(tmp_path / "redis"))
        settings = {"store_url": s3.url("cluster"), "broker_url": redis.url, "lease_seconds": 4}
        settings["hang_seconds"] = 1000
        workers = [
            stack.enter_context(worker(tmp_path / name, variables=traps.variables, **settings))
            for name in ("first", "second")
        ]
        api = stack.enter_context(Service(tmp_path / "api", 0, **settings))

        files = [("a.png", photo(1, "gate")), ("b.png", photo(2, "gate")), *photos(70)]
        job = Job(api.http, files[:1], open=True, headers={"Idempotency-Key": "k"})
        job.put(1, files[1:])
        job.do("seal")
        traps.wait_for("gate", 2)

        s3.kill()
        traps.disarm()
        for response in (job.get(), post(api.http, photos(1)), api.http.get("/readyz")):
            assert_problem(response, 503, "store")
        for each in workers:
            each.wait_to_say(f"job {job.id}: the store")
        s3.start()

        job.assert_whole(files)
        assert [each["id"] for each in api.http.get("/v1/jobs").json()["items"]] == [job.id]
        assert {path.suffix for path in tmp_path.glob("[afs]*/*")} == {".log"}
        assert "test-secret" not in "".join(each.output for each in (api, *workers))
        assert job.delete().status_code == 204
        store = open_store(settings["store_url"])
        wait_for(lambda: traces_of(store, job.id) == [], "the job to go")

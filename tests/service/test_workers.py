"""How workers start, stop, take turns, and use GPUs. The GPUs are stand-ins."""

import re
import signal
import subprocess

from eigenpress.jobs.stores import open_store
from tests.service.helpers import Job, photo, photos, traces_of
from tests.support.programs import Program, wait_for
from tests.support.servers import EIGENPRESS, Service, environment, serving, worker


def doctor(*flags):
    command = [*EIGENPRESS, "doctor", *map(str, flags)]
    return subprocess.run(command, env=environment(), capture_output=True, text=True)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "state=", "-p", str(pid)], capture_output=True).stdout
    return state.strip() not in (b"", b"Z")


def test_ctrl_c_stops_everything_and_doctor_knows(tmp_path):
    with serving(tmp_path, workers=2) as service:
        children = service.wait_until(lambda: len(found := service.children()) == 2 and found)
        report = doctor("--data", service.data)
        assert report.returncode == 0, report.stdout
        assert re.search(r"device +(gpu|cpu; no GPU is in use because \w+)", report.stdout)
        assert "is alive" in report.stdout
        service.signal_all(signal.SIGINT)
        assert service.process.wait(60) == 0
        assert not any(map(is_running, children))
        assert "Traceback" not in service.output
    report = doctor("--data", service.data, "--alive")
    assert report.returncode == 1
    assert "no worker is alive" in report.stdout


def test_no_process_outlives_its_supervisor(tmp_path):
    with worker(tmp_path, data=tmp_path) as only:
        only.wait_to_say("is ready")
        (child,) = only.children()
        only.process.kill()
        wait_for(lambda: not is_running(child), "the process to end")


def test_a_small_job_does_not_wait_for_a_large_one(tmp_path, broker_url, traps):
    with serving(tmp_path, variables=traps.variables, broker_url=broker_url) as service:
        large = Job(service.http, [("trap.png", photo(7, "gate"))], open=True)
        for part in range(1, 31):
            large.put(part, photos(1))
        traps.wait_for("gate")
        small = Job(service.http, photos(1))
        traps.disarm()
        small.wait()
        service.wait_to_say(f"{small.id} batch")
        assert service.output.partition(f"{small.id} batch")[0].count("committed") <= 2
        large.do("seal")
        assert large.wait()["succeeded"] == 31


def test_retention_deletes_idle_jobs_and_spares_waiting_ones(tmp_path):
    with serving(tmp_path, retention_days="0.00002", lease_seconds=2) as service:
        store = open_store(str(service.data / "store"))
        waiting, done = Job(service.http, photos(1), device="gpu"), Job(service.http, photos(1))
        wait_for(lambda: traces_of(store, done.id) == [], "the job to expire")
        assert done.get().status_code == 404
        assert waiting.status()["pending"] == 1


def test_small_jobs_share_a_gpu_and_a_spoiled_one_is_replaced(tmp_path, broker_url, traps):
    settings = {"broker_url": broker_url, "store_url": tmp_path / "store"}
    variables = traps.variables | {"STANDIN_GPUS": "1"}
    with Service(tmp_path, 0, **settings) as api:
        files = [photos(1, first=n) for n in range(4)]
        jobs = [Job(api.http, each, psnr=35, device="gpu") for each in files]
        unlike = Job(api.http, photos(1), psnr=45, device="gpu")
        with worker(tmp_path, variables=variables, **settings) as only:
            assert unlike.assert_whole(photos(1))[0]["psnr"] >= 45
            for job, each in zip(jobs, files, strict=True):
                assert job.assert_whole(each)[0]["device"].startswith("gpu")
            assert "4" in traps.traces("batch")
            other = Job(api.http, photos(1), psnr=30, device="cpu")
            assert other.assert_whole(photos(1))[0]["device"] == "cpu"

            before, spoiling = only.children(), [("trap.png", photo(7, "spoil"))]
            report = Job(api.http, spoiling, method="plane").assert_whole(spoiling)[0]
            assert report["device"].startswith("gpu")
            assert only.children() != before


def test_one_command_gives_each_gpu_a_process(tmp_path, traps):
    variables = traps.variables | {"STANDIN_GPUS": "2", "CUDA_VISIBLE_DEVICES": "4,6"}
    with Program([*EIGENPRESS, "worker"], tmp_path / "log", environment(variables)) as only:
        only.wait_to_say("is ready: 2 × gpu")
        only.wait_until(lambda: sorted(traps.traces("gpu")) == ["4,6", "6"])


def test_a_gpu_that_fails_its_check_is_not_used(tmp_path, traps):
    variables = traps.variables | {"STANDIN_GPUS": "1", "BROKEN_GPU": "1"}
    with serving(tmp_path, variables=variables) as service:
        assert Job(service.http, photos(1)).assert_whole(photos(1))[0]["device"] == "cpu"
        assert "failed its check" in service.output
        service.wait_until(lambda: "failed its check" in doctor("--data", service.data).stdout)


def test_a_worker_told_to_use_a_missing_gpu_says_why(tmp_path):
    variables = {"CUDA_VISIBLE_DEVICES": ""}
    with worker(tmp_path, variables=variables, device="gpu", data=tmp_path) as only:
        assert only.process.wait(240) == 1
        assert "--device gpu was asked for, but" in only.output


def test_a_worker_whose_process_cannot_start_ends_with_the_reason(tmp_path, traps):
    with Service(tmp_path, variables=traps.variables | {"BROKEN_START": "1"}) as service:
        assert service.process.wait(240) == 1
        assert "cudaErrorIllegalAddress" in service.output
        assert "cannot start" in service.output

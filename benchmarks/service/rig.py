"""Redis, the API and workers as separate processes, and ways to load them."""

import re
import signal
import time
from collections import Counter
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

import eigenpress
from benchmarks.service.peers import PSNR
from eigenpress.client.progress import Progress
from tests.support.programs import Program, wait_for
from tests.support.servers import RedisServer, Service, worker


class _Quiet(Progress):
    def stage(self, *_) -> None:
        pass

    def note(self, _) -> None:
        pass


class Rig(ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder, self.store = folder, folder / "store"
        redis = self.enter_context(RedisServer(folder))
        self._settings = {"store_url": self.store, "broker_url": redis.url, "device": "cpu"}
        self.api = self.enter_context(Service(folder, 0, **self._settings))
        self.http = self.api.http
        self.client = self.enter_context(eigenpress.Client(self.api.url, progress=_Quiet()))
        self.workers: list[Program] = []

    def add_worker(self, processes: int, core: int | None = None) -> None:
        launcher = () if core is None else ("taskset", "-c", core)
        folder = self.folder / f"worker-{len(self.workers)}"
        started = worker(folder, processes, launcher=launcher, **self._settings)
        self.workers.append(self.enter_context(started))
        started.wait_to_say("is ready")

        def all_ready() -> bool:
            found = self.http.get("/v1/service").json()["workers"]
            ready = sum(len(each["devices"]) - each["starting"] for each in found)
            return ready == sum(len(each.children()) for each in self.workers) >= processes

        wait_for(all_ready)

    def finish(self, job_id: str) -> dict:
        while (job := self.http.get(f"/v1/jobs/{job_id}?wait=60").json())["state"] != "done":
            pass
        if job["succeeded"] != job["total"]:
            raise AssertionError(f"the job had failures: {job}")
        return job

    def job_seconds(self, folder: Path) -> float:
        """From the first byte sent until the job is seen to be done."""
        started = time.perf_counter()
        self.finish((job := self.client.submit(folder, psnr=PSNR)).id)
        seconds = time.perf_counter() - started
        job.delete()  # Like the peers' output, so that neither pays alone for a growing page cache.
        return seconds

    def post(self, path: Path) -> str:
        files = [("files", (path.name, path.read_bytes()))]
        return self.http.post("/v1/jobs", files=files, data={"psnr": PSNR}).json()["id"]

    def photo_seconds(self, path: Path) -> float:
        started = time.perf_counter()
        job = self.finish(self.post(path))
        self.http.get(f"/v1/jobs/{job['id']}/images/0/report").raise_for_status()
        return time.perf_counter() - started

    def workers_seconds(self, folder: Path) -> float:
        """The workers' share of a job: they are held until the upload is over."""
        for each in self.workers:
            each.signal_all(signal.SIGSTOP)
        job_id = self.client.submit(folder, psnr=PSNR).id
        started = time.time()
        for each in self.workers:
            each.signal_all(signal.SIGCONT)
        while (job := self.http.get(f"/v1/jobs/{job_id}").json())["state"] != "done":
            time.sleep(1)
        return datetime.fromisoformat(job["updated"]).timestamp() - started

    def stage_seconds(self) -> Counter[str]:
        time.sleep(3)  # Totals arrive with the next heartbeat.
        seconds: Counter[str] = Counter()
        for family in text_string_to_metric_families(self.http.get("/metrics").text):
            if family.name == "eigenpress_stage_seconds":
                for sample in family.samples:
                    seconds[sample.labels["stage"]] += sample.value
        return seconds

    def peak_megabytes(self) -> tuple[float, float]:
        """Of the API, and of the largest worker process."""
        children = [pid for each in self.workers for pid in each.children()]
        return _peak_megabytes(self.api.process.pid), max(map(_peak_megabytes, children))


def _peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6

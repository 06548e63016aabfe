"""Run many images while killing processes at random, then check every result.

Needs redis-server on PATH. Exits with 1 if any result is lost, committed twice or damaged.
"""

import argparse
import io
import json
import os
import random
import re
import signal
import tempfile
import time
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import numpy as np

import eigenpress
from benchmarks import common
from eigenpress.jobs.records import Commit
from eigenpress.jobs.stores import open_store
from tests.service.helpers import form, opened, photo, pixels
from tests.support.programs import Program, wait_for
from tests.support.servers import RedisServer, Service, worker

PART_IMAGES = 50
CLAIMS = "jobs/*/claims/*"


class Soak:
    def __init__(self, stack: ExitStack, folder: Path, side: int, lease: float) -> None:
        self.store, self._size = folder / "store", {"height": side, "width": side}
        self.redis = stack.enter_context(RedisServer(folder))
        settings = {"store_url": self.store, "broker_url": self.redis.url, "lease_seconds": lease}
        self.workers = [stack.enter_context(worker(folder / n, **settings)) for n in "ab"]
        self.api = stack.enter_context(Service(folder, 0, **settings))
        self.url = f"/v1/jobs/{self._send('POST', '/v1/jobs', data={'open': True})['id']}"
        self.kills = Counter[str]()

    def run(self, images: int, kills: int, rng: random.Random) -> None:
        """Parts are sent between the kills, so that there is work in flight for each."""
        parts = [range(n, min(n + PART_IMAGES, images)) for n in range(0, images, PART_IMAGES)]
        shares = np.array_split(range(len(parts)), kills)
        with ThreadPoolExecutor(1) as sender:
            for share in shares:
                wait_for(lambda: any("is ready" in each.output for each in self.workers))
                sending = [sender.submit(self._send_part, n, parts[n]) for n in share]
                self._wait_for_work()
                time.sleep(rng.uniform(0, 0.05))
                self._kill(rng)
                for each in sending:
                    each.result()
        self._send("POST", f"{self.url}/seal")
        wait_for(lambda: self._send("GET", f"{self.url}?wait=5")["state"] == "done", seconds=600)

    def check(self, images: int) -> dict[str, int]:
        archive = zipfile.ZipFile(io.BytesIO(self.api.http.get(f"{self.url}/archive").content))
        reports = map(json.loads, archive.read("reports.jsonl").splitlines())
        found = {report["name"]: report for report in reports if report["status"] == "ok"}
        store, commits = open_store(str(self.store)), f"{self.url.removeprefix('/v1/')}/commits"
        outcomes = (
            Commit.load(store, f"{commits}/{name}").outcomes for name in store.names(commits)
        )
        committed = Counter(outcome.id for each in outcomes for outcome in each)
        return {
            "lost": sum(f"{n}.png" not in found for n in range(images)),
            "committed twice": sum(times > 1 for times in committed.values()),
            "damaged": sum(not self._is_whole(archive, report) for report in found.values()),
        }

    def retries(self) -> int:
        logs = "".join(each.log.read_text() for each in self.workers)
        return len(re.findall(r"attempt [1-9]\d* committed", logs))

    def _is_whole(self, archive: zipfile.ZipFile, report: dict) -> bool:
        name = report["name"]
        with suppress(eigenpress.EigenpressError, OSError):
            decoded = eigenpress.decompress(archive.read(f"compressed/{name}.eigp"))
            stored = opened(archive.read(f"reconstructions/{name}.png"))
            measured = common.psnr(pixels(int(Path(name).stem), **self._size), decoded)
            return np.array_equal(stored, decoded) and np.isclose(
                measured, report["psnr"] or np.inf
            )
        return False

    def _wait_for_work(self) -> None:
        earlier, deadline = set(self.store.glob(CLAIMS)), time.monotonic() + 5
        wait_for(lambda: set(self.store.glob(CLAIMS)) - earlier or time.monotonic() > deadline)

    def _kill(self, rng: random.Random) -> None:
        kind = rng.choices(["process", "worker", "API", "Redis"], [4, 3, 2, 1])[0]
        ready = [each for each in self.workers if "is ready" in each.output]
        victim: Program = {"API": self.api, "Redis": self.redis}.get(kind, rng.choice(ready))
        if kind == "process":
            os.kill(wait_for(victim.children)[0], signal.SIGKILL)
        else:
            victim.kill()
            victim.start()
        self.kills[kind] += 1

    def _send_part(self, part: int, numbers: range) -> None:
        files = form((f"{n}.png", photo(n, **self._size)) for n in numbers)
        self._send("PUT", f"{self.url}/parts/{part}", files=files)

    def _send(self, method: str, url: str, **request) -> dict:
        def once() -> dict | None:
            with suppress(httpx.TransportError):
                return self.api.http.request(method, url, **request).raise_for_status().json()
            return None

        return wait_for(once)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=5000)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--side", type=int, default=128, help="of the made-up images, in pixels")
    parser.add_argument("--lease", type=float, default=15, help="EIGENPRESS_LEASE_SECONDS")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        soak = Soak(stack, Path(folder), given.side, given.lease)
        soak.run(given.images, given.kills, random.Random(given.seed))
        faults = soak.check(given.images)
        kills = ", ".join(f"{count} {kind}" for kind, count in soak.kills.most_common())
        row = {"images": given.images, "kills": kills, "batches run again": soak.retries()} | faults
        common.print_table("Soak", list(row), [list(row.values())])
    raise SystemExit(any(faults.values()))


if __name__ == "__main__":
    main()

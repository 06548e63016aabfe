"""Time the service over HTTP and Redis. Needs Linux, and redis-server on PATH.

The inputs are made from a folder of photos. Times are by the wall clock, with every process warm.
The client, the API and Redis share the cores with the workers.
"""

import argparse
import os
import secrets
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks import common
from benchmarks.command_line import Inputs
from benchmarks.service import peers
from benchmarks.service.rig import Rig
from eigenpress.jobs import layout
from eigenpress.jobs.settings import DEFAULT_OWNER
from tests.support.programs import wait_for

CORES = sorted(os.sched_getaffinity(0))
PHOTOS = 48 * len(CORES)
RUNS = 5


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median_ms(work: Callable[[], object]) -> float:
    return 1000 * statistics.median(seconds_of(work) for _ in range(21))


def throughput(rig: Rig, inputs: Inputs) -> None:
    folder, megapixels = inputs.photos(PHOTOS, ".png")
    paths, output = sorted(folder.iterdir()), rig.folder / "output"
    shares = [paths[core :: len(CORES)] for core in range(len(CORES))]
    rig.add_worker(len(CORES))
    with ProcessPoolExecutor(len(CORES), get_context("spawn")) as pool:

        def alone(work: Callable[..., None], shares: list[list[Path]] = shares) -> float:
            shutil.rmtree(output, ignore_errors=True)
            output.mkdir()
            return seconds_of(lambda: list(pool.map(partial(work, output=output), shares)))

        alone(peers.no_service, [share[:4] for share in shares])
        rounds = [(rig.job_seconds(folder), alone(peers.no_service)) for _ in range(RUNS)]
        ours, library = map(min, zip(*rounds, strict=True))
        script = alone(peers.webp_and_png)
    times = {
        "a job over HTTP and Redis": ours,
        "the same work with no service": library,
        "a script that writes WebP and PNG": script,
    }
    rows = [(k, f"{t:.2f}", f"{megapixels / t:.1f}", f"{ours / t:.2f}×") for k, t in times.items()]
    header = ["", "seconds", "MP/s", "the job's time over this"]
    common.print_table(f"{PHOTOS} photos, {len(CORES)} cores", header, rows)

    stages = rig.stage_seconds()
    del stages["store_wait"]  # The next batch is computed meanwhile.
    rows = [
        (stage, f"{1000 * t / RUNS / PHOTOS:.1f}", f"{t / stages.total():.0%}")
        for stage, t in stages.most_common()
    ]
    common.print_table(
        "Where a worker's processor time goes", ["stage", "ms a photo", "share"], rows
    )


def latency(rig: Rig, inputs: Inputs) -> None:
    path = min(inputs.photos(1, ".png")[0].iterdir())
    rig.add_worker(len(CORES))
    ours = median_ms(lambda: rig.photo_seconds(path))
    library = median_ms(lambda: peers.no_service([path], rig.folder, threads=None))
    rows = [("from submit to report", f"{ours:.0f}"), ("with no service", f"{library:.0f}")]
    common.print_table("One photo on an idle service", ["", "median ms"], rows)


def thumbnails(rig: Rig, inputs: Inputs) -> None:
    folders = {f"{count:,} thumbnails": inputs.thumbnails(count) for count in (500, 5000)}
    folders[f"{PHOTOS} photos"] = inputs.photos(PHOTOS, ".png")
    rig.add_worker(len(CORES))
    rig.job_seconds(inputs.thumbnails(128)[0])
    rows = []
    for name, (folder, megapixels) in folders.items():
        seconds = min(rig.job_seconds(folder) for _ in range(3))
        peaks = (f"{peak:.0f}" for peak in rig.peak_megabytes())
        rows.append((name, f"{seconds:.2f}", f"{megapixels / seconds:.1f}", *peaks))
    header = ["one job of", "seconds", "MP/s", "API's peak MB", "a worker's peak MB"]
    common.print_table("Thumbnails of 128×128 beside photos", header, rows)


def fairness(rig: Rig, inputs: Inputs) -> None:
    folder, small = inputs.thumbnails(1000)[0], min(inputs.photos(1, ".png")[0].iterdir())
    large = rig.client.open_job(psnr=peers.PSNR)
    files = [("files", (path.name, path.read_bytes())) for path in folder.iterdir()]
    for part in range(10):
        rig.http.put(f"/v1/jobs/{large.id}/parts/{part}", files=files).raise_for_status()
    rig.add_worker(len(CORES))
    seconds = max(rig.photo_seconds(small) for _ in range(5))
    pending = rig.http.get(f"/v1/jobs/{large.id}").json()["pending"]
    header = ["seconds, worst of 5", "thumbnails still waiting"]
    common.print_table("One photo behind 10,000 thumbnails", header, [(f"{seconds:.2f}", pending)])


def scaling(rig: Rig, inputs: Inputs) -> None:
    folder, megapixels = inputs.photos(96, ".png")
    times = []
    for core in CORES[:2]:
        rig.add_worker(1, core)
        times.append(min(rig.workers_seconds(folder) for _ in range(RUNS)))
    rows = [
        (count, f"{t:.2f}", f"{megapixels / t:.1f}", f"{times[0] / t:.2f}×")
        for count, t in enumerate(times, 1)
    ]
    header = ["workers", "seconds", "MP/s", "speed"]
    common.print_table("96 photos, each worker pinned to a core, after the upload", header, rows)


def jobs(rig: Rig, inputs: Inputs) -> None:
    path = min(inputs.thumbnails(1)[0].iterdir())
    rig.add_worker(len(CORES))
    model = rig.finish(rig.post(path))["id"]
    rows = []
    for count in (30, 300):
        work = partial(lambda n: list(map(rig.finish, [rig.post(path) for _ in range(n)])), count)
        rows.append((count, f"{seconds_of(work):.2f}"))
    common.print_table("Jobs of one thumbnail, sent one by one", ["jobs", "seconds"], rows)

    wait_for(lambda: not any((rig.store / layout.OPEN).iterdir()))
    rows = []
    for count in (1000, 10_000):
        for _ in range(count - len(list((rig.store / "jobs").iterdir()))):
            _copy_job(rig.store, model)
        urls = "/v1/jobs", f"/v1/jobs/{model}"
        times = (median_ms(lambda url=url: rig.http.get(url).raise_for_status()) for url in urls)
        rows.append((f"{count:,}", *(f"{ms:.1f}" for ms in times)))
    header = ["stored jobs", "ms for a page of 50", "ms for a status"]
    common.print_table("Answers as the store grows", header, rows)


def _copy_job(store: Path, job_id: str) -> None:
    """Far quicker than running it again. Only what a listing reads is copied."""
    old, new = layout.JobKeys(job_id), layout.JobKeys(secrets.token_hex(16))
    (store / new.folder).mkdir()
    for source, copy in ((old.header, new.header), (old.summary, new.summary)):
        (store / copy).write_text((store / source).read_text().replace(old.id, new.id))
    (store / layout.listing_key(DEFAULT_OWNER, datetime.now(UTC), new.id)).touch()


def main() -> None:
    tables = {f.__name__: f for f in (throughput, latency, thumbnails, fairness, scaling, jobs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--only", nargs="+", choices=tables, default=list(tables))
    given = parser.parse_args()
    for name in given.only:
        with tempfile.TemporaryDirectory() as scratch, Rig(Path(scratch, "service")) as rig:
            tables[name](rig, Inputs(given.photos, Path(scratch)))


if __name__ == "__main__":
    main()

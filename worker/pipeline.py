"""Batches through the library, with every stage on threads of its own.

    claim and fetch ─▶ decode ─▶ compress ─▶ SSIM, PNG and thumbnail ─▶ store and commit

So the device is busy while files are read and written, and many jobs can share its batches.
"""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from threading import Semaphore
from typing import Any

from eigenpress import images
from eigenpress.codec.result import Result
from eigenpress.errors import EigenpressError, StoreError
from eigenpress.jobs.records import FileKind, Item
from eigenpress.jobs.settings import Settings
from eigenpress.kernels.lanes.threads import usable_cores, using_threads
from eigenpress.library import compress_many
from eigenpress.report import Report
from eigenpress.viewer.previews import thumbnail
from eigenpress.worker.batch import Batch, Output
from eigenpress.worker.stages import Stages
from eigenpress.worker.watch import Link, Watch, fatal_errors

log = logging.getLogger(__name__)

# Each of these earns a batch as much time again as the smallest one gets: by default 2 µs a
# sample, about fifty times what a photo needs, since a slow image must never pass for a hang.
_SAMPLES_AN_ALLOWANCE = 7_500_000
_BYTES_AN_ALLOWANCE = 30 * 2**20
_LEAST_TOLD = 0.1
_MOST_COMMITS = 4

More = Callable[[], Batch | None]


class Pipeline:
    def __init__(self, link: Link, settings: Settings) -> None:
        self._link, self._settings, self._stages = link, settings, Stages()
        self._fetching = ThreadPoolExecutor(1)
        self._finishing = ThreadPoolExecutor(usable_cores())
        self._storing = ThreadPoolExecutor(_MOST_COMMITS)
        self._commits: deque[Future[None]] = deque()
        self._renewed_at = time.monotonic()

    def run(self, first: Batch, more: More | None, threads: int, options: dict[str, Any]) -> None:
        """Run `first`, and then batches from `more` while it has any. Commits go on afterwards."""
        order: deque[Batch] = deque()
        inputs, limits = self._inputs(first, more, order), self._settings.limits
        # A result holds two pictures until it is finished, so few may wait.
        room = Semaphore(threads)
        outputs: list[Future[Output]] = []
        for result in compress_many(inputs, limits=limits, threads=threads, **options):
            self._renew(batch := order.popleft())
            room.acquire()
            lanes = max(1, threads // len(batch.items))
            outputs.append(self._finishing.submit(self._finish, batch, result, lanes))
            outputs[-1].add_done_callback(lambda _: room.release())
            if len(outputs) == len(batch.items):
                self._commits.append(self._storing.submit(self._commit, batch, outputs))
                outputs = []
                self.wait_for_commits(leaving=_MOST_COMMITS)
        # The next message is taken only once the cores are free for it.
        for _ in range(threads):
            room.acquire()
        self.wait_for_commits(leaving=1)

    def wait_for_commits(self, leaving: int = 0) -> None:
        while len(self._commits) > leaving:
            self._commits.popleft().result()

    def pause_after(self, error: StoreError, job: str) -> None:
        """Or the same batch would be computed over and over while the store is full."""
        log.warning("job %s: %s", job, error)
        time.sleep(self._settings.beat_seconds)

    def _inputs(
        self, first: Batch, more: More | None, order: deque[Batch]
    ) -> Iterator[tuple[str, Callable[[], images.Loaded]]]:
        batch = self._fetched(first)
        while batch:
            upcoming = more and self._fetching.submit(lambda: self._fetched(more()))
            for item in batch.items:
                order.append(batch)
                yield item.name, partial(self._decode, batch, item)
            batch = upcoming.result() if upcoming else None

    def _fetched(self, batch: Batch | None) -> Batch | None:
        if batch:
            with self._stages.timed("fetch", waits=True), self._link.at_store(batch.hold):
                batch.fetch()
            size = sum(item.source.size for item in batch.items if item.source)
            self._allow(batch, size / _BYTES_AN_ALLOWANCE)
        return batch

    def _decode(self, batch: Batch, item: Item) -> images.Loaded:
        with self._stages.timed("decode"):
            keep, limits = batch.job.header.options["keep_metadata"], self._settings.limits
            loaded = images.load(batch.take_source(item), limits=limits, keep_metadata=keep)
        samples = sum(run.pixels.size for run in loaded.picture.runs)
        self._allow(batch, samples / _SAMPLES_AN_ALLOWANCE)
        return loaded

    def _finish(self, batch: Batch, result: Result, lanes: int) -> Output:
        report, picture = result.report, result.reconstruction
        if picture is None:
            return Output(report, {})
        files: dict[FileKind, bytes] = {"compressed": result.data}
        suffix = ""
        with fatal_errors(batch.ticket.job), using_threads(lanes):
            try:
                with self._stages.timed("ssim"):
                    _ = report.ssim
                if batch.job.header.reconstructions:
                    with self._stages.timed("reconstruction"):
                        files["reconstruction"], suffix = images.encode(picture)
                with self._stages.timed("thumbnail"):
                    files["thumbnail"] = thumbnail(picture)
            except EigenpressError as error:
                return Output(Report.of_error(report.name, error), {})
        return Output(report, files, suffix)

    def _commit(self, batch: Batch, outputs: list[Future[Output]]) -> None:
        with fatal_errors(batch.ticket.job):
            finished = [output.result() for output in outputs]
            outputs.clear()
            try:
                with self._stages.timed("store", waits=True), self._link.at_store(batch.hold):
                    batch.commit(finished)
            except StoreError as error:
                self.pause_after(error, batch.ticket.job)
                self._link.tell(Watch.give_back, batch.hold)
            else:
                self._link.tell(Watch.release, batch.hold, self._stages.take() | batch.counts)

    def _allow(self, batch: Batch, allowances: float) -> None:
        batch.earn(allowances)
        # Telling wakes the supervisor, which a thumbnail's share is not worth by itself.
        if batch.allowances > _LEAST_TOLD:
            self._link.tell(Watch.allow, batch.allowances * self._settings.hang_seconds)
            batch.allowances = 0

    def _renew(self, batch: Batch) -> None:
        seconds, now = self._settings.hang_seconds, time.monotonic()
        if now - self._renewed_at > _LEAST_TOLD * seconds:
            self._link.tell(Watch.renew, batch.hold, batch.patience * seconds)
            self._renewed_at = now

"""Batches through the library, with every stage on threads of its own.

    claim and fetch ─▶ decode ─▶ compress ─▶ SSIM, PNG and thumbnail ─▶ store and commit

So a GPU is fed while files are read and written, and images of many jobs share its batches.
"""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from threading import Lock, Semaphore
from typing import Any

from eigenpress import images
from eigenpress.codec.result import Result
from eigenpress.errors import EigenpressError
from eigenpress.jobs.records import FileKind, Item
from eigenpress.jobs.settings import Settings
from eigenpress.kernels.lanes import using_threads
from eigenpress.library import compress_many
from eigenpress.report import Report
from eigenpress.viewer.previews import thumbnail
from eigenpress.worker.batch import Batch, Output
from eigenpress.worker.watch import Counts, Link, Watch

# Each of these earns a batch as much time again as the smallest one gets: by default 2 µs a
# sample, about fifty times what a photo needs, since a slow image must never pass for a hang.
_SAMPLES_AN_ALLOWANCE = 7_500_000
_BYTES_AN_ALLOWANCE = 30 * 2**20
_COMMITS_AT_ONCE = 4


class Pipeline:
    """One run: batches with equal options, for as long as `more` has another at hand."""

    def __init__(
        self, link: Link, settings: Settings, threads: int, more: Callable[[], Batch | None]
    ) -> None:
        self._link, self._settings, self._threads, self._more = link, settings, threads, more
        self._order: deque[Batch] = deque()
        self._lock, self._seconds = Lock(), Counter[tuple[str, str]]()
        self._processor_counted = time.process_time()

    def run(self, first: Batch, options: dict[str, Any]) -> None:
        # A result holds two pictures until it is finished, so few may wait.
        room = Semaphore(self._threads + 1)
        outputs: list[Future[Output]] = []
        commits: deque[Future[None]] = deque()
        with (
            ThreadPoolExecutor(1) as fetching,
            ThreadPoolExecutor(self._threads) as finishing,
            ThreadPoolExecutor(_COMMITS_AT_ONCE) as storing,
        ):
            inputs, limits = self._inputs(first, fetching), self._settings.limits
            for result in compress_many(inputs, limits=limits, threads=self._threads, **options):
                batch = self._order.popleft()
                room.acquire()
                outputs.append(finishing.submit(self._finish, batch, result))
                outputs[-1].add_done_callback(lambda _: room.release())
                if len(outputs) == len(batch.items):
                    commits.append(storing.submit(self._commit, batch, outputs))
                    outputs = []
                while commits and (commits[0].done() or len(commits) > _COMMITS_AT_ONCE):
                    commits.popleft().result()
            for commit in commits:
                commit.result()

    def _inputs(
        self, first: Batch, fetching: ThreadPoolExecutor
    ) -> Iterator[tuple[str, Callable[[], images.Loaded]]]:
        batch = self._fetched(first)
        while batch:
            upcoming = fetching.submit(lambda: self._fetched(self._more()))
            for item in batch.items:
                self._order.append(batch)
                yield item.name, partial(self._decode, batch, item)
            batch = upcoming.result()

    def _fetched(self, batch: Batch | None) -> Batch | None:
        if batch:
            with self._stage("fetch", time.perf_counter), self._link.off_the_clock():
                batch.fetch()
            size = sum(item.source.size for item in batch.items if item.source)
            self._allow(batch, size / _BYTES_AN_ALLOWANCE + 1 - 0.5**batch.strikes)
        return batch

    def _decode(self, batch: Batch, item: Item) -> images.Loaded:
        with self._stage("decode"):
            keep, limits = batch.job.header.options["keep_metadata"], self._settings.limits
            loaded = images.load(batch.take_source(item), limits=limits, keep_metadata=keep)
        pages = loaded.picture, *loaded.picture.more_pages
        self._allow(batch, sum(page.pixels.size for page in pages) / _SAMPLES_AN_ALLOWANCE)
        return loaded

    def _finish(self, batch: Batch, result: Result) -> Output:
        report, picture = result.report, result.reconstruction
        if picture is None:
            return Output(report, {})
        files: dict[FileKind, bytes] = {"compressed": result.data}
        suffix = ""
        try:
            with self._stage("ssim"), using_threads(max(1, self._threads // len(batch.items))):
                _ = report.ssim
            if batch.job.header.reconstructions:
                with self._stage("reconstruction"):
                    files["reconstruction"], suffix = images.encode(picture)
            with self._stage("thumbnail"):
                files["thumbnail"] = thumbnail(picture)
        except EigenpressError as error:
            return Output(Report.of_error(report.name, error), {})
        return Output(report, files, suffix)

    def _commit(self, batch: Batch, outputs: list[Future[Output]]) -> None:
        finished = [output.result() for output in outputs]
        with self._stage("store", time.perf_counter), self._link.off_the_clock():
            batch.commit(finished)
        self._link.tell(Watch.release, batch.hold)
        self._link.tell(Watch.count, self._take_seconds())
        self._link.tell(Watch.count, batch.counts)

    def _allow(self, batch: Batch, allowances: float) -> None:
        self._link.tell(Watch.allow, allowances * self._settings.hang_seconds * 2**batch.strikes)

    @contextmanager
    def _stage(self, name: str, clock: Callable[[], float] = time.thread_time) -> Iterator[None]:
        """Stages overlap, so they are timed by their thread's processor time unless they wait."""
        started, processor = clock(), time.thread_time()
        yield
        with self._lock:
            self._seconds["stage_seconds", name] += clock() - started  # type: ignore[assignment]
            self._processor_counted += time.thread_time() - processor

    def _take_seconds(self) -> Counts:
        """Compressing happens on the library's threads: it is the processor time that is left."""
        with self._lock:
            seconds, self._seconds = self._seconds, Counter()
            rest = max(0, time.process_time() - self._processor_counted)
            self._processor_counted += rest
        seconds["stage_seconds", "compress"] += rest  # type: ignore[assignment]
        return seconds

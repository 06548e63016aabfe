"""Many images, in order and in bounded memory, with loading and coding side by side.

    sources ─▶ loading threads ─▶ windows of consecutive images ─▶ coding threads ─▶ results

An error travels down the line in its image's place, so all that came before it is delivered.
"""

import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from eigenpress.codec import encoder, goals, groups
from eigenpress.codec.pages import WORKING_BYTES_PER_SAMPLE
from eigenpress.codec.result import Result
from eigenpress.codec.work import Input
from eigenpress.errors import EigenpressError, ImageError, LimitError, OptionError
from eigenpress.kernels.device import Device, namespace_of
from eigenpress.kernels.lanes import using_threads
from eigenpress.library.cores import CPU_SAMPLES_AT_ONCE, blas_threads
from eigenpress.library.intake import Source
from eigenpress.limits import Limits
from eigenpress.options import Options
from eigenpress.report import Report

_Entry: TypeAlias = Input | Result | Exception
"""An image to code, one that has failed already, or an error that ends the run."""

# Few enough to stay in a core's cache.
_CPU_WINDOW_SAMPLES = 2**21
_MAX_WINDOW_IMAGES = 1024
_SMALL_SAMPLES = 2**17
# After a small image that loads this quickly, the next is not worth handing to another thread.
_QUICK_SECONDS = 0.005
# One batch moves while the other computes.
_GPU_CODERS = 2
_SHARED_SAMPLES = 2**23
_UNSETTLED_BYTES = 128 * 2**20


@dataclass(frozen=True)
class Pipeline:
    options: Options
    device: Device
    limits: Limits
    threads: int

    def run(self, images: Iterable[Any]) -> Iterator[Result]:
        coders = min(self.threads, _GPU_CODERS) if self.device.is_gpu else self.threads
        loading = ThreadPoolExecutor(self.threads, "eigenpress-load")
        coding = ThreadPoolExecutor(coders, "eigenpress-code")
        room = self._window_samples()
        unsettled = _Unsettled(max(_UNSETTLED_BYTES, 4 * room * self.device.is_gpu))
        try:
            windows = self._windows(self._loaded(images, loading), room)
            with blas_threads(1):
                for entry in self._coded(windows, coding, coders):
                    if isinstance(entry, Exception):
                        raise entry
                    unsettled.add(entry)
                    yield entry
        finally:
            for pool in (loading, coding):
                pool.shutdown(cancel_futures=True)

    def code(self, inputs: list[Input], threads: int) -> list[Result | EigenpressError]:
        try:
            with using_threads(threads):
                return encoder.encode(inputs, self.options, self.device)
        except MemoryError:
            if len(inputs) == 1:
                return [LimitError("there is not enough memory to compress it")]
        return [answer for each in inputs for answer in self.code([each], threads)]

    def _window_samples(self) -> int:
        if self.options.together:
            return groups.MAX_SAMPLES
        if self.device.is_gpu:
            return self.device.free_bytes() // (WORKING_BYTES_PER_SAMPLE * 2 * _GPU_CODERS)
        return _CPU_WINDOW_SAMPLES

    def _load(self, source: Source) -> _Entry:
        try:
            return source.take(self.limits, self.options.keep_metadata)
        except (ImageError, LimitError, OptionError) as error:
            return _failed(source.name, error)
        except Exception as error:
            return error

    def _loaded(self, images: Iterable[Any], pool: ThreadPoolExecutor) -> Iterator[_Entry]:
        ahead: deque[Future[_Entry] | _Entry] = deque()
        is_quick = False
        for source in _sources(images):
            if isinstance(source, Exception):
                ahead.append(source)
            elif source.can_wait and not is_quick:
                ahead.append(pool.submit(self._load, source))
            else:
                ahead.append(self._load(source))
            while ahead and (len(ahead) > self.threads or not isinstance(ahead[0], Future)):
                yield (entry := _settled(ahead.popleft()))
                is_quick = _was_quick(entry)
        while ahead:
            yield _settled(ahead.popleft())

    def _windows(self, entries: Iterator[_Entry], room: int) -> Iterator[list[_Entry]]:
        most = groups.MAX_MEMBERS if self.options.together else _MAX_WINDOW_IMAGES
        window: list[_Entry] = []
        samples = 0
        for entry in entries:
            window.append(entry)
            samples += (own := _samples([entry]))
            # Small images gain more from sharing a call's fixed cost than from the cache.
            limit = max(room, 2 * _CPU_WINDOW_SAMPLES) if own <= _SMALL_SAMPLES else room
            # The next image is most likely as large as this one.
            if samples + own > limit or len(window) == most or isinstance(entry, Exception):
                yield window
                window, samples = [], 0
        if window:
            yield window

    def _coded(
        self, windows: Iterator[list[_Entry]], pool: ThreadPoolExecutor, coders: int
    ) -> Iterator[Result | Exception]:
        running: deque[Future[list[Result | Exception]]] = deque()
        for window in windows:
            samples = _samples(window)
            at_once = coders if self.device.is_gpu else CPU_SAMPLES_AT_ONCE // max(1, samples)
            at_once = max(1, min(coders, at_once))
            # A spare window keeps the coders busy while the caller handles results.
            limit = at_once + (at_once == coders)
            while running and (len(running) >= limit or running[0].done()):
                yield from running.popleft().result()
            # The first window may be the only one, and a large one may be the last.
            threads = 1 if running and samples < _SHARED_SAMPLES else self.threads
            if any(_is_on_gpu(entry) for entry in window):
                # Arrays that the caller goes on to use must be made on the caller's stream.
                running.append(Future())
                running[-1].set_result(self._code_window(window, threads, nullcontext()))
            else:
                stream = self.device.own_stream()
                running.append(pool.submit(self._code_window, window, threads, stream))
        while running:
            yield from running.popleft().result()

    def _code_window(
        self, window: list[_Entry], threads: int, stream: AbstractContextManager[Any]
    ) -> list[Result | Exception]:
        with stream:
            answers = iter(self.code([e for e in window if isinstance(e, Input)], threads))
        results: list[Result | Exception] = []
        for entry in window:
            if not isinstance(entry, Input):
                results.append(entry)
            elif isinstance(answer := next(answers), EigenpressError):
                results.append(_failed(entry.name, answer))
            else:
                results.append(answer)
        return results


class _Unsettled:
    """Reports hold their pictures until `ssim` is read. This reads it when too many are kept."""

    def __init__(self, most_bytes: int) -> None:
        self._room = most_bytes
        self._reports: deque[tuple[weakref.ref[Report], int]] = deque()

    def add(self, result: Result) -> None:
        if (picture := result.reconstruction) is None:
            return
        size = goals.raw_bytes(picture.runs)
        self._reports.append((weakref.ref(result.report), size))
        self._room -= size
        # The caller's loop still names the report before this one.
        while self._room < 0 and len(self._reports) > 2:
            oldest, size = self._reports.popleft()
            self._room += size
            if (report := oldest()) is not None:
                _ = report.ssim


def _sources(images: Iterable[Any]) -> Iterator[Source | Exception]:
    try:
        for position, item in enumerate(images):
            yield Source.of(item, f"image-{position}")
    except Exception as error:
        yield error


def _settled(entry: Future[_Entry] | _Entry) -> _Entry:
    return entry.result() if isinstance(entry, Future) else entry


def _was_quick(entry: _Entry) -> bool:
    return (
        isinstance(entry, Input)
        and entry.samples <= _SMALL_SAMPLES
        and entry.seconds < _QUICK_SECONDS
    )


def _samples(entries: list[_Entry]) -> int:
    return sum(entry.samples for entry in entries if isinstance(entry, Input))


def _is_on_gpu(entry: _Entry) -> bool:
    return isinstance(entry, Input) and namespace_of(entry.picture.pixels) is not np


def _failed(name: str, error: EigenpressError) -> Result:
    return Result(b"", Report.of_error(name, error), None)

"""Decompressing files on this machine into an output folder."""

import os
import posixpath
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from eigenpress.container_names import SUFFIX
from eigenpress.errors import EigenpressError, ImageError, OutputError
from eigenpress.images import encode
from eigenpress.images.names import UniqueNames, safe_name
from eigenpress.images.sources import Source, walk
from eigenpress.kernels.lanes.threads import using_threads
from eigenpress.library import describe, read
from eigenpress.library.cores import CPU_SAMPLES_AT_ONCE, blas_threads, thread_count
from eigenpress.limits import Limits
from eigenpress.whole import write_whole


@dataclass(frozen=True)
class Outcome:
    name: str
    position: int
    """How many compressed files came before this image's."""
    error: EigenpressError | None = None


@dataclass(frozen=True)
class _Task:
    outcome: Outcome
    data: bytes = b""
    member: int | None = None
    samples: int = 0


def compressed_files(paths: Sequence[Path]) -> Iterator[Source]:
    """The `.eigp` files under `paths`, and any that was named itself or could not be opened."""
    named = {os.path.abspath(path) for path in paths}  # noqa: PTH100
    return (source for source in walk(paths) if _is_wanted(source, named))


def _is_wanted(source: Source, named: set[str]) -> bool:
    if source.name.lower().endswith(SUFFIX) or source.origin in named:
        return True
    return source.problem is not None and source.problem.status == "failed"


@dataclass(frozen=True)
class Restorer:
    output: Path
    format: str | None
    quality: int | None
    replace_files: bool

    def restore(self, sources: Iterable[Source], threads: int | None) -> Iterator[Outcome]:
        """An outcome for each image, in order. Small images share the cores; a huge one has all."""
        cores = thread_count(threads)
        running: deque[tuple[Future[Outcome], int]] = deque()
        pool = ThreadPoolExecutor(cores)
        try:
            for task in _tasks(sources):
                at_once = min(max(CPU_SAMPLES_AT_ONCE // max(task.samples, 1), 1), cores)
                while running and (
                    len(running) > 2 * cores
                    or sum(samples for _, samples in running) + task.samples > CPU_SAMPLES_AT_ONCE
                ):
                    yield running.popleft()[0].result()
                share = cores // at_once if running else cores
                running.append((pool.submit(self._write, task, share), task.samples))
            while running:
                yield running.popleft()[0].result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _write(self, task: _Task, threads: int) -> Outcome:
        if task.outcome.error:
            return task.outcome
        try:
            with using_threads(threads), blas_threads(threads):
                data, suffix = encode(read(task.data, task.member), self.format, self.quality)
            name = task.outcome.name + suffix
            path = self.output / name
            if self.replace_files or not os.path.lexists(path):
                write_whole(path, data)
            elif not _holds(path, data):
                raise OutputError(f"{path} exists and differs; --force replaces it")
        except EigenpressError as error:
            return replace(task.outcome, error=error)
        return replace(task.outcome, name=name)


def _tasks(sources: Iterable[Source]) -> Iterator[_Task]:
    names, limits = UniqueNames(), Limits.from_environment()
    for position, source in enumerate(sources):
        try:
            if source.problem and source.problem.error and source.problem.status == "failed":
                raise ImageError(source.problem.error.message)
            limits.check_file(source.size)
            contents = describe(data := source.read(), limits=limits)
        except EigenpressError as error:
            yield _Task(Outcome(source.name, position, error))
            continue
        samples = contents["height"] * contents["width"] * contents["channels"]
        if contents["names"] is None:
            stem = (
                source.name[: -len(SUFFIX)] if source.name.lower().endswith(SUFFIX) else source.name
            )
            yield _Task(
                Outcome(names.claim(stem), position), data, None, samples * contents["frames"]
            )
            continue
        for member, name in enumerate(contents["names"]):
            name = posixpath.join(posixpath.dirname(source.name), safe_name(name))
            yield _Task(Outcome(names.claim(name), position), data, member, samples)


def _holds(path: Path, data: bytes) -> bool:
    try:
        return path.stat().st_size == len(data) and path.read_bytes() == data
    except OSError:
        return False

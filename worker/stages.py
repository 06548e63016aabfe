"""Where a process's time goes. Stages overlap, so work is timed in processor time."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from threading import Lock

from eigenpress.worker.watch import Counts


class Stages:
    def __init__(self) -> None:
        self._lock = Lock()
        self._seconds = defaultdict[str, float](float)
        self._processor_counted = time.process_time()

    def working(self, stage: str) -> AbstractContextManager[None]:
        return self._timed(stage, time.thread_time)

    def waiting(self, stage: str) -> AbstractContextManager[None]:
        return self._timed(stage, time.perf_counter)

    def take(self) -> Counts:
        """The seconds since the last call. The library's threads compress, so that is the rest."""
        with self._lock:
            rest = max(0, time.process_time() - self._processor_counted)
            self._processor_counted += rest
            seconds, self._seconds = self._seconds | {"compress": rest}, defaultdict(float)
        return {("stage_seconds", stage): amount for stage, amount in seconds.items()}

    @contextmanager
    def _timed(self, stage: str, clock: Callable[[], float]) -> Iterator[None]:
        started, processor = clock(), time.thread_time()
        yield
        with self._lock:
            self._seconds[stage] += clock() - started
            self._processor_counted += time.thread_time() - processor

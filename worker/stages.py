"""Where a process's time goes. Stages overlap, so work is timed in processor time."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

from eigenpress.worker.watch import Counts


class Stages:
    def __init__(self) -> None:
        self._lock = Lock()
        self._seconds = defaultdict[str, float](float)
        self._processor_counted = time.process_time()

    @contextmanager
    def timed(self, stage: str, waits: bool = False) -> Iterator[None]:
        """For a stage that `waits` on the store, the rest of its time goes to `store_wait`."""
        started, processor = time.perf_counter(), time.thread_time()
        yield
        worked = time.thread_time() - processor
        with self._lock:
            self._seconds[stage] += worked
            self._processor_counted += worked
            if waits:
                self._seconds["store_wait"] += max(0, time.perf_counter() - started - worked)

    def take(self) -> Counts:
        """The seconds since the last call. The library's threads compress, so that is the rest."""
        with self._lock:
            rest = max(0, time.process_time() - self._processor_counted)
            self._processor_counted += rest
            seconds, self._seconds = self._seconds | {"compress": rest}, defaultdict(float)
        return {("stage_seconds", stage): amount for stage, amount in seconds.items()}

"""What a process tells its supervisor, which outlives its crashes and ends its hangs."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from threading import Lock
from typing import Any, NamedTuple

from eigenpress.jobs.claims import Ticket
from eigenpress.jobs.presence import ProcessState
from eigenpress.jobs.settings import Settings
from eigenpress.options import DeviceChoice

log = logging.getLogger(__name__)

# Compiling and store traffic are no hang, but a thread that hangs can freeze them for good. So the
# clock slows down instead of stopping: the default's 15 seconds become 25 minutes.
_SLOW_CLOCK = 100

Counts = dict[tuple[str, str], float]
"""Amounts by metric and label."""


class Orders(NamedTuple):
    """The first and only message to a process."""

    settings: Settings
    device: DeviceChoice
    processes: int | None
    """How many share the machine. The first one works that out if it is not given."""


class Hold(NamedTuple):
    """Work in hand. A preview has no ticket."""

    ticket: Ticket | None
    queue: str


@dataclass
class Watch:
    """The supervisor's side. Each message calls one of these methods."""

    state: ProcessState
    processes: int = 0
    gpus: int = 0
    seconds_left: dict[Hold, float] = field(default_factory=dict)
    returned: list[Hold] = field(default_factory=list)
    counts: list[Counts] = field(default_factory=list)
    _at_store: set[Hold] = field(default_factory=set)
    _compilers: int = 0

    def ready(self, state: ProcessState, processes: int, gpus: int) -> None:
        self.state, self.processes, self.gpus = state, processes, gpus

    def hold(self, hold: Hold, seconds: float) -> None:
        self.seconds_left[hold] = seconds

    def allow(self, seconds: float) -> None:
        # Batches that share the device wait for each other's images.
        self.seconds_left = {hold: left + seconds for hold, left in self.seconds_left.items()}

    def renew(self, hold: Hold, seconds: float) -> None:
        if hold in self.seconds_left:
            self.seconds_left[hold] = max(self.seconds_left[hold], seconds)

    def compiling(self, change: int) -> None:
        self._compilers += change

    def at_store(self, hold: Hold, is_there: bool) -> None:
        self._at_store = self._at_store | {hold} if is_there else self._at_store - {hold}

    def release(self, hold: Hold, counts: Counts) -> None:
        self.seconds_left.pop(hold, None)
        self.counts.append(counts)

    def give_back(self, only: Hold | None = None) -> None:
        for hold in [hold for hold in self.seconds_left if only in (None, hold)]:
            del self.seconds_left[hold]
            self.returned.append(hold)

    @property
    def suspects(self) -> list[Hold]:
        """The work that is being computed, oldest first, or else whatever is in hand."""
        computed = [hold for hold in self.seconds_left if hold not in self._at_store]
        return computed or list(self.seconds_left)

    def is_overdue(self, seconds_passed: float) -> bool:
        """Run the clock of the oldest suspect: the rest are waiting behind it."""
        if not self.seconds_left:
            return False
        oldest = self.suspects[0]
        slowed = self._compilers or oldest in self._at_store
        self.seconds_left[oldest] -= seconds_passed / (_SLOW_CLOCK if slowed else 1)
        return self.seconds_left[oldest] < 0


class Link:
    """The process's side. Any of its threads may use it."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._lock = connection, Lock()

    def tell(self, method: Any, *arguments: Any) -> None:
        """Have the supervisor call a method of `Watch`."""
        with self._lock:
            self._connection.send((method.__name__, arguments))

    @contextmanager
    def at_store(self, hold: Hold) -> Iterator[None]:
        """Time that no image can be blamed for."""
        self.tell(Watch.at_store, hold, True)
        try:
            yield
        finally:
            self.tell(Watch.at_store, hold, False)


@contextmanager
def fatal_errors(job: str) -> Iterator[None]:
    """A spoiled CUDA context cannot be mended, and looks like any other unexpected error."""
    try:
        yield
    except BaseException:
        log.exception("job %s: the process ends after an unexpected error", job)
        os._exit(1)

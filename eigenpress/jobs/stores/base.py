"""What jobs need of a store. Any method may raise `StoreError`."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from eigenpress.errors import StoreError

T = TypeVar("T")
R = TypeVar("R")

CHUNK_BYTES = 2**20
_CLOCK_KEY = "clock"
_CLOCK_CHECK_SECONDS = 60


class Stat(NamedTuple):
    size: int
    modified: float
    """On the clock of `Store.now`."""


class Span(NamedTuple):
    """A run of bytes within an object."""

    key: str
    start: int
    size: int


class Store(ABC):
    """An object appears whole or not at all. Folders are given without a closing slash."""

    _clock_offset = 0.0
    _clock_checked = -math.inf

    @abstractmethod
    def read(self, key: str) -> bytes | None: ...

    @abstractmethod
    def read_span(self, span: Span) -> bytes | None: ...

    @abstractmethod
    def stat(self, key: str) -> Stat | None: ...

    @abstractmethod
    def write(self, key: str, chunks: Iterable[bytes], *, durable: bool = True) -> None:
        """Store an object, replacing any other. A durable one outlasts a power cut."""

    @abstractmethod
    def _write_new(self, key: str, data: bytes, durable: bool) -> bool: ...

    @abstractmethod
    def names(self, folder: str, after: str = "", limit: int | None = None) -> list[str]:
        """The names in a folder that sort after `after`, in order."""

    @abstractmethod
    def stats(self, folder: str) -> dict[str, Stat]:
        """Every object below a folder, by its path from there."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """Remove an object, if it is there."""

    @abstractmethod
    def prune(self, folder: str, keep: Callable[[str], bool] = lambda _: False) -> None:
        """Remove all below a folder, half-written objects too, but the paths that `keep` wants."""

    def each(self, request: Callable[[T], R], arguments: Sequence[T]) -> list[R]:
        """Make many independent requests, side by side where that is faster."""
        return [request(argument) for argument in arguments]

    def create(self, key: str, data: bytes, *, durable: bool = True) -> bool:
        """Store an object unless the key is taken, and say whether it now holds `data`."""
        # A request that was repeated after its answer got lost finds its own first write.
        return self._write_new(key, data, durable) or self.read(key) == data

    def stream(self, span: Span) -> Iterator[bytes]:
        step = 8 * CHUNK_BYTES
        for done in range(0, span.size, step):
            chunk = self.read_span(Span(span.key, span.start + done, min(step, span.size - done)))
            if not chunk:
                raise StoreError("a file left the store while it was being read")
            yield chunk

    def probe(self) -> None:
        """Check that the store takes a write, and read its clock from it."""
        self.write(_CLOCK_KEY, [b"\n"], durable=False)
        if stat := self.stat(_CLOCK_KEY):
            self._clock_checked = time.monotonic()
            self._clock_offset = stat.modified - self._clock_checked

    def now(self) -> float:
        """The store's own time, so that the machines' clocks need not agree."""
        if time.monotonic() - self._clock_checked > _CLOCK_CHECK_SECONDS:
            try:
                self.probe()
            except StoreError:  # A full store can still be read and swept.
                return time.time()
        return time.monotonic() + self._clock_offset

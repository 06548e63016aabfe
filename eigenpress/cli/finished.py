"""What earlier runs put in an output folder, kept there in a hidden file of JSON lines.

A line only says what to check: an image counts as done when its input, the options and the
file on disk all still have the digests that the line gives.
"""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from eigenpress.container_names import MAGIC, SUFFIX
from eigenpress.errors import ImageError, LimitError, OutputError
from eigenpress.images.names import is_inside, variants
from eigenpress.images.sources import Source
from eigenpress.options import Options

RECORD = ".eigenpress-finished.jsonl"


class _Entry(NamedTuple):
    name: str
    origin: str
    content: str
    options: str
    file: str
    result: str

    @property
    def is_grouped(self) -> bool:
        return self.file != self.name + SUFFIX


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


class Finished:
    def __init__(self, folder: Path, options: Options) -> None:
        self._folder = folder
        self._options = digest(repr(sorted((options.to_dict() | {"device": 0}).items())).encode())
        self._entries: dict[str, _Entry] = {}
        self._users: Counter[str] = Counter()
        self._spoiled: set[str] = set()
        self._claimed: set[str] = set()
        self._record: int | None = None
        self._on_disk = lru_cache(maxsize=8)(self._digest_of)

    def open(self, sources: Iterable[Source]) -> None:
        """Read the record. `sources` are gone through only if it holds groups."""
        with self._writing():
            self._folder.mkdir(parents=True, exist_ok=True)
            flags = os.O_RDWR | os.O_CREAT | os.O_APPEND
            self._record = os.open(self._folder / RECORD, flags, 0o666)
            with (self._folder / RECORD).open("rb") as file:
                self._entries = {entry.name: entry for entry in _entries_in(file)}
        self._users.update(entry.file for entry in self._entries.values() if entry.is_grouped)
        # A group with one changed image is redone whole, so that no old copy stays in it.
        for source in sources if self._users else ():
            entry = self._entries.get(source.name)
            if entry and entry.is_grouped and entry.content != _content_of(source):
                self._spoiled.add(entry.file)

    def close(self) -> None:
        if self._record is not None:
            os.close(self._record)

    def claim(self, source: Source) -> str:
        """The source's name, or a variant of it where that would replace some other file."""
        name = next(name for name in variants(source.name) if self._is_free(name, source))
        self._claimed.add(name)
        return name

    def has(self, name: str, content: str) -> bool:
        entry = self._entries.get(name)
        return (
            entry is not None
            and (entry.content, entry.options) == (content, self._options)
            and entry.file not in self._spoiled
            and entry.result == self._on_disk(entry.file)
        )

    def add(self, name: str, source: Source, content: str, file: str, data: bytes) -> None:
        """Record a result, and remove an earlier file once all that it held is replaced."""
        entry = _Entry(name, _origin_of(source), content, self._options, file, digest(data))
        assert self._record is not None
        with self._writing():  # The line break comes first, to end a line that a crash cut.
            os.write(self._record, b"\n" + json.dumps(entry).encode())
        if entry.is_grouped:
            self._users[file] += 1
        if (old := self._entries.pop(name, None)) is None:
            return
        if old.is_grouped:
            self._users[old.file] -= 1
        replaced = old.file != file and not self._users[old.file]
        if replaced and old.result == self._digest_of(old.file):
            with suppress(OSError):
                (self._folder / old.file).unlink()

    def _is_free(self, name: str, source: Source) -> bool:
        if name in self._claimed:
            return False
        entry = self._entries.get(name)
        if entry and (self._folder / entry.file).exists():
            if entry.origin != _origin_of(source) and entry.content != _content_of(source):
                return False
            if not entry.is_grouped:
                return True
        try:
            with open(f"{self._folder}/{name}{SUFFIX}", "rb") as file:  # noqa: PTH123 (quicker)
                return MAGIC.startswith(file.read(len(MAGIC)))
        except OSError as error:
            return not isinstance(error, IsADirectoryError)

    def _digest_of(self, file: str) -> str | None:
        try:
            return digest((self._folder / file).read_bytes())
        except OSError:
            return None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OutputError(f"cannot write in {self._folder}: {error.strerror}") from error


def _entries_in(lines: Iterable[bytes]) -> Iterator[_Entry]:
    for line in lines:
        with suppress(ValueError, TypeError):
            entry = _Entry(*map(str, json.loads(line)))
            if entry.file.endswith(SUFFIX) and is_inside(entry.file):
                yield entry


def _origin_of(source: Source) -> str:
    return digest(os.fsencode(source.origin))


def _content_of(source: Source) -> str | None:
    try:
        return digest(source.read())
    except (ImageError, LimitError):
        return None

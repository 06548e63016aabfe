"""Receiving a form into one temporary file.

Starlette keeps the first megabyte of every file in memory, which for photos is the whole request.
"""

import hashlib
import io
import json
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from isal.isal_zlib import crc32
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import ClientDisconnect

from eigenpress.errors import ImageError, LimitError, OptionError
from eigenpress.images.names import UniqueNames
from eigenpress.images.sources import Source, upload_sources
from eigenpress.jobs.settings import Settings
from eigenpress.jobs.stores.base import CHUNK_BYTES
from eigenpress.jobs.stores.folder import disk_errors
from eigenpress.limits import variable_for

_IN_MEMORY_BYTES = 8 * CHUNK_BYTES
_FIELD_BYTES = 64 * 2**10

Spool = tempfile.SpooledTemporaryFile[bytes]


@dataclass(slots=True)
class _File:
    name: str
    start: int
    size: int = 0
    checksum: int = 0


class Upload:
    """The fields and files of one request."""

    def __init__(self, spool: Spool, settings: Settings) -> None:
        self.fields: list[tuple[str, str]] = []
        self.files: list[_File] = []
        self.spool, self.settings = spool, settings

    def sources(self) -> Iterator[Source]:
        names, limits = UniqueNames(), self.settings.limits
        entries = unpacked = 0
        for file in self.files:
            window = io.BufferedReader(_Window(self.spool, file.start, file.size))
            try:
                for source in upload_sources(file.name, window, limits, names):
                    if source.origin:  # Many ZIPs may not do what one may not.
                        entries, unpacked = entries + 1, unpacked + source.size
                        limits.check("max_zip_entries", entries, "ZIP entries in a request")
                        limits.check("max_zip_bytes", unpacked, "unpacked bytes in a request")
                    yield source
            except ImageError as error:
                yield Source(names.claim(file.name), file.size, io.BytesIO).failed(error)

    def fingerprint(self, fields: str = "") -> str:
        files = [(file.name, file.size, file.checksum) for file in self.files]
        return hashlib.sha256(json.dumps([fields, files]).encode()).hexdigest()


@asynccontextmanager
async def received(request: Request, settings: Settings) -> AsyncIterator[Upload]:
    kind, parameters = parse_options_header(request.headers.get("content-type"))
    # Closing flushes, so it too fails on a full disk.
    with (
        disk_errors("the folder for temporary files"),
        tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as spool,
    ):
        upload = Upload(spool, settings)
        if kind == b"multipart/form-data" and parameters.get(b"boundary"):
            await _read_multipart(_chunks(request, settings), parameters[b"boundary"], upload)
        elif kind == b"application/x-www-form-urlencoded":
            text = b""
            async for chunks in _chunks(request, settings):
                _check_field_bytes(len(text := text + b"".join(chunks)))
            upload.fields = parse_qsl(text.decode(errors="replace"))
        else:
            raise OptionError("send the files as multipart/form-data, in fields named `files`")
        yield upload


async def _chunks(request: Request, settings: Settings) -> AsyncIterator[list[bytes]]:
    """The body in long runs, since each costs a trip to another thread."""
    _check(settings, "max_body_bytes", int(request.headers.get("content-length", 0)), "bytes")
    total, given, run = 0, 0, []
    try:
        async for chunk in request.stream():
            total += len(chunk)
            _check(settings, "max_body_bytes", total, "bytes")
            run.append(chunk)
            if total - given >= 2 * CHUNK_BYTES:
                yield run
                given, run = total, []
    except ClientDisconnect as error:
        raise OptionError("the upload broke off") from error
    yield run


async def _read_multipart(
    chunks: AsyncIterator[list[bytes]], boundary: bytes, upload: Upload
) -> None:
    reader = _PartReader(upload)
    names = ("header_field", "header_value", "header_end", "headers_finished", "part_data", "end")
    callbacks: Any = {f"on_{name}": getattr(reader, name) for name in (*names, "part_end")}
    try:
        parser = MultipartParser(boundary, callbacks)
        async for run in chunks:
            await run_in_threadpool(list, map(parser.write, run))
        upload.spool.flush()
    except FormParserError as error:
        raise OptionError("the multipart body is malformed") from error
    if not reader.ended:
        raise OptionError("the multipart body is cut short")


class _PartReader:
    """The callbacks of `MultipartParser`."""

    def __init__(self, upload: Upload) -> None:
        self._upload, self._spool, self._settings = upload, upload.spool, upload.settings
        self._header, self._value, self._disposition = b"", b"", b""
        self._field, self._text, self._field_bytes = "", b"", 0
        self._file: _File | None = None
        self.ended = False

    def header_field(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def header_value(self, data: bytes, start: int, end: int) -> None:
        self._value += data[start:end]

    def header_end(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = self._value
        self._header = self._value = b""

    def headers_finished(self) -> None:
        _, parameters = parse_options_header(self._disposition)
        self._field = parameters.get(b"name", b"").decode(errors="replace")
        self._disposition, self._text, self._file = b"", b"", None
        if b"filename" in parameters:
            if self._field != "files":
                raise OptionError(f"files go in fields named `files`, not {self._field!r}")
            # Browsers and curl write a quotation mark as %22.
            name = parameters[b"filename"].decode(errors="replace").replace("%22", '"')
            self._file = _File(name, self._spool.tell())

    def part_data(self, data: bytes, start: int, end: int) -> None:
        if self._file is None:
            self._text += data[start:end]
            _check_field_bytes(len(self._text))
        else:
            piece = memoryview(data)[start:end]
            self._file.size += self._spool.write(piece)
            self._file.checksum = crc32(piece, self._file.checksum)

    def part_end(self) -> None:
        if self._file and (self._file.name or self._file.size):
            self._upload.files.append(self._file)
            _check(self._settings, "max_files", len(self._upload.files), "files")
            return
        # This takes in a browser's file input with nothing chosen: it has no name and no bytes.
        self._field_bytes += len(self._field) + len(self._text) + 1
        _check_field_bytes(self._field_bytes)
        if self._text:
            self._upload.fields.append((self._field, self._text.decode(errors="replace")))

    def end(self) -> None:
        self.ended = True


class _Window(io.RawIOBase):
    """A run of a larger file, as a file of its own."""

    def __init__(self, file: Spool, start: int, size: int) -> None:
        self._file, self._start, self._size = file, start, size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (position := offset + (0, self._position, self._size)[whence]) < 0:
            raise OSError("seek before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._start + min(self._position, self._size))
        count = self._file.readinto(memoryview(buffer)[: max(0, self._size - self._position)])
        self._position += count
        return count


def _check(settings: Settings, limit: str, amount: int, what: str) -> None:
    if amount > (allowed := getattr(settings, limit)):
        raise LimitError(
            f"a request may hold {allowed:,} {what} ({variable_for(limit)}); "
            "send the job in several parts"
        )


def _check_field_bytes(size: int) -> None:
    if size > _FIELD_BYTES:
        raise LimitError(
            f"the form's fields are past {_FIELD_BYTES:,} bytes; is a filename missing?"
        )

"""A whole job as a stream: the CSV table and the ZIP archive."""

import csv
import io
import json
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

from eigenpress.jobs.catalog import Catalog, Image
from eigenpress.jobs.records import FileKind
from eigenpress.jobs.stores.base import CHUNK_BYTES, Span, Store
from eigenpress.report import Report

_FOLDERS: dict[FileKind, str] = {"compressed": "compressed", "reconstruction": "reconstructions"}
_NOT_COLUMNS = ("name", "status", "error", "singular_values", "curve", "band_rmse")
_COLUMNS = ["n", "name", "status", "error_code", "error_message"] + [
    field for field in Report(name="").to_dict() if field not in _NOT_COLUMNS
]
_MOST_REPORT_BYTES = 2**16
_READ_AHEAD_BYTES = 4 * CHUNK_BYTES


def table(job: Catalog, numbers: range) -> Iterator[bytes]:
    text = io.StringIO()
    text.write("\N{BYTE ORDER MARK}")  # Without it, Excel garbles names that are not ASCII.
    writer = csv.writer(text)
    writer.writerow(_COLUMNS)
    for image in job.walk(numbers):
        writer.writerow(_cells(image))
        if text.tell() > CHUNK_BYTES:
            yield text.getvalue().encode()
            text.seek(0)
            text.truncate()
    yield text.getvalue().encode()


def _cells(image: Image) -> list[Any]:
    error = {f"error_{key}": value for key, value in (image.report["error"] or {}).items()}
    values = image.as_json() | error
    return [_cell(values.get(column)) for column in _COLUMNS]


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        value = " ".join(map(str, value))
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


class _Sink(io.RawIOBase):
    """Cannot seek, so `zipfile` writes straight ahead."""

    def __init__(self) -> None:
        self.gathered = bytearray()

    def write(self, data: Any) -> int:
        self.gathered += data
        return len(data)

    def take(self) -> bytes:
        taken, self.gathered = bytes(self.gathered), bytearray()
        return taken


def archive(job: Catalog, numbers: range, only: str | None) -> Iterator[bytes]:
    sink: Any = _Sink()
    with zipfile.ZipFile(sink, "w") as zipped:
        for path, size, chunks in _entries(job, numbers, only):
            entry = zipfile.ZipInfo(path, job.header.created.timetuple()[:6])
            entry.file_size, entry.external_attr = size, 0o100644 << 16
            with zipped.open(entry, "w") as file:
                for chunk in chunks:
                    file.write(chunk)
                    if len(sink.gathered) >= CHUNK_BYTES:
                        yield sink.take()
    yield sink.take()


def _entries(
    job: Catalog, numbers: range, only: str | None
) -> Iterator[tuple[str, int, Iterable[bytes]]]:
    reader, groups = _ReadAhead(job.store), set()
    for image in job.walk(numbers):
        for kind, path in image.paths.items():
            path, span = f"{_FOLDERS[kind]}/{path}", image.files[kind]
            if only in (None, _FOLDERS[kind]) and path not in groups:
                yield path, span.size, reader.chunks(span)
                if kind == "compressed" and image.report["group"]:
                    groups.add(path)
    lines = (json.dumps(image.as_json()).encode() + b"\n" for image in job.walk(numbers))
    # A size only has to show whether the entry may need ZIP64.
    most = job.images_logged * _MOST_REPORT_BYTES
    yield "reports.jsonl", most, lines
    yield "report.csv", most, table(job, numbers)


class _ReadAhead:
    """A batch's files lie side by side, so one request to the store serves many small ones."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._key, self._start, self._data = "", 0, b""

    def chunks(self, span: Span) -> Iterable[bytes]:
        offset = span.start - self._start
        if span.key != self._key or not 0 <= offset <= len(self._data) - span.size:
            data = self._store.read_span(span._replace(size=_READ_AHEAD_BYTES))
            if data is None or len(data) < span.size:
                return self._store.stream(span)
            self._key, self._start, self._data, offset = span.key, span.start, data, 0
        return [self._data[offset : offset + span.size]]

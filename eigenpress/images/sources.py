"""Turning files, folders, ZIPs and uploads into named inputs, without decoding any."""

import io
import itertools
import os
import posixpath
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Self

from eigenpress.errors import EigenpressError, ImageError, LimitError, NotAnImageError, OptionError
from eigenpress.images.names import UniqueNames, is_litter
from eigenpress.images.signatures import (
    HEAD_BYTES,
    describe_other,
    format_of,
    has_image_suffix,
    is_zip,
)
from eigenpress.limits import Limits
from eigenpress.report import Report

Opener = Callable[[], AbstractContextManager[IO[bytes]]]
StrPath = str | os.PathLike[str]

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800


@dataclass(frozen=True)
class Source:
    """One input. Nothing is read until it is opened."""

    name: str
    size: int
    open: Opener
    """Use in a `with` block, which turns a failed read into an `ImageError`."""
    origin: str = ""
    """Where it lies on this machine, if it does."""
    problem: Report | None = None
    """The finished report of an input that is skipped, or that cannot be read."""

    def read(self, most: int | None = None) -> bytes:
        # With a size, a ZIP entry unpacks no more than it declared.
        with self.open() as file:
            return read_in_memory(file, self.size if most is None else most)

    def failed(self, error: EigenpressError) -> Self:
        return replace(self, problem=Report.of_error(self.name, error))


def walk(
    paths: Iterable[StrPath], limits: Limits | None = None, exclude: Path | None = None
) -> Iterator[Source]:
    """The images in files, folders and ZIPs, in a fixed order, named from their common parent.

    The folder `exclude` is not entered.
    """
    return _expand(_files(paths, exclude), limits or Limits.from_environment())


def _files(paths: Iterable[StrPath], exclude: Path | None = None) -> Iterator[tuple[Source, bool]]:
    """Every file but litter under `paths`, with whether it was itself one of them."""
    # Links are not resolved: names are to follow what the user sees.
    given = dict.fromkeys(Path(os.path.abspath(path)) for path in paths)  # noqa: PTH100
    for path in given:
        if not os.path.lexists(path):
            raise OptionError(f"there is no file or folder {path}")
    roots = [path for path in given if not any(parent in given for parent in path.parents)]
    if not roots:
        raise OptionError("give at least one file or folder")
    base = os.path.commonpath([path if path.is_dir() else path.parent for path in roots])
    seen = {_identity(exclude.stat())} if exclude and exclude.is_dir() else set()
    return (
        (source, source.origin == str(root))
        for root in roots
        for source in _files_under(str(root), root.relative_to(base).as_posix(), seen, True)
    )


def zip_sources(
    file: IO[bytes] | StrPath, limits: Limits, names: UniqueNames | None = None, folder: str = ""
) -> Iterator[Source]:
    """The entries of a ZIP, named under `folder`. Its limits are checked before this returns."""
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
        raise ImageError("the ZIP is damaged or cut short") from error
    entries = archive.infolist()
    limits.check("max_zip_entries", len(entries), "entries in a ZIP")
    limits.check("max_zip_bytes", sum(entry.file_size for entry in entries), "unpacked bytes")
    return _entries(archive, limits, names or UniqueNames(), folder)


def upload_sources(
    name: str, file: IO[bytes], limits: Limits, names: UniqueNames
) -> Iterator[Source]:
    """What one uploaded file holds: nothing if it is litter, a ZIP's entries, or itself."""
    if is_litter(name):
        return iter(())
    source = Source(name, file.seek(0, io.SEEK_END), partial(_rewound, file))
    if _is_archive(source, by_name=bool(posixpath.splitext(name)[1])):
        return zip_sources(file, limits, names, posixpath.dirname(name))
    return iter([_judged(source, limits, names)])


def _expand(files: Iterator[tuple[Source, bool]], limits: Limits) -> Iterator[Source]:
    names = UniqueNames()
    first, second = next(files, None), next(files, None)
    for source, given in itertools.chain(filter(None, (first, second)), files):
        alone = given and second is None
        try:
            if source.problem is None and _is_archive(source, by_name=not alone):
                folder = "" if alone else posixpath.splitext(source.name)[0]
                yield from zip_sources(source.origin, limits, names, folder)
            else:
                yield _judged(source, limits, names, must_be_image=alone)
        except EigenpressError as error:
            yield replace(source, name=names.claim(source.name)).failed(error)


def _is_archive(source: Source, by_name: bool) -> bool:
    # Office documents are ZIPs inside too, and their pictures are not what was meant.
    if has_image_suffix(source.name) or (by_name and not source.name.lower().endswith(".zip")):
        return False
    return is_zip(source.read(HEAD_BYTES))


def _judged(
    source: Source, limits: Limits, names: UniqueNames, must_be_image: bool = False
) -> Source:
    """The source under its final name, with its problem if one shows already."""
    name = names.claim(source.name)
    problem = source.problem and replace(source.problem, name=name)
    if problem is None:
        try:
            named = must_be_image or has_image_suffix(name)
            if named or format_of(head := source.read(HEAD_BYTES)):
                limits.check_file(source.size)
            else:
                problem = Report.of_error(name, NotAnImageError(describe_other(head)), "skipped")
        except EigenpressError as error:
            problem = Report.of_error(name, error)
    return Source(name, source.size, source.open, source.origin, problem)


def _files_under(
    path: str, name: str, seen: set[tuple[int, int]], is_root: bool = False
) -> Iterator[Source]:
    opener = partial(open_file, path)
    try:
        status = os.stat(path)  # noqa: PTH116 (pathlib would double the time of a walk)
        if stat.S_ISREG(status.st_mode):
            yield Source(name, status.st_size, opener, path)
            return
        if not stat.S_ISDIR(status.st_mode):
            problem = Report.of_error(name, NotAnImageError("not an ordinary file"), "skipped")
            yield Source(name, 0, opener, path, problem)
            return
        # `seen` holds the folders above this one, so a link back to any of them ends here.
        if _identity(status) in seen and not is_root:
            return
        children = sorted(os.listdir(path))  # noqa: PTH208
    except OSError as error:
        yield Source(name, 0, opener, path).failed(_unreadable(error))
        return
    seen = seen | {_identity(status)}
    for child in children:
        if not is_litter(child):
            child_name = child if name == "." else f"{name}/{child}"
            yield from _files_under(os.path.join(path, child), child_name, seen)  # noqa: PTH118


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _entries(
    archive: zipfile.ZipFile, limits: Limits, names: UniqueNames, folder: str
) -> Iterator[Source]:
    for entry in archive.infolist():
        name = entry.filename
        if not entry.flag_bits & _UTF8_NAME:
            with suppress(UnicodeError):  # macOS writes UTF-8 without saying so
                name = name.encode("cp437").decode()
        if name.endswith(("/", "\\")) or is_litter(name) or stat.S_ISLNK(entry.external_attr >> 16):
            continue
        opener = partial(_open_entry, archive, entry)
        origin = f"{archive.filename}/{name}"
        name = f"{folder}/{name}" if folder else name
        yield _judged(Source(name, entry.file_size, opener, origin), limits, names)


def read_in_memory(file: IO[bytes], most: int = -1) -> bytes:
    try:
        return file.read(most)
    except MemoryError as error:
        raise LimitError("there is not enough memory to read the file") from error


@contextmanager
def open_file(path: StrPath) -> Iterator[IO[bytes]]:
    try:
        with open(path, "rb", io.DEFAULT_BUFFER_SIZE) as file:  # noqa: PTH123
            yield file
    except OSError as error:
        raise _unreadable(error) from error


def _unreadable(error: OSError) -> ImageError:
    return ImageError(f"the file cannot be read: {error.strerror or error}")


@contextmanager
def _open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    if entry.flag_bits & _ENCRYPTED:
        raise ImageError("the ZIP entry is locked with a password")
    # Python unpacks the other methods with no bound on memory.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ImageError("the ZIP entry is packed by a method other than Deflate; unpack it first")
    try:
        with archive.open(entry) as file:
            yield file
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError) as error:
        raise ImageError("the ZIP entry is damaged or cut short") from error


@contextmanager
def _rewound(file: IO[bytes]) -> Iterator[IO[bytes]]:
    file.seek(0)
    yield file

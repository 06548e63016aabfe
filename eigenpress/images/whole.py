"""Writing a file so that it appears whole or not at all."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from eigenpress.errors import OutputError


@contextmanager
def open_whole(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` when the block ends well. Makes the folders."""
    partial = path.with_name(f".eigenpress-{os.urandom(8).hex()}.part")
    try:
        with _created(partial) as file:
            yield file
        partial.replace(path)
    except BaseException as error:
        with suppress(OSError):
            partial.unlink()
        if isinstance(error, OSError):
            raise OutputError(f"cannot write {path}: {error.strerror or error}") from error
        raise


def write_whole(path: Path, data: bytes) -> None:
    with open_whole(path) as file:
        file.write(data)


def _created(path: Path) -> BinaryIO:
    # Each system call hands the GIL to another thread, and a given buffer size saves one more.
    try:
        return path.open("xb", io.DEFAULT_BUFFER_SIZE)
    except FileNotFoundError:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("xb", io.DEFAULT_BUFFER_SIZE)

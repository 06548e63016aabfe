"""Writing a file so that it appears whole or not at all."""

# pathlib would take longer than writing a small file does.
# ruff: noqa: PTH105, PTH108, PTH118, PTH120, PTH123

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from eigenpress.errors import OutputError


@contextmanager
def open_whole(path: str | Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` when the block ends well. Makes the folders."""
    partial = os.path.join(os.path.dirname(path), f".eigenpress-{os.urandom(8).hex()}.part")
    try:
        with _created(partial) as file:
            yield file
        os.replace(partial, path)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(partial)
        if isinstance(error, OSError):
            raise OutputError(f"cannot write {path}: {error.strerror or error}") from error
        raise


def write_whole(path: str | Path, data: bytes) -> None:
    with open_whole(path) as file:
        file.write(data)


def _created(path: str) -> BinaryIO:
    # Each system call hands the GIL to another thread, and a given buffer size saves one more.
    try:
        return open(path, "xb", io.DEFAULT_BUFFER_SIZE)
    except FileNotFoundError:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        return open(path, "xb", io.DEFAULT_BUFFER_SIZE)

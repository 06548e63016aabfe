"""Machine code on disk, so that a loop is compiled once for each machine."""

import hashlib
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from eigenpress.errors import OutputError
from eigenpress.limits import variable_for
from eigenpress.whole import write_whole

_DIGEST_BYTES = 32


def fetch(name: str) -> bytes | None:
    """The code, unless it is missing or was damaged, as by a power cut."""
    for folder in _folders(to_write=False):
        with suppress(OSError):
            stored = (folder / name).read_bytes()
            if hashlib.sha256(code := stored[_DIGEST_BYTES:]).digest() == stored[:_DIGEST_BYTES]:
                return code
    return None


def keep(name: str, code: bytes) -> bool:
    """Whether any folder took it."""
    for folder in _folders(to_write=True):
        with suppress(OutputError):
            write_whole(folder / name, hashlib.sha256(code).digest() + code)
            return True
    return False


def _folders(*, to_write: bool) -> Iterator[Path]:
    if chosen := os.environ.get(variable_for("cache")):
        yield Path(chosen)
        return
    yield Path(__file__).with_name("__pycache__")
    with suppress(RuntimeError):  # The user has no home.
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "eigenpress")
    if hasattr(os, "getuid"):
        with suppress(OSError):
            folder = Path(tempfile.gettempdir(), f"eigenpress-loops-{os.getuid()}")
            if to_write:
                folder.mkdir(mode=0o700, exist_ok=True)
            if _is_private(folder):
                yield folder


def _is_private(folder: Path) -> bool:
    """The cache holds code, so a folder that another user could fill is never used."""
    status = folder.lstat()
    is_own = stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid()
    return is_own and not status.st_mode & (stat.S_IRWXG | stat.S_IRWXO)

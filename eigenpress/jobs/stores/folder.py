"""A store in a folder. Unlike obstore's, it gives a file its name only once it is on disk."""

import errno
import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from eigenpress.errors import StoreError, StoreFullError
from eigenpress.jobs.stores.base import Span, Stat, Store

_PARTIAL = "~"


@contextmanager
def disk_errors(what: str = "the store") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise StoreFullError(f"{what} is full: {error.strerror}") from error
        raise StoreError(f"{what} cannot be used: {error.strerror}") from error


class FolderStore(Store):
    def __init__(self, root: Path) -> None:
        self._root = root
        with disk_errors(f"the folder {root}"):
            root.mkdir(mode=0o700, parents=True, exist_ok=True)

    def read(self, key: str) -> bytes | None:
        with self._missing_allowed():
            return (self._root / key).read_bytes()
        return None

    def read_span(self, span: Span) -> bytes | None:
        with self._missing_allowed(), (self._root / span.key).open("rb") as file:
            file.seek(span.start)
            return file.read(span.size)
        return None

    def stat(self, key: str) -> Stat | None:
        with self._missing_allowed():
            status = (self._root / key).stat()
            return Stat(status.st_size, status.st_mtime)
        return None

    def write(self, key: str, chunks: Iterable[bytes], *, durable: bool = True) -> None:
        with disk_errors():
            self._publish(self._root / key, chunks, durable, os.replace)

    def _write_new(self, key: str, data: bytes, durable: bool) -> bool:
        with disk_errors(), suppress(FileExistsError):
            self._publish(self._root / key, [data], durable, os.link)
            return True
        return False

    def names(self, folder: str, after: str = "", limit: int | None = None) -> list[str]:
        with self._missing_allowed():
            found = os.listdir(self._root / folder)  # noqa: PTH208 (many times faster)
            return sorted(name for name in found if name > after and _PARTIAL not in name)[:limit]
        return []

    def stats(self, folder: str) -> dict[str, Stat]:
        paths = (path for path in self._paths(folder) if _PARTIAL not in path)
        return {path: stat for path in paths if (stat := self.stat(f"{folder}/{path}"))}

    def delete(self, key: str) -> None:
        with self._missing_allowed():
            (self._root / key).unlink()

    def prune(self, folder: str, keep: Callable[[str], bool] = lambda _: False) -> None:
        for path in self._paths(folder):
            if not keep(path):
                self.delete(f"{folder}/{path}")
        for parent, _, _ in os.walk(self._root / folder, topdown=False):
            with suppress(OSError):  # it still holds something
                Path(parent).rmdir()

    def _paths(self, folder: str) -> list[str]:
        top = self._root / folder
        with self._missing_allowed():
            top.stat()  # `walk` would pass over every error
            return [
                (Path(parent) / name).relative_to(top).as_posix()
                for parent, _, names in os.walk(top)
                for name in names
            ]
        return []

    @contextmanager
    def _missing_allowed(self) -> Iterator[None]:
        with disk_errors():
            try:
                yield
            except FileNotFoundError:
                self._root.stat()  # A disk that is gone must not pass for an empty one.

    def _publish(
        self, path: Path, chunks: Iterable[bytes], durable: bool, name: Callable[[Path, Path], None]
    ) -> None:
        partial = path.with_name(f"{path.name}{_PARTIAL}{secrets.token_hex(6)}")
        self._make_folder(path.parent)
        try:
            with partial.open("xb") as file:
                file.writelines(chunks)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            name(partial, path)
        finally:
            partial.unlink(missing_ok=True)
        if durable:
            _sync_folder(path.parent)

    def _make_folder(self, folder: Path) -> None:
        if folder != self._root and not folder.exists():
            self._make_folder(folder.parent)
            folder.mkdir(exist_ok=True)
            _sync_folder(folder.parent)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

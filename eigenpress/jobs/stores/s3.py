"""A store on any S3 server that has conditional writes."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import chain, islice
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote

import obstore.store
from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError

from eigenpress.errors import OptionError, StoreError, StoreFullError
from eigenpress.jobs.stores.base import CHUNK_BYTES, R, Span, Stat, Store, T

log = logging.getLogger(__name__)

_REQUESTS_AT_ONCE = 16
_READ_TIMEOUT = "30s"
_PART_BYTES = 8 * CHUNK_BYTES
_FULL_WORDS = ("insufficient storage", "storagefull", "quotaexceeded", "no space left")


class S3Store(Store):
    """`s3://[KEY:SECRET@]bucket[/prefix][?endpoint=URL&region=R]`; `AWS_*` gives the rest."""

    def __init__(self, url: SplitResult) -> None:
        config: dict[str, Any] = dict(parse_qsl(url.query))
        if url.username:
            config["access_key_id"] = unquote(url.username)
            config["secret_access_key"] = unquote(url.password or "")
        endpoint = config.get("endpoint") or os.environ.get("AWS_ENDPOINT_URL", "")
        try:
            self._bucket = obstore.store.S3Store(
                url.hostname,
                prefix=url.path.strip("/") or None,
                client_options={
                    "allow_http": endpoint.startswith("http://"),
                    "connect_timeout": "3s",
                    "read_timeout": _READ_TIMEOUT,
                    "timeout": "1h",
                },
                # The default would keep a request waiting for minutes on a server that is down.
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=5)},
                **config,
            )
        except BaseError as error:
            raise OptionError(f"EIGENPRESS_STORE_URL is wrong: {_first_line(error)}") from error

    def read(self, key: str) -> bytes | None:
        with _translated(), suppress(FileNotFoundError):
            return bytes(self._bucket.get(key).bytes())
        return None

    def read_span(self, span: Span) -> bytes | None:
        if span.size == 0:  # HTTP has no empty range
            return b""
        with _translated(), suppress(FileNotFoundError):
            return bytes(self._bucket.get_range(span.key, start=span.start, length=span.size))
        return None

    def stat(self, key: str) -> Stat | None:
        with _translated(), suppress(FileNotFoundError):
            return _stat_of(self._bucket.head(key))
        return None

    def write(self, key: str, chunks: Iterable[bytes], *, durable: bool = True) -> None:
        head, rest = bytearray(), iter(chunks)
        with _translated():
            for chunk in rest:
                head += chunk
                if len(head) > _PART_BYTES:
                    parts = chain([bytes(head)], rest)
                    self._bucket.put(key, parts, chunk_size=_PART_BYTES, max_concurrency=3)
                    return
            self._bucket.put(key, bytes(head), use_multipart=False)

    def _write_new(self, key: str, data: bytes, durable: bool) -> bool:
        with _translated(), suppress(AlreadyExistsError, PreconditionError):
            self._bucket.put(key, data, mode="create")
            return True
        return False

    def names(self, folder: str, after: str = "", limit: int | None = None) -> list[str]:
        with _translated():
            return [name for name, _ in islice(self._listing(folder, after), limit)]

    def stats(self, folder: str) -> dict[str, Stat]:
        with _translated():
            return dict(self._listing(folder))

    def delete(self, key: str) -> None:
        with _translated(), suppress(FileNotFoundError):
            self._bucket.delete(key)

    def prune(self, folder: str, keep: Callable[[str], bool] = lambda _: False) -> None:
        if keys := [f"{folder}/{path}" for path in self.stats(folder) if not keep(path)]:
            with _translated():
                self._bucket.delete(keys)

    def each(self, request: Callable[[T], R], arguments: Sequence[T]) -> list[R]:
        if len(arguments) < 2:
            return super().each(request, arguments)
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            return list(pool.map(request, arguments))

    def _listing(self, folder: str, after: str = "") -> Iterator[tuple[str, Stat]]:
        pages = self._bucket.list(folder, offset=f"{folder}/{after}" if after else None)
        for found in chain.from_iterable(pages):
            yield found["path"][len(folder) + 1 :], _stat_of(found)


def _stat_of(found: Any) -> Stat:
    return Stat(found["size"], found["last_modified"].timestamp())


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        # The details name the server, so they go to the operator and not to the caller.
        log.warning("S3: %s", _first_line(error))
        if any(word in str(error).lower() for word in _FULL_WORDS):
            raise StoreFullError("the store is full") from error
        raise StoreError("the store cannot be reached, or refused the request") from error

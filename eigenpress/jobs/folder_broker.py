"""The embedded broker: a kombu transport that keeps each queue in a folder.

kombu's own `filesystem` transport lets a reader take a message that is still being written.
"""

import os
import secrets
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import virtual
from kombu.utils.json import dumps, loads


class Channel(virtual.Channel):  # type: ignore[misc]
    def _folder(self, queue: str) -> Path:
        return Path(self.connection.client.transport_options["folder"], queue)

    def _messages(self, queue: str) -> list[str]:
        with suppress(FileNotFoundError):
            names = os.listdir(self._folder(queue))  # noqa: PTH208 (polled many times a second)
            return sorted(name for name in names if name.endswith(".json"))
        return []

    def _put(self, queue: str, message: Any, **_: Any) -> None:
        partial = self._folder(queue) / f"{time.time_ns()}-{secrets.token_hex(4)}"
        partial.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            partial.write_text(dumps(message))
            partial.rename(partial.with_suffix(".json"))
        finally:
            partial.unlink(missing_ok=True)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for name in self._messages(queue):
            path = self._folder(queue) / name
            # Only one reader can unlink it. A power cut may have left it empty.
            with suppress(FileNotFoundError, ValueError):
                text = path.read_text()
                path.unlink()
                return loads(text)
        raise Empty

    def _size(self, queue: str) -> int:
        return len(self._messages(queue))


class Transport(virtual.Transport):  # type: ignore[misc]
    Channel = Channel
    driver_type = driver_name = "folder"
    polling_interval = 0.01

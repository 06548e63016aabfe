"""How a client tells its user what it is waiting for."""

import logging
import sys
import time
from typing import Protocol

_QUIET_SECONDS = 3
_QUIET_SECONDS_UNCHANGED = 15


class Progress(Protocol):
    def stage(self, label: str, done: int, total: int) -> None:
        """`done` of `total` files have passed this stage. Called about once a second, or more."""

    def note(self, text: str) -> None:
        """Something that the user should know, such as why nothing moves."""


class PlainLines:
    """A line on standard error every few seconds, so a quick job prints nothing."""

    def __init__(self) -> None:
        self._label, self._done, self._spoke = "", 0, 0.0

    def stage(self, label: str, done: int, total: int) -> None:
        now = time.monotonic()
        quiet = _QUIET_SECONDS_UNCHANGED if done == self._done else _QUIET_SECONDS
        if label != self._label:
            self._label, self._done, self._spoke = label, done, now
        elif now - self._spoke >= quiet:
            self._done, self._spoke = done, now
            print(f"{label}: {done:,} of {total:,}", file=sys.stderr)

    def note(self, text: str) -> None:
        logging.getLogger("eigenpress.client").warning(text)

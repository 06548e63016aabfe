"""What a command shows while it works: a bar on a terminal, plain lines in a pipe."""

import logging
import re
import sys
import time
import warnings
from contextlib import ExitStack
from typing import Any, Self

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_SECONDS_BETWEEN_LINES = 3


class Display(logging.Handler):
    """While it is open, it also shows Eigenpress's log lines and hides other libraries'."""

    def __init__(self) -> None:
        super().__init__()
        self.is_terminal = sys.stderr.isatty()
        self._exits = ExitStack()
        self._bar: Any = None
        self._label, self._spoke = "", 0.0

    def __enter__(self) -> Self:
        # Decoders remark on oddities that they go on to handle; real faults reach the reports.
        self._exits.enter_context(warnings.catch_warnings(action="ignore"))
        root, own = logging.getLogger(), logging.getLogger("eigenpress")
        root.addHandler(self)
        self._exits.callback(root.removeHandler, self)
        self._exits.callback(own.setLevel, own.level)
        own.setLevel(logging.INFO)
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.partition(".")[0] == "eigenpress":
            self.note(record.getMessage())

    def note(self, text: str) -> None:
        """A line on standard error, above the bar."""
        print(printable(text), file=sys.stderr)

    def line(self, text: str) -> None:
        """A line for each file, in a pipe or a log. On a terminal the bar stands for these."""
        if not sys.stdout.isatty():
            print(printable(text), flush=True)

    def stage(self, label: str, done: int, total: int | None) -> None:
        """Move the bar or, in a pipe, say every few seconds how far the stage has come."""
        now = time.monotonic()
        if self.is_terminal:
            self._move_bar(label, done, total)
        elif label == self._label and now - self._spoke < _SECONDS_BETWEEN_LINES:
            return
        elif label == self._label:
            self.note(f"{label}: {done:,}" + (f" of {total:,}" if total else ""))
        self._label, self._spoke = label, now

    def _move_bar(self, label: str, done: int, total: int | None) -> None:
        if self._bar is None:
            self._bar = self._exits.enter_context(_new_bar())
            self._task = self._bar.add_task(label)
        if label != self._label:
            self._bar.reset(self._task, description=label)
        self._bar.update(self._task, completed=done, total=total)


def printable(text: str) -> str:
    """Text that cannot steer a terminal or forge a line of a log."""
    return _CONTROLS.sub("?", text)


def _new_bar() -> Any:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        refresh_per_second=5,
        redirect_stdout=sys.stdout.isatty(),
    )

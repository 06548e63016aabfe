"""Real processes for tests and benchmarks. Each has a process group of its own."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

# Long enough for a busy machine that has yet to compile the loops.
PATIENCE = 240
# prctl(PR_SET_PDEATHSIG): a test run that is itself killed leaves no server behind.
_END_WITH_PARENT = partial(ctypes.CDLL(None).prctl, 1, 9) if sys.platform == "linux" else None


def wait_for(condition, what="the condition", seconds=PATIENCE):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.03)
    return value


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


class Program:
    def __init__(self, command, log: Path, environment=None):
        self.log, self._command, self._environment = log, list(map(str, command)), environment
        log.parent.mkdir(parents=True, exist_ok=True)
        self.start()

    def start(self):
        self._said_before = self.log.stat().st_size if self.log.exists() else 0
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.log.parent,
                env=self._environment,
                start_new_session=True,
                preexec_fn=_END_WITH_PARENT,
            )

    @property
    def output(self):
        """What it has written since it last started."""
        return self.log.read_bytes()[self._said_before :].decode(errors="replace")

    def wait_until(self, condition, what="the condition"):
        def while_it_runs():
            value = condition()
            assert value or self.process.poll() is None, f"it ended early:\n{self.output}"
            return value

        return wait_for(while_it_runs, what)

    def wait_to_say(self, text):
        self.wait_until(lambda: text in self.output, repr(text))

    def children(self):
        listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True)
        pairs = (map(int, line.split()) for line in listing.stdout.splitlines())
        return [pid for pid, parent in pairs if parent == self.process.pid]

    def signal_all(self, number):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, number)

    def kill(self):
        self.signal_all(signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

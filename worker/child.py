"""One worker process, as its supervisor handles it."""

import os
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe

from eigenpress.jobs.broker import ANY_QUEUE
from eigenpress.jobs.presence import ProcessState
from eigenpress.worker.watch import Orders, Watch

_EXIT_SECONDS = 5
_TUNING = {
    # A process shares out its own cores; BLAS would only add idle threads.
    "OPENBLAS_NUM_THREADS": "1",
    # Otherwise glibc hands each image's arrays back to the kernel, and faults them in anew.
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(128 * 2**20),
    "MALLOC_TOP_PAD_": str(64 * 2**20),
}


class Child:
    def __init__(self, orders: Orders, gpu: str | None, doubtful: bool) -> None:
        self.connection, theirs = Pipe()
        environment = _TUNING | dict(os.environ)
        if gpu is not None:
            environment["CUDA_VISIBLE_DEVICES"] = gpu
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "eigenpress.worker", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                env=environment,
            )
        with suppress(OSError):  # It is dead already, which `listen` will find.
            self.connection.send(orders)
        # Clients wait for a process that is starting, so one that keeps failing to must not count.
        device, queues = ("failing to start", []) if doubtful else ("starting", [ANY_QUEUE])
        self.watch = Watch(ProcessState(device=device, queues=queues, ready=False))
        self.hung = False

    def listen(self) -> bool:
        """Take in what the process has said, and say whether it is still there."""
        try:
            while self.connection.poll():
                method, arguments = self.connection.recv()
                getattr(self.watch, method)(*arguments)
        except (EOFError, OSError):
            self.connection.close()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(_EXIT_SECONDS)
            self.process.kill()
            self.process.wait()
            return False
        return True

    @property
    def is_paused(self) -> bool:
        """Stopped by a signal or a debugger: its claims may lapse, but it is not hung."""
        if not hasattr(os, "waitid"):  # macOS, before Python 3.13
            return False
        with suppress(ChildProcessError):
            flags = os.WSTOPPED | os.WNOHANG | os.WNOWAIT
            return os.waitid(os.P_PID, self.process.pid, flags) is not None
        return False

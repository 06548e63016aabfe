"""A worker process: a Celery consumer that runs one message at a time on its own device."""

import logging
import os
import signal
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from threading import Thread
from typing import Any

from celery import platforms
from celery.worker.consumer import Consumer

from eigenpress import library
from eigenpress.errors import DeviceError
from eigenpress.jobs.broker import ANY_QUEUE, BATCH_TASK, GPU_QUEUE, PREVIEW_TASK
from eigenpress.jobs.presence import ProcessState
from eigenpress.jobs.startup import start_logging
from eigenpress.kernels.device import CPU, Device, find_gpu
from eigenpress.kernels.lanes.cpu import compiling_listeners
from eigenpress.kernels.lanes.threads import usable_cores
from eigenpress.worker.runner import Runner
from eigenpress.worker.watch import Link, Orders, Watch, fatal_errors

log = logging.getLogger(__name__)


def serve(connection: Connection) -> None:
    orders: Orders = connection.recv()
    start_logging()
    _die_with_supervisor(connection)
    link = Link(connection)
    # A new sample type can bring a minute of compiling, which is no hang.
    compiling_listeners.append(partial(link.tell, Watch.compiling))
    device, note, gpus = (CPU, None, 0) if orders.device == "cpu" else _find_device()
    library.warm_up("auto" if device.is_gpu else "cpu")

    processes = orders.processes or (gpus if device.is_gpu else usable_cores())
    queues = [ANY_QUEUE, GPU_QUEUE] if device.is_gpu else [ANY_QUEUE]
    threads = max(1, usable_cores() // processes)
    tasks = _Tasks(Runner(link, orders.settings, queues, threads, device.is_gpu), queues)
    state = ProcessState(device=device.name, queues=queues, ready=True, note=note)
    link.tell(Watch.ready, state, processes, gpus)
    tasks.run()


def _find_device() -> tuple[Device, str | None, int]:
    """The device, why it is not a GPU, and how many GPUs there are."""
    if isinstance(found := find_gpu(), str):
        return CPU, found, 0
    gpus = found.xp.cuda.runtime.getDeviceCount()
    try:
        return library.checked_device("gpu"), None, gpus
    except DeviceError as error:
        return CPU, str(error), gpus


class _Tasks:
    def __init__(self, runner: Runner, queues: list[str]) -> None:
        self._runner, self._busy = runner, False
        app = runner.broker.app

        def handle(task: Any, *arguments: Any) -> None:
            self._handle(task.name, list(arguments))

        for name in (BATCH_TASK, PREVIEW_TASK):
            app.task(handle, name=name, bind=True)
        app.set_default()
        # The supervisor is the pool: unlike Celery's, it can give each process its own GPU.
        self._celery = app.WorkController(
            pool_cls="solo",
            consumer_cls=_PromptConsumer,
            concurrency=1,
            queues=queues,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )

    def run(self) -> None:
        signal.signal(signal.SIGTERM, self._stop)
        self._celery.start()

    def _handle(self, task: str, arguments: list[Any]) -> None:
        self._busy = True
        with fatal_errors(arguments[0]):
            self._runner.handle(task, arguments)
        self._busy = False
        if self._runner.stopping:
            self._stop()

    def _stop(self, *_: object) -> None:
        self._runner.stopping = True
        if not self._busy:
            self._busy = True
            self._runner.pipeline.wait_for_commits()
            os._exit(0)


class _PromptConsumer(Consumer):  # type: ignore[misc]
    """Celery's own pauses between tries at the broker grow to half a minute."""

    def ensure_connected(self, connection: Any) -> Any:
        def complain(error: Exception, _: float) -> None:
            log.warning("the broker cannot be reached: %s", error)

        return connection.ensure_connection(complain, interval_start=1, interval_max=3)


def _die_with_supervisor(connection: Connection) -> None:
    def wait_for_the_end() -> None:
        with suppress(EOFError, OSError):
            connection.recv()
        os._exit(1)

    Thread(target=wait_for_the_end, daemon=True).start()
    # On Linux this also ends a process whose hung code lets no other thread run.
    platforms.set_pdeathsig("SIGKILL")

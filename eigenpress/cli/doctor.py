"""`eigenpress doctor`."""

import socket
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from eigenpress.cli.service_flags import broker_flag, data_flag, store_flag
from eigenpress.errors import DeviceError, EigenpressError, ServiceError

if TYPE_CHECKING:
    from eigenpress.jobs.settings import Settings

EXAMPLES = """\
eigenpress doctor
eigenpress doctor --data /srv/eigenpress
"""


@data_flag
@store_flag
@broker_flag
@click.option("--alive", is_flag=True, help="Only check for a live worker on this machine.")
def doctor(data: Path, store_url: str | None, broker_url: str | None, alive: bool) -> None:
    """Check the device, the store, the broker and the workers."""
    from eigenpress.jobs.settings import Settings

    settings = Settings.from_environment(data, store_url, broker_url)
    checks: dict[str, Callable[[Settings], str]] = {"workers": _local_worker}
    if not alive:
        checks = {"device": _device, "store": _store, "broker": _broker, "workers": _workers}
        if not store_url and not data.expanduser().exists():
            absent = f"none has been started with the folder {data}"
            checks = {"device": _device, "service": lambda _: absent}
    healthy = True
    for name, check in checks.items():
        try:
            finding = check(settings)
        except EigenpressError as error:
            finding, healthy = f"FAILED: {error}", False
        click.echo(f"{name:<9}" + finding.replace("\n", "\n" + " " * 9))
    sys.exit(0 if healthy else 1)


def _device(_: "Settings") -> str:
    from eigenpress.kernels.device import find_gpu
    from eigenpress.library import checked_device

    if isinstance(found := find_gpu(), str):
        return f"cpu; no GPU is in use because {found}"
    try:
        return f"{checked_device('gpu').name}, which agrees with the CPU"
    except DeviceError as error:
        return f"cpu; no GPU is in use: {error}"


def _store(settings: "Settings") -> str:
    from eigenpress.jobs import layout
    from eigenpress.jobs.settings import without_password
    from eigenpress.jobs.stores import open_store

    store = open_store(settings.store_url)
    layout.check_version(store)
    store.probe()
    layout.check_create_only(store)
    return f"{without_password(settings.store_url)} takes writes"


def _broker(settings: "Settings") -> str:
    from eigenpress.jobs.broker import ANY_QUEUE, GPU_QUEUE, Broker
    from eigenpress.jobs.settings import without_password

    broker = Broker(settings.broker_url)
    waiting = broker.length(ANY_QUEUE) + broker.length(GPU_QUEUE)
    return f"{without_password(settings.broker_url)} answers; messages waiting: {waiting}"


def _workers(settings: "Settings", name_starts: str = "") -> str:
    from eigenpress.jobs.presence import live_workers
    from eigenpress.jobs.stores import open_store

    lines = []
    for worker in live_workers(open_store(settings.store_url), settings.lease_seconds):
        if worker.name.startswith(name_starts):
            devices = ", ".join(process.device for process in worker.processes)
            notes = {f" ({process.note})" for process in worker.processes if process.note}
            lines.append(f"{worker.name} is alive: {devices}{''.join(notes)}")
    if not lines:
        raise ServiceError("no worker is alive; start one with `eigenpress worker`")
    return "\n".join(lines)


def _local_worker(settings: "Settings") -> str:
    return _workers(settings, f"{socket.gethostname()}.")

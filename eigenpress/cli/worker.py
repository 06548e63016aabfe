"""`eigenpress worker`."""

import signal
from pathlib import Path

import click

from eigenpress.cli.arguments import setting
from eigenpress.cli.service_flags import (
    ONE_FOR_EACH_DEVICE,
    broker_flag,
    data_flag,
    device_flag,
    store_flag,
)
from eigenpress.options import DeviceChoice

EXAMPLES = """\
eigenpress worker --data eigenpress-data
eigenpress worker --broker-url redis://10.0.0.5:6379/0 --store-url s3://images
"""


@data_flag
@device_flag
@setting("processes", type=click.IntRange(min=1), metavar="N", help=ONE_FOR_EACH_DEVICE)
@store_flag
@broker_flag
def worker(
    data: Path,
    device: DeviceChoice,
    processes: int | None,
    store_url: str | None,
    broker_url: str | None,
) -> None:
    """Work on a service's jobs with this machine's GPUs and cores."""
    from eigenpress.jobs.settings import Settings
    from eigenpress.jobs.startup import start_up
    from eigenpress.worker.supervisor import Supervisor

    settings = Settings.from_environment(data, store_url, broker_url)
    start_up(settings)
    supervisor = Supervisor(settings, device, processes)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: supervisor.stop())
    supervisor.run()

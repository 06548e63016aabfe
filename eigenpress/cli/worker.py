"""`eigenpress worker`."""

import signal
from typing import Annotated

import typer

from eigenpress.cli.service_flags import DEFAULT_DATA, BrokerUrl, Data, StoreUrl, WorkerDevice

EXAMPLES = """\
eigenpress worker --data eigenpress-data
eigenpress worker --broker-url redis://10.0.0.5:6379/0 --store-url s3://images
"""


def worker(
    data: Data = DEFAULT_DATA,
    device: WorkerDevice = "auto",
    processes: Annotated[
        int | None,
        typer.Option(
            envvar="EIGENPRESS_PROCESSES", min=1, show_default="one for each GPU, or else each core"
        ),
    ] = None,
    store_url: StoreUrl = None,
    broker_url: BrokerUrl = None,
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

"""`eigenpress serve`."""

import signal
from concurrent.futures import ThreadPoolExecutor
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
eigenpress serve
EIGENPRESS_API_KEYS=alice:SECRET eigenpress serve --host 0.0.0.0 --data /srv/eigenpress
"""


@setting("host", default="127.0.0.1", help="Beyond loopback, API keys are needed.")
@setting(
    "port", type=click.IntRange(0, 65535), default=8000, metavar="N", help="0 takes a free one."
)
@data_flag
@setting(
    "workers",
    type=click.IntRange(min=0),
    metavar="N",
    help=f"Worker processes; 0 is the API alone. {ONE_FOR_EACH_DEVICE}",
)
@device_flag
@store_flag
@broker_flag
def serve(
    host: str,
    port: int,
    data: Path,
    workers: int | None,
    device: DeviceChoice,
    store_url: str | None,
    broker_url: str | None,
) -> None:
    """Start the API, the page and local workers. Ctrl-C stops them all."""
    from eigenpress.jobs.settings import Settings
    from eigenpress.jobs.startup import start_up
    from eigenpress.service.server import Server
    from eigenpress.worker.supervisor import Supervisor

    settings = Settings.from_environment(data, store_url, broker_url)
    server = Server(settings, host, port)
    start_up(settings)
    supervisor = None if workers == 0 else Supervisor(settings, device, workers)

    def stop(*_: object) -> None:
        server.stop()
        if supervisor:
            supervisor.stop()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    print(f"Eigenpress is at {server.url}", flush=True)
    with ThreadPoolExecutor(1) as thread:
        serving = thread.submit(server.run)
        try:
            if supervisor:
                serving.add_done_callback(lambda done: stop() if done.exception() else None)
                supervisor.run()
            serving.result()
        finally:
            server.stop()

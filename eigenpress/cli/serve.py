"""`eigenpress serve`."""

import signal
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import typer

from eigenpress.cli.service_flags import DEFAULT_DATA, BrokerUrl, Data, StoreUrl, WorkerDevice

EXAMPLES = """\
eigenpress serve
EIGENPRESS_API_KEYS=alice:SECRET eigenpress serve --host 0.0.0.0 --data /srv/eigenpress
"""


def serve(
    host: Annotated[
        str, typer.Option(envvar="EIGENPRESS_HOST", help="Beyond loopback, API keys are needed.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(envvar="EIGENPRESS_PORT", min=0, max=65535, help="0 takes a free one.")
    ] = 8000,
    data: Data = DEFAULT_DATA,
    workers: Annotated[
        int | None,
        typer.Option(
            envvar="EIGENPRESS_WORKERS",
            min=0,
            help="Worker processes; 0 is the API alone.",
            show_default="one for each GPU, or else each core",
        ),
    ] = None,
    device: WorkerDevice = "auto",
    store_url: StoreUrl = None,
    broker_url: BrokerUrl = None,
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

"""The flags that `serve`, `worker` and `doctor` share."""

from pathlib import Path
from typing import Annotated

import typer

from eigenpress.options import DeviceChoice

DEFAULT_DATA = Path("eigenpress-data")

Data = Annotated[
    Path,
    typer.Option(
        envvar="EIGENPRESS_DATA", help="The folder of the embedded store and broker.", metavar="DIR"
    ),
]
StoreUrl = Annotated[
    str | None,
    typer.Option(
        envvar="EIGENPRESS_STORE_URL", help="A folder or s3://bucket/prefix.", metavar="URL"
    ),
]
BrokerUrl = Annotated[
    str | None,
    typer.Option(envvar="EIGENPRESS_BROKER_URL", help="redis://host:port/0.", metavar="URL"),
]
WorkerDevice = Annotated[
    DeviceChoice, typer.Option(envvar="EIGENPRESS_DEVICE", help="What the workers compute on.")
]

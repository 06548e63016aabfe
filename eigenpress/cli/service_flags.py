"""The flags that `serve`, `worker` and `doctor` share."""

from pathlib import Path
from typing import get_args

import click

from eigenpress.cli.arguments import setting
from eigenpress.options import DeviceChoice

ONE_FOR_EACH_DEVICE = "By default, one for each GPU, or else each core."

data_flag = setting(
    "data",
    type=click.Path(path_type=Path),
    default="eigenpress-data",
    metavar="DIR",
    help="The folder of the embedded store and broker.",
)
store_flag = setting("store_url", metavar="URL", help="A folder or s3://bucket/prefix.")
broker_flag = setting("broker_url", metavar="URL", help="redis://host:port/0.")
device_flag = setting(
    "device",
    type=click.Choice(get_args(DeviceChoice)),
    default="auto",
    help="What the workers compute on.",
)

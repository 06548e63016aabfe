"""The flags that `serve`, `worker` and `doctor` share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click

from eigenpress.limits import variable_for
from eigenpress.options import DeviceChoice

ONE_FOR_EACH_DEVICE = "By default, one for each GPU, or else each core."


def setting(name: str, **details: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """A flag that an environment variable can stand for."""
    flag = f"--{name.replace('_', '-')}"
    return click.option(flag, envvar=variable_for(name), show_envvar=True, **details)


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

"""The arguments and flags that several commands share."""

import re
from collections.abc import Callable
from dataclasses import fields
from decimal import Decimal
from functools import wraps
from pathlib import Path
from typing import Any, get_args

import click

from eigenpress.limits import variable_for
from eigenpress.options import DEFAULT_PSNR, Options

_Decorator = Callable[[Callable[..., None]], Callable[..., None]]

_BYTE_COUNT = re.compile(r"(\d+(?:\.\d+)?) ?(?:([kmg])(i?))?b?", re.IGNORECASE)


def _folder(_: click.Context, __: click.Parameter, path: Path) -> Path:
    if not path.is_dir() and re.search(r"\.(eigp|png|jpe?g|tiff?|webp)$", path.name, re.IGNORECASE):
        raise click.BadParameter(f"give a folder, such as '.'; {path} looks like a file")
    return path


def _byte_count(text: str) -> int:
    if not (match := _BYTE_COUNT.fullmatch(text)):
        raise click.BadParameter(f"give a size such as 50000, 50k or 1.5MB, not {text!r}")
    number, prefix, binary = match.groups("")
    power = " kmg".index(prefix.lower() or " ")
    return int(Decimal(number) * (1024 if binary else 1000) ** power)


def _flag(name: str, **details: Any) -> _Decorator:
    return click.option(f"--{name.replace('_', '-')}", **details)


def _from_environment(name: str) -> dict[str, Any]:
    return {"envvar": variable_for(name), "show_envvar": True}


def setting(name: str, **details: Any) -> _Decorator:
    """A flag that an environment variable can stand for."""
    return _flag(name, **_from_environment(name), **details)


def paths_argument(*, required: bool) -> _Decorator:
    # One that cannot be read fails alone, later.
    kind = click.Path(path_type=Path, readable=False)
    return click.argument("paths", type=kind, nargs=-1, required=required)


output_flag = click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path, file_okay=False),
    required=True,
    metavar="DIR",
    callback=_folder,
    help="The folder to write to.",
)
json_flag = click.option(
    "--json", "as_json", is_flag=True, help="Print one report a line, as JSON."
)
threads_flag = setting(
    "threads", type=click.IntRange(min=1), metavar="N", help="Cores to use. By default, all."
)

_FLAGS: dict[str, dict[str, Any]] = {
    "psnr": {
        "metavar": "DB",
        "help": f"Target: at least this close, in decibels. With no target, 8-bit images get "
        f"{DEFAULT_PSNR:g} and all others are lossless.",
    },
    "max_error": {"metavar": "LEVELS", "help": "Target: no sample is off by more. 0 is lossless."},
    "max_bytes": {
        "metavar": "SIZE",
        "type": _byte_count,
        "help": "Target: each file fits in this size, such as 50000 or 50k.",
    },
    "ratio": {
        "metavar": "TIMES",
        "help": "Target: each file is this much smaller than raw pixels.",
    },
    "rank": {"metavar": "K", "help": "Target: the rank-K truncation of each channel."},
    "energy": {
        "metavar": "SHARE",
        "help": "Target: the least rank that keeps this share, up to 1.",
    },
    "method": {"help": "How to code the pixels; auto chooses for each image."},
    "effort": {"help": "max spends more time for smaller files."},
    "device": {"help": "auto uses a GPU where one works.", **_from_environment("device")},
    "keep_metadata": {"help": "Keep GPS, serial numbers and the rest of EXIF and XMP."},
    "together": {"help": "Let like images, such as one camera's frames, share files."},
}


def option_flags(command: Callable[..., None]) -> Callable[..., None]:
    """One flag for each field of `Options`. The command gets them as its parameter `options`."""

    @wraps(command)
    def with_flags(**given: Any) -> None:
        options = Options(**{field.name: given.pop(field.name) for field in fields(Options)})
        command(options=options, **given)

    for field in reversed(fields(Options)):
        _flag(field.name, **_parsing(field.type, field.default) | _FLAGS[field.name])(with_flags)
    return with_flags


def _parsing(annotation: Any, default: Any) -> dict[str, Any]:
    if annotation is bool:
        return {"is_flag": True}
    if default is None:
        return {"type": get_args(annotation)[0]}
    return {"type": click.Choice(get_args(annotation)), "default": default}

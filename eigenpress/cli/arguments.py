"""The arguments and flags that several commands share."""

import inspect
import re
from collections.abc import Callable
from dataclasses import fields
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import typer

from eigenpress.options import DEFAULT_PSNR, Options

_BYTE_COUNT = re.compile(r"(\d+(?:\.\d+)?) ?(?:([kmg])(i?))?b?", re.IGNORECASE)


def _folder(path: Path) -> Path:
    if not path.is_dir() and re.search(r"\.(eigp|png|jpe?g|tiff?|webp)$", path.name, re.IGNORECASE):
        raise typer.BadParameter(f"give a folder, such as '.'; {path} looks like a file")
    return path


def _byte_count(text: str) -> int:
    if not (match := _BYTE_COUNT.fullmatch(text)):
        raise typer.BadParameter(f"give a size such as 50000, 50k or 1.5MB, not {text!r}")
    number, prefix, binary = match.groups("")
    power = " kmg".index(prefix.lower() or " ")
    return int(Decimal(number) * (1024 if binary else 1000) ** power)


Paths = Annotated[
    list[Path], typer.Argument(metavar="PATH", help="Files, folders and ZIPs.", readable=False)
]
Output = Annotated[
    Path,
    typer.Option(
        "--output",
        "-o",
        metavar="DIR",
        file_okay=False,
        callback=_folder,
        help="The folder to write to.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one report a line, as JSON.")]
Threads = Annotated[
    int | None,
    typer.Option(
        min=1, metavar="N", envvar="EIGENPRESS_THREADS", help="Cores to use. By default, all."
    ),
]

_FLAGS: dict[str, dict[str, Any]] = {
    "psnr": {
        "metavar": "DB",
        "help": f"Target: at least this close, in decibels. With no target, 8-bit images get "
        f"{DEFAULT_PSNR:g} and all others are lossless.",
    },
    "max_error": {"metavar": "LEVELS", "help": "Target: no sample is off by more. 0 is lossless."},
    "max_bytes": {
        "metavar": "SIZE",
        "parser": _byte_count,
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
    "device": {"help": "auto uses a GPU where one works.", "envvar": "EIGENPRESS_DEVICE"},
    "keep_metadata": {"help": "Keep GPS, serial numbers and the rest of EXIF and XMP."},
    "together": {"help": "Let like images, such as one camera's frames, share files."},
}


def takes_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer one flag for each field of `Options`, in place of the parameter `options`."""

    def with_flags(**given: Any) -> None:
        options = Options(**{field.name: given.pop(field.name) for field in fields(Options)})
        command(options=options, **given)

    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        keyword = parameter.replace(kind=parameter.KEYWORD_ONLY)
        parameters += _flags() if name == "options" else [keyword]
    with_flags.__doc__ = command.__doc__
    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_flags


def _flags() -> list[inspect.Parameter]:
    return [
        inspect.Parameter(
            field.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=field.default,
            annotation=Annotated[
                field.type, typer.Option(f"--{field.name.replace('_', '-')}", **_FLAGS[field.name])
            ],
        )
        for field in fields(Options)
    ]

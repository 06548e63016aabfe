"""The `eigenpress` command. Each command imports its work only when it runs."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from eigenpress.cli import compress, decompress, doctor, info, serve, submit, worker
from eigenpress.errors import EigenpressError, OptionError

_EXAMPLES = """
eigenpress compress photos -o small --psnr 38
eigenpress decompress small -o restored
eigenpress serve
"""
# At Python's default of 700, start-up spends its collections on modules that all stay.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def _epilog(examples: str) -> str:
    # A line that holds only \b keeps the paragraph after it from being wrapped.
    lines = (f"  {line.strip()}" for line in examples.splitlines() if line.strip())
    return "\n".join(["\b", "Examples:", *lines])


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"eigenpress {version('eigenpress')}")
        raise typer.Exit


app = typer.Typer(
    epilog=_epilog(_EXAMPLES),
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Compress images by truncated SVD, to the error or size that you name."""


for _module in (compress, decompress, info, serve, worker, submit, doctor):
    _name = _module.__name__.rpartition(".")[2]
    app.command(_name, epilog=_epilog(_module.EXAMPLES))(getattr(_module, _name))


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Collecting numba's objects on the way out takes 0.1 s.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A name must print under any encoding.
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="eigenpress")
    except EigenpressError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, OptionError) else 1)

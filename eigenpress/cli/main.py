"""The `eigenpress` command. Each command imports its work only when it runs."""

import atexit
import gc
import io
import sys
from typing import Any

import click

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


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # Click would exit with 1, as if an image had failed.
            sys.exit(130)


@click.group(
    cls=_Commands,
    epilog=_epilog(_EXAMPLES),
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        "show_default": True,
    },
)
@click.version_option(package_name="eigenpress", message="%(prog)s %(version)s")
def app() -> None:
    """Compress images by truncated SVD, to the error or size that you name."""


for _module in (compress, decompress, info, serve, worker, submit, doctor):
    _name = _module.__name__.rpartition(".")[2]
    app.command(_name, epilog=_epilog(_module.EXAMPLES))(getattr(_module, _name))


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Collecting on the way out would only take time.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A name must print under any encoding.
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="eigenpress")
    except EigenpressError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, OptionError) else 1)

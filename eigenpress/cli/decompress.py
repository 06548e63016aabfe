"""`eigenpress decompress`."""

import sys
from pathlib import Path

import click

from eigenpress.cli.arguments import output_flag, paths_argument, threads_flag
from eigenpress.errors import OptionError

EXAMPLES = """
eigenpress decompress small -o restored
eigenpress decompress small/a.jpg.eigp -o . --format jpeg --quality 90
"""


@paths_argument(required=True)
@output_flag
@click.option(
    "--format",
    type=click.Choice(["png", "tiff", "tif", "jpeg", "jpg", "webp"], case_sensitive=False),
    metavar="png|tiff|jpeg|webp",
    help="By default PNG, or TIFF where PNG cannot hold the image.",
)
@click.option(
    "--quality", type=click.IntRange(1, 100), metavar="Q", help="For JPEG (95) and WebP (lossless)."
)
@click.option("--force", is_flag=True, help="Replace files that exist and differ.")
@threads_flag
def decompress(
    paths: tuple[Path, ...],
    output: Path,
    format: str | None,
    quality: int | None,
    force: bool,
    threads: int | None,
) -> None:
    """Turn .eigp files back into ordinary images.

    PATHS are files, folders and ZIPs. small/a/b.jpg.eigp becomes DIR/a/b.jpg.png.
    """
    if quality is not None and format not in ("jpeg", "jpg", "webp"):
        raise OptionError("--quality needs --format jpeg or --format webp")

    from eigenpress.cli.display import Display
    from eigenpress.cli.restoring import Restorer, compressed_files
    from eigenpress.cli.summary import counted

    written = failed = 0
    with Display() as display:
        total = sum(1 for _ in compressed_files(paths)) if display.is_terminal else 0
        restorer = Restorer(output, format, quality, force)
        for outcome in restorer.restore(compressed_files(paths), threads):
            if outcome.error:
                failed += 1
                display.note(f"{outcome.name}: failed: {outcome.error}")
            else:
                written += 1
                display.line(outcome.name)
            if total > 1:
                display.stage("Decompressing", outcome.position, total)
    if written or failed:
        print(
            f"Wrote {counted(written, 'image')} to {output}"
            + (f"; {failed:,} failed." if failed else ".")
        )
    else:
        print("No .eigp files were found.")
    sys.exit(int(failed > 0))

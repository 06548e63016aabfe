"""`eigenpress info`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

EXAMPLES = """
eigenpress info small/a.jpg.eigp
eigenpress info small/a.jpg.eigp --json
"""


@click.argument("file", type=click.Path(path_type=Path, exists=True, dir_okay=False))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def info(file: Path, as_json: bool) -> None:
    """Show what a .eigp file holds, without decoding it."""
    from eigenpress.cli.display import printable
    from eigenpress.library import describe

    contents = describe(file)
    if as_json:
        print(json.dumps(contents, allow_nan=False))
        return
    for label, text in _rows(contents):
        if text:
            print(printable(f"{label:<10}{text}"))


def _rows(contents: dict[str, Any]) -> Iterator[tuple[str, str]]:
    from eigenpress.cli.summary import counted

    rate = f"{contents['bits_per_pixel']:.3f} bits a pixel, ratio {contents['ratio']:.1f}"
    yield "File", f"format {contents['version']}, {contents['compressed_bytes']:,} bytes, {rate}"
    for page in contents["pages"]:
        frames = counted(page["frames"], "frame") + (", animated" if page["animated"] else "")
        yield "Image", f"{page['width']}×{page['height']}, {page['mode']}, {frames}"
        channels = counted(page["channels"], "channel")
        yield "Samples", f"{channels} of {page['dtype']}, {page['bit_depth']}-bit"
        yield "Method", page["method"]
        yield "No data", page["nodata"]
        yield "Metadata", ", ".join(["colour profile"] * page["has_profile"] + page["metadata"])
    for number, name in enumerate(contents["names"] or ()):
        yield "Member", f"{number}: {name}"

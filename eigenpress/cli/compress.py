"""`eigenpress compress`."""

import os
import sys
from pathlib import Path

import click

from eigenpress.cli.arguments import (
    json_flag,
    option_flags,
    output_flag,
    paths_argument,
    threads_flag,
)
from eigenpress.errors import OptionError
from eigenpress.options import Options

EXAMPLES = """
eigenpress compress photos -o small
eigenpress compress scans.zip -o small --max-error 0
eigenpress compress a.jpg b.png -o small --max-bytes 50k --json
eigenpress compress timelapse -o small --together --report report.html
"""


@paths_argument(required=True)
@output_flag
@option_flags
@json_flag
@click.option(
    "--report",
    type=click.Path(path_type=Path, dir_okay=False),
    metavar="FILE.html",
    help="Also write a page of the results.",
)
@click.option("--force", is_flag=True, help="Redo what is already done.")
@threads_flag
def compress(
    paths: tuple[Path, ...],
    output: Path,
    options: Options,
    as_json: bool,
    report: Path | None,
    force: bool,
    threads: int | None,
) -> None:
    """Compress images into .eigp files, with no server.

    PATHS are files, folders and ZIPs. photos/a/b.jpg becomes DIR/a/b.jpg.eigp. Give one target at
    most.
    """
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise OptionError(f"--report writes a page, so its name must end in .html, not {report}")

    if "numpy" not in sys.modules:
        # A run keeps BLAS to one thread. The others would only spin while the rest is imported.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from eigenpress.cli.folder_run import FolderRun
    from eigenpress.cli.progress import Tally
    from eigenpress.whole import write_whole

    with Tally(options, as_json=as_json) as tally:
        # A page needs every image's measurements, and finished files do not hold them.
        run = FolderRun(paths, output, options, redo=force or report is not None)
        if tally.is_terminal:
            tally.expect(sum(1 for _ in run.sources()))
        if report:
            from eigenpress.viewer.html_report import HtmlReport

            page = HtmlReport(options)
        for source, result in run.results(threads):
            tally.add(result.report)
            if report:
                page.add(result.report, result.reconstruction, source.read)
        if report:
            write_whole(report, page.render())
            tally.note(f"The report is in {report}")
    sys.exit(tally.exit_status)

"""`eigenpress submit`."""

import sys
from pathlib import Path

import click

from eigenpress.cli.arguments import json_flag, option_flags, output_flag, paths_argument
from eigenpress.errors import EigenpressError, OptionError
from eigenpress.options import Options

EXAMPLES = """
eigenpress submit photos -o small --psnr 40
eigenpress submit scans.zip -o small --url https://press.example.org --no-reconstructions
eigenpress submit --job ID -o small
"""


@paths_argument(required=False)
@output_flag
@option_flags
@click.option(
    "--url", metavar="URL", help="The service. By default EIGENPRESS_URL, or http://127.0.0.1:8000."
)
@click.option(
    "--api-key", metavar="KEY", help="By default EIGENPRESS_API_KEY, which other users cannot see."
)
@click.option(
    "--job", "job_id", metavar="ID", help="Reattach to this job. With PATHS, finish its upload."
)
@click.option(
    "--reconstructions/--no-reconstructions",
    default=True,
    help="Also fetch each image as it decodes.",
)
@json_flag
def submit(
    paths: tuple[Path, ...],
    output: Path,
    options: Options,
    url: str | None,
    api_key: str | None,
    job_id: str | None,
    reconstructions: bool,
    as_json: bool,
) -> None:
    """Send images to a service, wait, and download the results.

    PATHS are files, folders and ZIPs. photos/a/b.jpg becomes DIR/a/b.jpg.eigp and DIR/a/b.jpg.png.
    Give one target at most.
    """
    if not (paths or job_id):
        raise OptionError("give files or folders to send, or --job ID to reattach to a job")

    from eigenpress.cli.progress import Tally
    from eigenpress.client import Client
    from eigenpress.images.sources import walk

    if paths:
        walk(paths)  # A wrong path is refused before there is a job.
    if job_id:
        with Client(url, api_key) as client:
            options = _kept_options(options, client.job(job_id).options)

    with Tally(options, as_json=as_json) as tally, Client(url, api_key, progress=tally) as client:
        if job_id:
            job = client.job(job_id)
        else:
            job = client.open_job(reconstructions=reconstructions, **options.to_dict())
            tally.note(f"Job {job.id}, also on the page: {job.page}")
        try:
            if paths and job.state == "open":
                job.fill(paths, exclude=output)
            elif paths:
                tally.note("The job takes no more files, so nothing is sent.")
            job.download(output, reconstructions)
        except (EigenpressError, KeyboardInterrupt):
            tally.note(
                f"The job stays on the service. To go on, run this again with --job {job.id}"
            )
            raise
        for report in job.reports():
            tally.add(report)
    sys.exit(tally.exit_status)


def _kept_options(given: Options, of_job: Options) -> Options:
    defaults, kept = Options().to_dict(), of_job.to_dict()
    for name, value in given.to_dict().items():
        if value not in (defaults.get(name), kept.get(name)):
            raise OptionError(f"a job keeps its options, and this one's {name} is not {value}")
    return of_job

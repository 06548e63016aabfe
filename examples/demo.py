"""Send real photos through a service of our own, and print what came back.

python examples/demo.py [FOLDER]    (by default demo-output)
"""

import re
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from rich import box
from rich.console import Console
from rich.filesize import decimal
from rich.table import Table

import eigenpress

PSNR = 38
MOST_SECONDS = 600  # The first run compiles the loops, which is slow on a busy machine.
PROGRAM = Path(sysconfig.get_path("scripts")) / "eigenpress"
# Public-domain photos that are installed with scikit-image, so nothing is downloaded.
PHOTOS = (
    "astronaut.png",
    "camera.png",
    "chelsea.png",
    "coffee.png",
    "ihc.png",
    "retina.jpg",
    "rocket.jpg",
)


@contextmanager
def service(data: Path) -> Iterator[str]:
    """Run `eigenpress serve` on a free port, and give its address."""
    command = [str(PROGRAM), "serve", "--port", "0", "--data", str(data)]
    log_path = data.parent / "service.log"
    with (
        log_path.open("w") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            assert process.stdout
            if not (address := re.search(r"http://\S+", process.stdout.readline())):
                raise eigenpress.EigenpressError("the service did not start")
            yield address[0]
        except eigenpress.EigenpressError as error:
            sys.exit(
                f"{log_path.read_text()[-2000:]}\nError: {error}\nAbove is the end of {log_path}"
            )
        finally:
            process.terminate()


def table_of(reports: Iterable[eigenpress.Report]) -> Table:
    table = Table("photo", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("source", ".eigp", "PSNR", "SSIM", "method", "device"):
        table.add_column(heading, justify="right")
    for report in reports:
        if report.error:
            table.add_row(report.name, report.error.message)
            continue
        table.add_row(
            report.name,
            decimal(report.source_bytes or 0),
            decimal(report.compressed_bytes or 0),
            f"{report.psnr:.2f}" if report.psnr else "exact",
            f"{report.ssim:.3f}",
            report.method,
            report.device,
        )
    return table


def main(folder: Path) -> int:
    photos = [str(files("skimage.data") / name) for name in PHOTOS]
    data, results = folder / "service", folder / "results"
    folder.mkdir(parents=True, exist_ok=True)
    with service(data) as url, eigenpress.Client(url, patience=3) as client:
        print(f"Sending {len(photos)} photos to the service at {url}, for {PSNR} dB.", flush=True)
        job = client.submit(photos, psnr=PSNR).wait(timeout=MOST_SECONDS)
        job.download(results)
        Console(markup=False).print(table_of(job.reports()))
    print(f"The .eigp files, their reconstructions and the reports are in {results}")
    print(f"To compare before and after in a browser: {PROGRAM} serve --data {data}")
    return 1 if job.failed else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1] if sys.argv[1:] else "demo-output")))

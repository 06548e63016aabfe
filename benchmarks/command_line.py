"""`eigenpress compress` as a whole process, beside Pillow scripts that write WebP.

The inputs are made from a folder of photos. Every process may use all cores, and its time is by
the wall clock, start-up included.
"""

import argparse
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import eigenpress
from benchmarks import common

PSNR = 38
OURS = ["-m", "eigenpress", "compress", "--psnr", str(PSNR), "--device", "cpu"]
PLAIN = [str(Path(__file__).with_name("webp_script.py"))]
SEARCH = [*PLAIN, "--psnr", str(PSNR)]
# A child's peak memory starts at its parent's, so a small parent stands between.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measured(*arguments: str | Path) -> Cost:
    # An installed package has its bytecode, so a checkout may keep its own too.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    output = subprocess.check_output([sys.executable, "-c", _MEASURE, *arguments], env=environment)
    seconds, kilobytes = map(float, output.split())
    return Cost(seconds, kilobytes * 1024 / 1e6)


def cost_of(program: list[str], folder: Path, runs: int = 1) -> Cost:
    """The best of some runs. Our first result is decoded and checked against the target."""
    costs, output = [], folder.with_name("output")
    for _ in range(runs):
        shutil.rmtree(output, ignore_errors=True)
        costs.append(measured(*program, folder, "-o", output))
    if program is OURS:
        first = min(folder.iterdir())
        decoded = eigenpress.decompress(output / f"{first.name}.eigp")
        if common.psnr(np.asarray(Image.open(first)), decoded) < PSNR:
            raise AssertionError(f"{first.name} missed {PSNR} dB")
    return min(costs)


class Inputs:
    def __init__(self, photos: Path, scratch: Path) -> None:
        self._photos = list(common.images_in(photos).values())
        self._scratch = scratch

    def photos(self, count: int, suffix: str) -> tuple[Path, float]:
        """A folder of the photos, repeated as needed, and its megapixels."""
        return self._folder(f"photos-{count}{suffix}", iter(self._photos), count, suffix)

    def thumbnails(self, count: int) -> tuple[Path, float]:
        rng = np.random.default_rng(0)

        def crops() -> Iterator[common.Pixels]:
            for photo in itertools.cycle(self._photos):
                top, left = (rng.integers(side - 128) for side in photo.shape[:2])
                yield photo[top : top + 128, left : left + 128]

        return self._folder(f"thumbnails-{count}", crops(), count, ".jpg")

    def mosaics(self, count: int, height: int, width: int) -> tuple[Path, float]:
        """JPEGs of that size, tiled with the photos at their own scale."""
        mosaic, photos = np.empty((height, width, 3), np.uint8), itertools.cycle(self._photos)
        side = min(min(photo.shape[:2]) for photo in self._photos)
        for top, left in itertools.product(range(0, height, side), range(0, width, side)):
            area = mosaic[top : top + side, left : left + side]
            area[...] = next(photos)[: area.shape[0], : area.shape[1]]
        return self._folder(f"mosaics-{count}-{width}", iter([mosaic]), count, ".jpg")

    def _folder(
        self, name: str, images: Iterator[common.Pixels], count: int, suffix: str
    ) -> tuple[Path, float]:
        (folder := self._scratch / name).mkdir()
        made = []
        for number, pixels in enumerate(itertools.islice(images, count)):
            path = folder / f"{number:05}{suffix}"
            Image.fromarray(pixels).save(path, quality=92, compress_level=1)
            made.append((path, pixels[..., 0].size / 1e6))
        chosen = list(itertools.islice(itertools.cycle(made), count))
        for number, (path, _) in enumerate(chosen[len(made) :], len(made)):
            shutil.copy(path, folder / f"{number:05}{suffix}")
        return folder, sum(megapixels for _, megapixels in chosen)


def start(inputs: Inputs) -> None:
    folder, megapixels = inputs.photos(1, ".png")
    rows = [
        ["`--help`", min(measured("-m", "eigenpress", "--help") for _ in range(5))],
        [f"`compress`, one photo of {megapixels:.1f} MP", cost_of(OURS, folder, runs=5)],
    ]
    common.print_table(
        "A whole process, best of five, with compiled code cached.",
        ["", "seconds", "peak MB"],
        ([label, f"{cost.seconds:.2f}", f"{cost.megabytes:.0f}"] for label, cost in rows),
    )


def folders(inputs: Inputs) -> None:
    def row(label: str, folder: Path, megapixels: float, search: bool = False) -> list[str]:
        ours, plain = (cost_of(program, folder, runs=2).seconds for program in (OURS, PLAIN))
        searched = f"{cost_of(SEARCH, folder).seconds / ours:.1f}×" if search else "not run"
        return [label, f"{ours:.2f}", f"{megapixels / ours:.1f}", f"{plain / ours:.2f}×", searched]

    common.print_table(
        f"A folder at psnr={PSNR}, with how many times as long each script takes.",
        ["", "seconds", "MP/s", "one WebP pass", "WebP quality search"],
        [
            row("24 PNG photos", *inputs.photos(24, ".png"), search=True),
            row("96 PNG photos", *inputs.photos(96, ".png"), search=True),
            row("4 JPEGs of 12 MP", *inputs.mosaics(4, 3000, 4000)),
        ],
    )


def scaling(inputs: Inputs) -> None:
    work = {
        "500 thumbnails of 128×128": inputs.thumbnails(500),
        "5,000 thumbnails": inputs.thumbnails(5000),
        "20 JPEG photos": inputs.photos(20, ".jpg"),
        "200 JPEG photos": inputs.photos(200, ".jpg"),
        "one JPEG of 5 MP": inputs.mosaics(1, 2000, 2500),
        "one JPEG of 50 MP": inputs.mosaics(1, 6250, 8000),
        "7 JPEGs of 12 MP": inputs.mosaics(7, 3000, 4000),
    }
    rows = []
    for label, (folder, megapixels) in work.items():
        seconds, megabytes = cost_of(OURS, folder, runs=3)
        rows.append([label, f"{seconds:.2f}", f"{megapixels / seconds:.1f}", f"{megabytes:.0f}"])
    common.print_table(
        "Growth with the work, best of three.", ["", "seconds", "MP/s", "peak MB"], rows
    )


def main() -> None:
    tables = {table.__name__: table for table in (start, folders, scaling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=tables, nargs="+", default=list(tables))
    given = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(given.folder, Path(scratch))
        cost_of(OURS, inputs.photos(2, ".png")[0])  # compiles, if need be
        for name in given.only:
            tables[name](inputs)


if __name__ == "__main__":
    main()

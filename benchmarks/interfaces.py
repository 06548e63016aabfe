"""Each kind of input and target through the library, the command line and HTTP.

Times are by the wall clock on all cores, the better of two runs. Needs redis-server on PATH.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

import eigenpress
from benchmarks import common
from benchmarks.command_line import Inputs, measured
from benchmarks.service.rig import Rig


def through_library(folder: Path, options: dict[str, Any]) -> None:
    for result in eigenpress.compress_many(sorted(folder.iterdir()), **options):
        if result.report.error:
            raise AssertionError(result.report.error)


def through_command_line(folder: Path, output: Path, options: dict[str, Any]) -> None:
    shutil.rmtree(output, ignore_errors=True)
    flags = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in options.items()
    ]
    measured("-m", "eigenpress", "compress", folder, "-o", output, *flags)


def through_http(rig: Rig, folder: Path, options: dict[str, Any]) -> None:
    rig.finish(rig.client.submit(folder, **options).id)


def wall_seconds(work: Callable[[], None]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def deepened(photos: Path, folder: Path) -> Path:
    """Six of the photos as 14-bit TIFFs, with noise in the new low bits."""
    folder.mkdir()
    random = np.random.default_rng(0)
    for name, photo in list(common.images_in(photos).items())[:6]:
        deep = photo.astype(np.uint16) * 64 + random.integers(0, 64, photo.shape, np.uint16)
        tifffile.imwrite(folder / f"{name}.tif", deep)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("photos", "bands", "frames"):
        parser.add_argument(name, type=Path, help="a folder")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, Rig(Path(name, "service")) as rig:
        scratch = Path(name)
        inputs = Inputs(given.photos, scratch)
        photos, deep = inputs.photos(12, ".png")[0], deepened(given.photos, scratch / "deep")
        targets = {"psnr": 38, "ratio": 20, "max_error": 2, "rank": 50, "energy": 0.999}
        cases = [
            ("one thumbnail", inputs.thumbnails(1)[0], {"psnr": 38}),
            *(("12 photos", photos, {target: value}) for target, value in targets.items()),
            ("12 photos", photos, {"max_error": 0}),
            ("12 photos", photos, {"psnr": 38, "effort": "max"}),
            ("a 12 MP JPEG", inputs.mosaics(1, 3000, 4000)[0], {"psnr": 38}),
            ("6 deep TIFFs", deep, {"max_error": 0}),
            ("6 deep TIFFs", deep, {"psnr": 50}),
            ("the bands", given.bands, {"psnr": 51}),
            ("the frames", given.frames, {"psnr": 34, "together": True}),
        ]
        rig.add_worker(2)
        rows = []
        for label, folder, options in cases:
            ways = (
                partial(through_library, folder, options),
                partial(through_command_line, folder, scratch / "output", options),
                partial(through_http, rig, folder, options),
            )
            seconds = [f"{min(wall_seconds(way), wall_seconds(way)):.3f}" for way in ways]
            rows.append([label, " ".join(f"{k}={v}" for k, v in options.items()), *seconds])
    common.print_table("Seconds", ["input", "options", "library", "command line", "HTTP"], rows)


if __name__ == "__main__":
    main()

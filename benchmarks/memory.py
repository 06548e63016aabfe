"""Peak memory and time for a 100 MP image, made by mirroring a folder's first photo. Linux only."""

import argparse
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import eigenpress
from benchmarks.common import Pixels, images_in, print_table

HEIGHT, WIDTH = 8660, 11550


def resident_gigabytes(field: str) -> float:
    (kibibytes,) = re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024 / 1e9


def measured(work: Callable[[], Any]) -> tuple[Any, float, float]:
    """What `work` gives, the memory that it adds at its peak, and its seconds."""
    Path("/proc/self/clear_refs").write_text("5")
    before, started = resident_gigabytes("VmRSS"), time.perf_counter()
    outcome = work()
    return outcome, resident_gigabytes("VmHWM") - before, time.perf_counter() - started


def row(name: str, photo: Pixels, **target: Any) -> list[str]:
    eigenpress.decompress(eigenpress.compress(photo, device="cpu", **target).data)
    rim = ((0, HEIGHT - photo.shape[0]), (0, WIDTH - photo.shape[1]), (0, 0))
    pixels = np.pad(photo, rim, "symmetric")
    data, to_write, writing = measured(
        lambda: eigenpress.compress(pixels, device="cpu", **target).data
    )
    _, to_read, reading = measured(partial(eigenpress.decompress, data))
    figures = to_write, writing, to_read - pixels.nbytes / 1e9, reading
    return [name, *(f"{figure:.1f}" for figure in figures)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    photo = next(iter(images_in(parser.parse_args().folder).values()))
    random = np.random.default_rng(0)
    grainy = np.clip(photo + random.normal(0, 6, photo.shape), 0, 255).astype(np.uint8)
    deep = photo.astype(np.uint16) * 50 + random.integers(0, 50, photo.shape, np.uint16)
    print_table(
        "Gigabytes beyond the image's own pixels, and seconds on all cores.",
        ["", "compress, GB", "seconds", "decompress, GB", "seconds"],
        [
            row("photo, psnr=38", photo, psnr=38),
            row("with heavy grain, psnr=38", grainy, psnr=38),
            row("photo, max_error=3", photo, max_error=3),
            row("16 bits, lossless", deep, max_error=0),
        ],
    )


if __name__ == "__main__":
    main()

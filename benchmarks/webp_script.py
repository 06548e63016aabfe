"""What one would write with Pillow: a folder to WebP, in one pass or searching for a PSNR."""

import argparse
import io
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from PIL import Image

PLAIN_QUALITY = 80


def webp(image: Image.Image, quality: int) -> bytes:
    image.save(file := io.BytesIO(), "WEBP", quality=quality, method=4)
    return file.getvalue()


def searched(image: Image.Image, psnr: float) -> bytes:
    """The lowest quality that reaches `psnr`, by bisection; 100 if none does."""
    import numpy as np

    original = np.asarray(image, np.float32)
    low, high, best = 0, 100, None
    while low < high:
        data = webp(image, quality := (low + high) // 2)
        error = (np.asarray(Image.open(io.BytesIO(data)), np.float32) - original).ravel()
        if np.einsum("i,i", error, error) / error.size <= 255**2 / 10 ** (psnr / 10):
            high, best = quality, data
        else:
            low = quality + 1
    return best or webp(image, 100)


def convert(path: Path, output: Path, psnr: float | None) -> None:
    with Image.open(path) as image:
        data = searched(image, psnr) if psnr else webp(image, PLAIN_QUALITY)
    (output / f"{path.name}.webp").write_bytes(data)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--psnr", type=float)
    given = parser.parse_args()

    given.output.mkdir()
    paths, cores = sorted(given.folder.iterdir()), len(os.sched_getaffinity(0))
    with ProcessPoolExecutor(cores) as pool:
        work = partial(convert, output=given.output, psnr=given.psnr)
        list(pool.map(work, paths, chunksize=max(len(paths) // (16 * cores), 1)))


if __name__ == "__main__":
    main()

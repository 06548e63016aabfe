"""The default on a folder of screenshots and drawings, beside lossless WebP."""

import argparse
import time
from pathlib import Path

import eigenpress
import eigenpress.library
from benchmarks import common
from benchmarks.photo_codecs import saved


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--psnr", type=float, nargs="+", default=[38, 46])
    given = parser.parse_args()

    common.keep_to_one_core()
    eigenpress.library.warm_up("cpu")
    rows = []
    for name, pixels in common.images_in(given.folder, mode=None).items():
        started = time.process_time()
        theirs = len(saved(pixels, "WEBP", lossless=True))
        their_seconds = time.process_time() - started
        rows.append([name, f"{theirs:,}"])
        for psnr in given.psnr:
            started = time.process_time()
            result = eigenpress.compress(pixels, psnr=psnr, device="cpu", threads=1)
            slower = (time.process_time() - started) / their_seconds
            decoded = eigenpress.decompress(result.data)
            shown = pixels[..., -1] > 0 if pixels.shape[-1] == 4 else slice(None)
            if common.psnr(pixels[shown][..., :3], decoded[shown][..., :3]) < psnr:
                raise AssertionError(f"{name} missed {psnr} dB")
            change = common.percent(len(result.data) / theirs - 1)
            rows[-1].append(f"{change}, {result.report.method}, {slower:.1f}× the time")
    common.print_table(
        "Size against Pillow's lossless WebP, with the method that `auto` chose.",
        ["", "WebP's bytes", *(f"psnr={psnr:g}" for psnr in given.psnr)],
        rows,
    )


if __name__ == "__main__":
    main()

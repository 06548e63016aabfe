"""Frames from a fixed camera coded `together`, beside AVIF frame by frame and as a sequence."""

import argparse
import io
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

import eigenpress
from benchmarks import common
from benchmarks.common import Pixels, percent, print_table
from benchmarks.photo_codecs import AVIF

SPAN = (30, 38)
PSNRS = (29.9, 32, 34, 36, 38)
AVIF_QUALITIES = (30, 45, 60, 75, 90)


def relit(frames: Pixels) -> Pixels:
    """The frames as the light dims, changes colour and moves across the scene."""
    count, height, width, _ = frames.shape
    phase = np.linspace(0, 2 * np.pi, count).reshape(-1, 1, 1, 1)
    across, down = np.linspace(-1, 1, width)[:, None], np.linspace(-1, 1, height)[:, None, None]
    colour = 1 + 0.08 * np.sin(phase) * np.array([1, 0, -1])
    shade = 1 + 0.15 * (np.cos(2 * phase) * across + np.sin(3 * phase) * down)
    light = (0.75 + 0.2 * np.cos(phase)) * colour * shade
    return np.clip(np.rint(frames * light), 0, 255).astype(np.uint8)


def ours(frames: Sequence[Pixels], psnr: float, together: bool) -> tuple[int, Callable[[], list]]:
    options = {"psnr": psnr, "together": together, "device": "cpu", "threads": 1}
    results = list(eigenpress.compress_many(frames, **options))
    files = {each.report.group or each.report.name: each.data for each in results}

    def decode() -> list[Pixels]:
        decoded = [eigenpress.decompress(each.data, each.report.member) for each in results]
        if min(map(common.psnr, frames, decoded)) < psnr:
            raise AssertionError(f"an image missed {psnr} dB")
        return decoded

    return sum(map(len, files.values())), decode


def avif_frames(frames: Pixels, quality: float) -> tuple[int, Callable[[], list]]:
    files = [AVIF.encode(frame, quality) for frame in frames]
    return sum(map(len, files)), lambda: [AVIF.decode(data) for data in files]


def avif_sequence(frames: Pixels, quality: float) -> tuple[int, Callable[[], list]]:
    file, (first, *rest) = io.BytesIO(), map(Image.fromarray, frames)
    first.save(file, "AVIF", save_all=True, append_images=rest, quality=quality, max_threads=1)
    return file.tell(), lambda: [np.array(f) for f in ImageSequence.Iterator(Image.open(file))]


def compare(title: str, frames: Pixels) -> None:
    ways = {
        "Eigenpress together": (lambda f, psnr: ours(f, psnr, together=True), PSNRS),
        "Eigenpress apart": (lambda f, psnr: ours(f, psnr, together=False), PSNRS),
        "AVIF frame by frame": (avif_frames, AVIF_QUALITIES),
        "AVIF sequence": (avif_sequence, AVIF_QUALITIES),
    }
    curves, rows = [], []
    for name, (encode, settings) in ways.items():
        curve, seconds = [], []
        for setting in settings:
            started = time.process_time()
            size, decode = encode(frames, setting)
            seconds.append(time.process_time() - started)
            curve.append((common.psnr(frames, np.stack(decode())), size))
        curves.append(curve)
        change, at_34 = common.bd_rate(curves[0], curve, SPAN), np.exp(common.log_sizes(curve, 34))
        versus = f"{percent(change)} ({1 / (1 + change):.2f}× smaller)" if rows else ""
        rows.append([name, f"{at_34:,.0f}", versus, f"{np.median(seconds):.2f}"])
    print_table(
        f"{title}: BD-rate over {SPAN[0]} to {SPAN[1]} dB, with all frames' errors pooled.",
        ["", "bytes at 34 dB", "together against it", "seconds to encode"],
        rows,
    )


def unrelated(photos: list[Pixels]) -> None:
    rows = []
    for psnr in (32, 38):
        apart, together = (ours(photos, psnr, together)[0] for together in (False, True))
        rows.append([psnr, f"{apart:,}", f"{together:,}", percent(together / apart - 1)])
    print_table(f"{len(photos)} unrelated photos", ["psnr", "apart", "together", "change"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="frames of one shape")
    parser.add_argument("--unrelated", type=Path, help="a folder of photos that share nothing")
    parser.add_argument("--light", nargs="*", choices=["steady", "changing"])
    given = parser.parse_args()

    common.keep_to_one_core()
    frames = np.stack(list(common.images_in(given.folder).values()))
    for light in ("steady", "changing") if given.light is None else given.light:
        lit = frames if light == "steady" else relit(frames)
        compare(f"{len(frames)} frames in {light} light", lit)
    if given.unrelated:
        unrelated(list(common.images_in(given.unrelated).values()))


if __name__ == "__main__":
    main()

"""A many-band image beside SZ3, SPERR, ZFP and LERC, at equal PSNR and at equal largest error."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np

import eigenpress
from benchmarks import common
from benchmarks.common import Pixels, percent, print_table
from eigenpress.images import load

SPAN = (45, 60)
PSNRS = (44.9, 48, 51, 54, 57, 60)
TIMED_PSNR = 51


@dataclass(frozen=True)
class Peer:
    """Takes float32 samples and a bound on each one's error."""

    name: str
    encode: Callable[[Pixels, float], bytes]
    decode: Callable[[bytes, Pixels], Pixels]


SPERR_BY_PSNR = partial(imagecodecs.sperr_encode, mode="psnr", numthreads=1)
SPERR = Peer(
    "SPERR",
    partial(imagecodecs.sperr_encode, mode="pwe", numthreads=1),
    lambda data, _: imagecodecs.sperr_decode(data, numthreads=1),
)
PEERS = (
    Peer(
        "SZ3",
        lambda cube, bound: imagecodecs.sz3_encode(cube, mode="abs", abs=bound),
        lambda data, like: imagecodecs.sz3_decode(data, like.shape, like.dtype),
    ),
    SPERR,
    Peer(
        "ZFP",
        partial(imagecodecs.zfp_encode, mode=imagecodecs.ZFP.MODE.FIXED_ACCURACY),
        lambda data, _: imagecodecs.zfp_decode(data),
    ),
    Peer(
        "LERC",
        partial(imagecodecs.lerc_encode, compression="zstd"),
        lambda data, _: imagecodecs.lerc_decode(data),
    ),
)


class Cube:
    """Peers get the order of axes that suits them best, and whole numbers are rounded back."""

    def __init__(self, pixels: Pixels) -> None:
        self.pixels = pixels
        self.peak = float(pixels.max()) - float(pixels.min())
        self.is_whole = pixels.dtype.kind != "f"
        floats = pixels.astype(np.float32)
        orders = (floats, np.ascontiguousarray(np.moveaxis(floats, -1, 0)))
        self.arranged = {
            peer: min(orders, key=lambda order: len(peer.encode(order, self.peak / 200)))
            for peer in PEERS
        }

    def ours(self, **target: float) -> bytes:
        return eigenpress.compress(self.pixels, device="cpu", threads=1, **target).data

    def decoded_by(self, peer: Peer, data: bytes) -> Pixels:
        decoded = peer.decode(data, self.arranged[peer]).reshape(self.arranged[peer].shape)
        return np.rint(decoded) if self.is_whole else decoded

    def curve(self, peer: Peer) -> list[tuple[float, int, Callable[[], bytes]]]:
        """(PSNR, bytes, how to encode it again), from under the span to above it."""
        source, points = self.arranged[peer], []
        if peer is SPERR:
            ways = [partial(SPERR_BY_PSNR, source, psnr) for psnr in range(36, 67, 3)]
        else:
            # ZFP keeps far within its bound, so it starts from a looser one.
            loosest = self.peak / (2 if peer.name == "ZFP" else 16)
            ways = [partial(peer.encode, source, loosest / 2**step) for step in range(12)]
        for encode in ways:
            data = encode()
            psnr = common.psnr(source, self.decoded_by(peer, data), self.peak)
            points.append((psnr, len(data), encode))
            if psnr > SPAN[1]:
                break
        return points


def by_psnr(cube: Cube) -> None:
    files = [cube.ours(psnr=psnr) for psnr in PSNRS]
    psnrs = [common.psnr(cube.pixels, eigenpress.decompress(data), cube.peak) for data in files]
    if any(np.less(psnrs, PSNRS)):
        raise AssertionError(f"{PSNRS} dB were promised, and {psnrs} given")
    ours = list(zip(psnrs, map(len, files), strict=True))
    seconds = common.best_seconds(partial(cube.ours, psnr=TIMED_PSNR), 1)

    def row(name: str, curve: common.Curve, change: str, taken: float) -> list[str]:
        sizes = np.exp(common.log_sizes(curve, [45, 50, 55, 60]))
        return [name, *(f"{size:,.0f}" for size in sizes), change, f"{taken:.3f}"]

    rows = [row("Eigenpress", ours, "", seconds)]
    for peer in PEERS:
        points = cube.curve(peer)
        encode = min(points, key=lambda point: abs(point[0] - TIMED_PSNR))[2]
        curve = [point[:2] for point in points]
        change = percent(common.bd_rate(ours, curve, SPAN))
        rows.append(row(peer.name, curve, change, common.best_seconds(encode, 1)))
    print_table(
        "Bytes at equal PSNR, Eigenpress's BD-rate against each, and encoding on one core.",
        ["", "45 dB", "50 dB", "55 dB", "60 dB", "BD-rate", f"seconds near {TIMED_PSNR} dB"],
        rows,
    )


def by_largest_error(cube: Cube, bounds: list[float]) -> None:
    rows = []
    for bound in bounds:
        data = cube.ours(max_error=bound)
        errors = [np.abs(eigenpress.decompress(data) - cube.pixels.astype(float)).max()]
        rows.append([f"{bound:g}", f"{len(data):,}"])
        for peer in PEERS:
            # Rounding to whole numbers takes back nearly half a level.
            theirs = peer.encode(cube.arranged[peer], bound + 0.49 * cube.is_whole)
            errors.append(np.abs(cube.decoded_by(peer, theirs) - cube.arranged[peer]).max())
            rows[-1].append(f"{len(theirs):,} ({percent(len(data) / len(theirs) - 1)})")
        if max(errors) > bound:
            raise AssertionError(f"errors of {errors} are past the bound of {bound}")
    print_table(
        "Bytes at equal largest error. In brackets: Eigenpress against each.",
        ["max_error", "Eigenpress", *(peer.name for peer in PEERS)],
        rows,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path, help="a many-band TIFF or .npy, or its folder")
    parser.add_argument("--max-errors", type=float, nargs="+", default=[0, 2, 8, 32, 128])
    given = parser.parse_args()

    common.keep_to_one_core()
    for path in sorted(given.image.iterdir()) if given.image.is_dir() else [given.image]:
        cube = Cube(load(path).picture.pixels[0])
        print(f"{path.name}: {'×'.join(map(str, cube.pixels.shape))} of {cube.pixels.dtype}")
        by_psnr(cube)
        by_largest_error(cube, given.max_errors)


if __name__ == "__main__":
    main()

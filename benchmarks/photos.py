"""Sizes and speeds on a folder of photos, beside JPEG, WebP, AVIF and JPEG XL."""

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import common
from benchmarks.common import Curve, Pixels, percent, print_table
from benchmarks.photo_codecs import PEERS, Codec, ours
from benchmarks.sweep import SPANS, Sweeper

TIMED_PSNR = 38
ROUNDS = 4
METRIC_NAMES = {"psnr": "RGB PSNR (dB)", "ssimulacra2": "SSIMULACRA2"}

Curves = dict[str, list[Curve]]
"""By codec, one curve for each image."""


def measure(
    codecs: Sequence[Codec], images: dict[str, Pixels], sweeper: Sweeper, metric: str
) -> Curves:
    def curve(codec: Codec, name: str) -> Curve:
        points = sweeper.sweep(codec, name, images[name], metric).values()
        return [(point[metric], point["bytes"]) for point in points]

    return {codec.name: [curve(codec, name) for name in images] for codec in codecs}


def print_sizes(curves: Curves, own: Sequence[Codec], metric: str) -> None:
    low, high = span = SPANS[metric]

    def cell(codec: Codec, peer: Codec) -> str:
        pairs = zip(curves[codec.name], curves[peer.name], strict=True)
        rates = [common.bd_rate(*pair, span) for pair in pairs]
        return f"{percent(np.nanmean(rates))} (worst {percent(np.nanmax(rates))})"

    peers = [peer for peer in PEERS if peer.name in curves]
    print_table(
        f"Size at equal {METRIC_NAMES[metric]}, {low:g} to {high:g}: the mean of the images' "
        "BD-rates. Negative is smaller.",
        ["", *(f"against {peer.name}" for peer in peers)],
        [[codec.name, *(cell(codec, peer) for peer in peers)] for codec in own],
    )


def print_speeds(codecs: Sequence[Codec], images: dict[str, Pixels], sweeper: Sweeper) -> None:
    megapixels = sum(pixels.shape[0] * pixels.shape[1] for pixels in images.values()) / 1e6
    seconds = sum(_seconds(codecs, name, pixels, sweeper) for name, pixels in images.items())
    print_table(
        f"Megapixels a second on one core, near {TIMED_PSNR} dB. Eigenpress meets the target; a "
        f"peer makes one pass. In brackets: how many times as fast {codecs[0].name} is.",
        ["", "encode", "decode"],
        [
            [
                codec.name,
                *(
                    f"{megapixels / t:.1f} ({t / own:.2f}×)"
                    for t, own in zip(times, seconds[0], strict=True)
                ),
            ]
            for codec, times in zip(codecs, seconds, strict=True)
        ],
    )


def _seconds(codecs: Sequence[Codec], name: str, pixels: Pixels, sweeper: Sweeper) -> Pixels:
    """Each codec's best times to encode and decode. They take turns, to share any slow spell."""
    settings = []
    for codec in codecs:
        if codec in PEERS:
            points = sweeper.sweep(codec, name, pixels, "psnr")
            settings.append(min(points, key=lambda each: abs(points[each]["psnr"] - TIMED_PSNR)))
        else:
            settings.append(TIMED_PSNR)
    seconds = np.empty((ROUNDS, len(codecs), 2))
    for times in seconds:
        for row, (codec, setting) in enumerate(zip(codecs, settings, strict=True)):
            files: list[bytes] = []
            times[row, 0] = common.best_seconds(partial(_keep, files, codec, pixels, setting), 0.05)
            times[row, 1] = common.best_seconds(partial(codec.decode, files[0]), 0.02)
    return seconds.min(0)


def _keep(files: list[bytes], codec: Codec, pixels: Pixels, setting: float) -> None:
    files.append(codec.encode(pixels, setting))


def draw(curves: Curves, images: dict[str, Pixels], metric: str, title: str, path: Path) -> None:
    """Each line is the geometric mean of the images' rates, where every image reaches."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    qualities = np.linspace(*SPANS[metric], 57)
    log_pixels = np.mean([np.log(each.shape[0] * each.shape[1]) for each in images.values()])
    for name, of_images in curves.items():
        sizes = np.mean([common.log_sizes(curve, qualities) for curve in of_images], axis=0)
        style = {"linewidth": 2.4} if name.startswith("Eigenpress") else {"linestyle": "--"}
        axes.plot(8 * np.exp(sizes - log_pixels), qualities, label=name, **style)
    axes.set(xlabel="bits per pixel", ylabel=METRIC_NAMES[metric], title=title, xlim=0)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    names = [peer.name for peer in PEERS]
    add("folder", type=Path)
    add("--cache", type=Path, help="a JSON file that keeps the peers' sizes between runs")
    add("--plot", type=Path, help="draw the rate-distortion plot here (.png or .svg)")
    add("--metric", choices=SPANS, default="psnr", help="ssimulacra2 is slow")
    add("--efforts", nargs="+", choices=["normal", "max"], default=["normal", "max"])
    add("--peers", nargs="+", choices=names, default=names)
    add("--only", choices=["sizes", "speeds"])
    add("--every", type=int, default=1, metavar="N", help="take every Nth image")
    given = parser.parse_args()

    common.keep_to_one_core()
    images = dict(list(common.images_in(given.folder).items())[:: given.every])
    own = [ours(effort) for effort in given.efforts]
    codecs = [*own, *(peer for peer in PEERS if peer.name in given.peers)]
    sweeper = Sweeper(given.cache)
    title = f"{len(images)} images of {given.folder.name}"
    print(title)
    if given.only != "speeds":
        curves = measure(codecs, images, sweeper, given.metric)
        print_sizes(curves, own, given.metric)
        if given.plot:
            draw(curves, images, given.metric, title, given.plot)
    if given.only != "sizes":
        for codec in own:  # The first call loads the compiled loops.
            codec.decode(codec.encode(next(iter(images.values())), TIMED_PSNR))
        print_speeds(codecs, images, sweeper)


if __name__ == "__main__":
    main()

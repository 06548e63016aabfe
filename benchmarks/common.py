"""What the codec benchmarks share: images, clocks, error figures and tables."""

import math
import os
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[Any]
Curve = Sequence[tuple[float, float]]
"""(quality, bytes) pairs."""


def images_in(folder: Path, mode: str | None = "RGB") -> dict[str, Pixels]:
    """The folder's images by name. With no mode, each is RGB, or RGBA if it has transparency."""
    images = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in Image.registered_extensions():
            with Image.open(path) as image:
                own = "RGBA" if image.has_transparency_data else "RGB"
                images[path.name] = np.array(image.convert(mode or own))
    if not images:
        raise SystemExit(f"{folder} holds no images")
    return images


def keep_to_one_core() -> None:
    """Call this first: libraries size their thread pools by the cores that they may use."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def best_seconds(work: Callable[[], Any], patience: float = 0.15) -> float:
    """The shortest processor time of as many runs as start within `patience` seconds."""
    times: list[float] = []
    while sum(times) < patience and len(times) < 20:
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def psnr(original: Pixels, decoded: Pixels, peak: float = 255) -> float:
    if decoded.shape != original.shape:
        raise AssertionError(f"decoding gave {decoded.shape}, not {original.shape}")
    mean_square = np.mean((original.astype(np.float64) - decoded) ** 2)
    return 10 * math.log10(peak**2 / mean_square) if mean_square else math.inf


def log_sizes(curve: Curve, qualities: Any) -> Pixels:
    """The logarithm of the size at each quality, by monotone cubic interpolation; NaN outside."""
    from scipy.interpolate import PchipInterpolator

    frontier: list[tuple[float, float]] = []
    for quality, size in sorted(curve, key=lambda point: (point[1], -point[0])):
        if math.isfinite(quality) and (not frontier or quality > frontier[-1][0]):
            frontier.append((quality, math.log(size)))
    if len(frontier) < 2:
        return np.full(np.shape(qualities), math.nan)
    return PchipInterpolator(*zip(*frontier, strict=True), extrapolate=False)(qualities)


def bd_rate(ours: Curve, theirs: Curve, span: tuple[float, float]) -> float:
    """How much larger we are (Bjøntegaard), over the part of `span` that both curves reach."""
    qualities = np.linspace(*span, 141)
    gaps = log_sizes(ours, qualities) - log_sizes(theirs, qualities)
    return math.expm1(np.nanmean(gaps)) if np.isfinite(gaps).any() else math.nan


def percent(change: float) -> str:
    return "n/a" if math.isnan(change) else f"{change:+.1%}".replace("-", "−")


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """In Markdown, ready for the docs."""
    print(f"\n{title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)

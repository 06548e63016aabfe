"""An image's report, from what was measured on its decoded pages."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec import goals
from eigenpress.codec.alpha import without_alpha
from eigenpress.codec.survey import find_counted
from eigenpress.codec.work import Input, Outcome
from eigenpress.kernels.device import namespace_of, to_host
from eigenpress.kernels.metrics import error_sums, ssim
from eigenpress.picture import Picture
from eigenpress.report import Report


@dataclass(frozen=True)
class Part:
    """One page of an image, and the frames of an outcome that stand for it."""

    source: Picture
    outcome: Outcome
    frames: slice = field(default_factory=lambda: slice(None))

    def detached(self) -> "Part":
        """The same with a copy of the source's pixels."""
        source, outcome = replace(self.source, pixels=self.source.pixels.copy()), self.outcome
        if outcome.decoded is self.source.pixels:
            outcome = replace(outcome, decoded=source.pixels)
        return Part(source, outcome, self.frames)

    def reconstruction(self) -> Picture:
        page, pixels = self.outcome.page, self.outcome.decoded[self.frames]
        return replace(
            self.source, pixels=pixels, mode=page.mode, bit_depth=page.bit_depth, more_pages=()
        )


def report_on(image: Input, parts: Sequence[Part], compressed_bytes: int, **more: Any) -> Report:
    pixels, first = image.picture.pixels, parts[0].outcome
    source_bytes = image.source_bytes
    pixel_count = sum(math.prod(page.pixels.shape[:3]) for page in image.picture.runs)
    lossy = next((part for part in parts if part.outcome.coded), None)
    return Report(
        name=image.name,
        width=pixels.shape[2],
        height=pixels.shape[1],
        channels=pixels.shape[3],
        frames=sum(len(page.pixels) for page in image.picture.runs),
        dtype=str(pixels.dtype),
        bit_depth=image.picture.bit_depth,
        source_bytes=source_bytes,
        compressed_bytes=compressed_bytes,
        bits_per_pixel=8 * compressed_bytes / pixel_count,
        ratio=goals.raw_bytes(image.picture.runs) / compressed_bytes,
        smaller_than_source=None if source_bytes is None else compressed_bytes < source_bytes,
        **_errors(parts),
        **(_model(lossy, compressed_bytes) if lossy else {}),
        method=(lossy.outcome if lossy else first).method,
        device=(lossy.outcome if lossy else first).device,
        metadata_dropped=image.metadata_dropped,
        measure_ssim=partial(_ssim, parts),
        **more,
    )


def _errors(parts: Sequence[Part]) -> dict[str, Any]:
    squared = relative_to_peak = energy = worst = predicted = peak = 0.0
    count = 0
    for part in parts:
        outcome, frames = part.outcome, part.frames
        count += sum(outcome.counts[frames])
        peak = max(peak, *outcome.peaks[frames])
        if outcome.sums is None or outcome.coded is None:
            continue
        by_frame = outcome.sums.squared_error[frames].sum(-1).tolist()
        squared += sum(by_frame)
        # Pages and members may each have a peak of their own.
        pairs = zip(by_frame, outcome.peaks[frames], strict=True)
        relative_to_peak += sum(error / top**2 for error, top in pairs if error and top)
        energy += float(outcome.sums.energy[frames].sum())
        worst = max(worst, float(outcome.sums.max_error[frames].max()))
        predicted += sum(error**2 for error in outcome.coded.predicted_errors[frames])
    if squared:
        energy += sum(_energy(part.source) for part in parts if part.outcome.sums is None)
    return {
        "psnr": 10 * math.log10(count / relative_to_peak) if relative_to_peak else None,
        "peak": peak,
        "rmse": math.sqrt(squared / max(1, count)),
        "max_error": worst,
        "frobenius_error": math.sqrt(squared),
        "relative_error": math.sqrt(squared / energy) if energy else None if squared else 0.0,
        "predicted_error": _finite(math.sqrt(predicted)),
        "band_rmse": _band_rmse(parts[0]),
    }


def _energy(picture: Picture) -> float:
    colour, _, counted = find_counted(picture.pixels, picture)
    return float(error_sums(colour, colour, counted).energy.sum())


def _band_rmse(part: Part) -> list[float]:
    if (sums := part.outcome.sums) is None:
        return [0.0] * (part.source.pixels.shape[-1] - part.source.has_alpha)
    squared, count = sums.squared_error[part.frames].sum(0), sums.count[part.frames].sum(0)
    return list(np.sqrt(squared / np.maximum(count, 1)).tolist())


def _model(part: Part, compressed_bytes: int) -> dict[str, Any]:
    """What the method says of its truncation."""
    coded = part.outcome.coded
    assert coded is not None
    share = len(part.outcome.peaks[part.frames]) / len(part.outcome.peaks)
    other_bytes = compressed_bytes - share * len(coded.payload)
    curve = [[round(other_bytes + share * size), rmse] for size, rmse in coded.curve or []]
    return {
        "basis": coded.basis,
        "ranks": coded.ranks,
        "singular_values": list(filter(math.isfinite, coded.singular_values or [])) or None,
        "energy_kept": _finite(coded.energy_kept),
        "stored_numbers": coded.stored_numbers,
        "curve": [point for point in curve if math.isfinite(point[1])] or None,
    }


def _ssim(parts: Sequence[Part]) -> float | None:
    """The mean over frames, each weighted by the samples that count in it."""
    scores = np.concatenate([_frame_ssims(part) for part in parts])
    weights = np.concatenate([part.outcome.counts[part.frames] for part in parts])
    known = np.isfinite(scores)
    return float(np.average(scores[known], weights=weights[known] + 1e-9)) if known.any() else None


def _frame_ssims(part: Part) -> NDArray[Any]:
    outcome, source = part.outcome, part.source
    if outcome.sums is None or not outcome.sums.squared_error[part.frames].any():
        return np.ones(len(source.pixels))
    if outcome.ssims is not None:
        return outcome.ssims[part.frames]
    decoded = outcome.decoded[part.frames]
    pixels = to_host(source.pixels) if namespace_of(decoded) is np else source.pixels
    colour, _, counted = find_counted(pixels, source)
    peaks = np.array(outcome.peaks[part.frames])
    return ssim(colour, without_alpha(decoded) if source.has_alpha else decoded, peaks, counted)


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None

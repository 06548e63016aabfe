"""From a sample of each image's patches: its channel axes, its forecast, and its first step."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.patch.aims import Aim
from eigenpress.codec.patch.axes import COARSEST, FEW_CHANNELS, FINEST, Axes
from eigenpress.codec.patch.domain import Domain
from eigenpress.codec.patch.forecast import STEPS, Forecast, at_step, at_steps, levels_kept
from eigenpress.kernels.device import Array, namespace_of, to_host
from eigenpress.kernels.patch import sampling
from eigenpress.kernels.svd import principal_axes

BIT_WORTH = 0.14
"""The squared error, in squared steps, that one more bit removes."""
# Above this share of repeated samples a picture is drawn, and lapping only smears its edges.
_DRAWN = 0.6
# Noise puts a quarter of its levels among the finest quarter of components, and lapping adds to it.
_NOISY = 0.17
_GRAM_SAMPLES = 2**18


@dataclass(frozen=True)
class Outlook:
    """What a sample of a stack's patches shows. Arrays are on the host, with a row an item."""

    means: NDArray[Any]
    axes: NDArray[Any]
    planes: Forecast
    """For each principal component of the channels."""
    drawn: NDArray[np.bool_]
    fine_shares: NDArray[Any]
    """At each step, the share of the levels that are among the finest components."""
    spectra: NDArray[Any]
    """Singular values: of the channels if there are many, else of the first plane's patches."""
    scatter: NDArray[Any] | None
    """Of all pixels about the mean, where axes may be dropped."""

    @cached_property
    def whole(self) -> Forecast:
        return Forecast(self.planes.errors.sum(1), self.planes.bits.sum(1))


@dataclass(frozen=True)
class Plan:
    axes: list[Axes]
    steps: NDArray[Any]
    slopes: NDArray[Any]
    lapped: NDArray[np.bool_]
    dropped: NDArray[Any]
    """Each item's squared error from the axes that it does not keep."""


def look_over(working: Array) -> Outlook:
    items, height, width, channels = working.shape
    patches = sampling.sample_patches(working)
    components = sampling.components_of(patches)
    scatter = None
    if channels <= FEW_CHANNELS:
        means = components[..., 0].mean(2) / sampling.SIDE
        gram = _detail_gram(components)
    else:
        means, scatter = _mean_and_scatter(working)
        gram = scatter
    energies, axes = principal_axes(gram)
    components[..., 0] -= (means * sampling.SIDE)[..., None]
    turned = axes.astype(np.float32) @ components.reshape(items, channels, -1)
    if scatter is None:
        first = turned[:, 0].reshape(items, -1, sampling.SIDE**2)
        energies = (first * first).mean(1) * (height * width / sampling.SIDE**2)
    counts = sampling.histograms(turned)
    kept = levels_kept(counts)
    says = 1 / np.sqrt(kept.sum(2, keepdims=True) + 1)
    kept = (kept * says).sum(1)
    return Outlook(
        means=to_host(means),
        axes=to_host(axes),
        planes=Forecast.of(counts.sum(2), height * width),
        drawn=to_host(sampling.repeated_share(patches)) > _DRAWN,
        fine_shares=kept[:, 1] / (kept.sum(1) + 1e-9),
        spectra=np.sqrt(np.sort(to_host(energies).clip(0))[:, ::-1].astype(float)),
        scatter=None if scatter is None else to_host(scatter),
    )


def _detail_gram(components: Array) -> Array:
    """Each patch has about the same say, since bits grow only with the logarithm of contrast."""
    detail = components[..., 1:].swapaxes(1, 2)
    grams = (detail @ detail.swapaxes(2, 3)).astype(np.float64)
    energies = grams.diagonal(axis1=2, axis2=3).sum(2)
    weights = (energies + 0.1 * energies.mean(1, keepdims=True) + 1e-30) ** -0.7
    return (grams * weights[..., None, None]).sum(1)


def _mean_and_scatter(working: Array) -> tuple[Array, Array]:
    pixels = working.reshape(len(working), -1, working.shape[-1])
    means = pixels.mean(1, dtype=np.float64)
    run = max(_GRAM_SAMPLES // pixels.shape[2], 1) * (1 if namespace_of(pixels) is np else 64)
    centred = (pixels[:, at : at + run] - means[:, None] for at in range(0, pixels.shape[1], run))
    return means, sum(part.swapaxes(1, 2) @ part for part in centred)


def plan(outlook: Outlook, aim: Aim, domain: Domain, shape: tuple[int, ...]) -> Plan:
    steps, slopes = aim.first_steps(outlook.whole, domain, math.prod(shape))
    lapped = ~outlook.drawn & (at_steps(outlook.fine_shares, steps) < _NOISY)
    if outlook.scatter is None:
        bits = np.full(shape[-1], COARSEST)
        axes = [Axes.nearest(*each, bits) for each in zip(outlook.means, outlook.axes, strict=True)]
        return Plan(axes, steps, slopes, lapped, np.zeros(len(axes)))
    pixels = shape[0] * shape[1]
    kept = [_paying_axes(outlook, item, step, pixels) for item, step in enumerate(steps)]
    return Plan(
        [axes for axes, _ in kept], steps, slopes, lapped, np.array([lost for _, lost in kept])
    )


def _paying_axes(outlook: Outlook, item: int, step: float, pixels: int) -> tuple[Axes, float]:
    """The axes that remove more error than their own bits and their planes' would elsewhere."""
    assert outlook.scatter is not None
    scatter, axes, channels = outlook.scatter[item], outlook.axes[item], len(outlook.axes[item])
    energies = np.maximum(((axes @ scatter) * axes).sum(1), 1e-30)
    # Rounding an axis should cost what rounding a component does, yet leave it nearly a unit.
    wanted = np.maximum(np.sqrt(energies) / step, 8 * math.sqrt(channels))
    bits = np.clip(np.rint(np.log2(wanted)), COARSEST, FINEST).astype(int)
    errors, planes_bits = outlook.planes.errors[item], outlook.planes.bits[item]
    axis_bits = channels * (bits + 2 - math.log2(channels) / 2)
    removed = at_step(errors, STEPS[-1]) - at_step(errors, step)
    # An axis is fitted to this very noise, so it looks better than it is: its bits count twice.
    pays = removed > BIT_WORTH * step**2 * (at_step(planes_bits, step) + 2 * axis_bits)
    # The sample can miss what is rare, but the energies are those of all pixels.
    pays |= energies > pixels * step**2 * 0.1
    pays[0] = True
    kept = Axes.nearest(outlook.means[item], axes[pays], bits[pays])

    rows = kept.rows.astype(float)
    shift = outlook.means[item] - rows[0]
    scatter = scatter + pixels * np.outer(shift, shift)
    span = np.linalg.qr(rows[1:].T)[0]
    return kept, max(float(np.trace(scatter) - ((scatter @ span) * span).sum()), 0.0)

"""What a sample of each image's patches shows: its channel axes, and its forecast."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.patch.axes import FEW_CHANNELS
from eigenpress.codec.patch.forecast import Forecast, levels_kept
from eigenpress.kernels.device import Array, namespace_of, to_host
from eigenpress.kernels.patch import sampling
from eigenpress.kernels.svd import principal_axes

# Above this share of repeated samples a picture is drawn, not photographed.
_DRAWN = 0.6
# Tuned on the training photos: how far patches' contrasts are levelled, and below what.
_LEVELLING, _FAINT_SHARE = 0.7, 0.1
# Pixels are centred in runs that fit a CPU's cache, or that keep a GPU busy.
_CPU_RUN, _GPU_RUN = 2**18, 2**24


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
    # The strong planes have most of the levels, but should not speak for all.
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
    faint = _FAINT_SHARE * energies.mean(1, keepdims=True) + 1e-30
    weights = (energies + faint) ** -_LEVELLING
    return (grams * weights[..., None, None]).sum(1)


def _mean_and_scatter(working: Array) -> tuple[Array, Array]:
    pixels = working.reshape(len(working), -1, working.shape[-1])
    means = pixels.mean(1, dtype=np.float64)
    run = (_CPU_RUN if namespace_of(pixels) is np else _GPU_RUN) // pixels.shape[2]
    centred = (pixels[:, at : at + run] - means[:, None] for at in range(0, pixels.shape[1], run))
    return means, sum(part.swapaxes(1, 2) @ part for part in centred)

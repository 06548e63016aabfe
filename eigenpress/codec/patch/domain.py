"""Between an image's own samples and the numbers that the transforms work on."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.method import Layout
from eigenpress.codec.patch.axes import MOST_CHANNELS
from eigenpress.kernels.device import Array, namespace_of, rows_of
from eigenpress.kernels.entropy.tokens import MAGNITUDE_LIMIT
from eigenpress.kernels.patch.geometry import TILE, TILE_AREA, Grid

_DIRECT_TYPES = (np.dtype(np.uint8), np.dtype(np.uint16))
_WORKING_BITS = 16
# As float64 these fit the cache of a CPU's core, and keep a GPU busy.
_CPU_RUN_SAMPLES, _GPU_RUN_SAMPLES = 2**16, 2**23
_MOST_PADDING = 2**25
# Below this step, whole samples come back as they were.
_EXACT_STEP = 0.1
FAR = 2.0**40
"""No working number of a sound file comes near this."""


@dataclass(frozen=True)
class Domain:
    """For each item of a stack: sample = (working number + base) × scale + offset, then clipped."""

    dtype: np.dtype[Any]
    limits: NDArray[np.float64]
    """(items, 2)."""
    offsets: NDArray[np.float64]
    scales: NDArray[np.float64]
    """Powers of two, so that no machine rounds the product."""
    base: Array | None = None
    """What shared images predict, in float32 on the device."""

    @classmethod
    def of(cls, layouts: list[Layout]) -> "Domain":
        """One item for each frame. Other types than the direct ones are spread over 16 bits."""
        dtype, frames = layouts[0].dtype, layouts[0].frames
        limits = np.repeat(np.array([(each.low, each.high) for each in layouts], float), frames, 0)
        if dtype in _DIRECT_TYPES:
            return cls(dtype, limits, np.zeros(len(limits)), np.ones(len(limits)))
        exponents = np.frexp(limits[:, 1] - limits[:, 0])[1] - _WORKING_BITS
        return cls(dtype, limits, limits[:, 0], np.ldexp(1.0, exponents))

    @classmethod
    def unbounded(cls, items: int) -> "Domain":
        """For images that are made of working numbers."""
        limits = np.tile([-FAR, FAR], (items, 1))
        return cls(np.dtype(np.float32), limits, np.zeros(items), np.ones(items))

    @property
    def is_direct(self) -> bool:
        """Whether the transforms read and write the samples as they are."""
        return self.dtype in _DIRECT_TYPES and self.base is None

    @property
    def is_whole(self) -> bool:
        return self.dtype.kind != "f"

    def step_bounds(self, channels: int, trellis: bool) -> NDArray[np.float64]:
        """(2, items): the least step whose levels can be coded, and one that keeps nothing."""
        spans = np.abs(self.limits - self.offsets[:, None]).max(1) / self.scales
        largest = 4 * TILE * np.sqrt(channels) * np.clip(spans, 1, 2 << _WORKING_BITS)
        # A mean's miss can be twice the mean, and the trellis needs float32 to hold a parity.
        most_levels = MAGNITUDE_LIMIT / (8 if trellis else 2)
        least = np.maximum(largest / most_levels, self.is_whole * _EXACT_STEP / self.scales)
        return np.stack([least, np.maximum(largest, least)])

    def take(self, items: NDArray[np.intp] | slice) -> "Domain":
        base = None if self.base is None else take(self.base, items)
        return replace(
            self, limits=self.limits[items], offsets=self.offsets[items], scales=self.scales[items],
            base=base,
        )  # fmt: skip

    def to_working(self, pixels: Array) -> Array:
        xp = namespace_of(pixels)
        if self.dtype not in _DIRECT_TYPES:
            offsets, scales, _, _ = self._columns(pixels)
            samples, pixels = pixels, xp.empty(pixels.shape, np.float32)
            for rows in row_runs(pixels):
                pixels[:, rows] = (samples[:, rows] - offsets) / scales
        return xp.ascontiguousarray(pixels if self.base is None else pixels - self.base)

    def working_limits(self) -> NDArray[np.float32]:
        direct = self if self.is_direct else Domain.unbounded(len(self.limits))
        return direct.limits.astype(np.float32)

    def to_samples(self, working: Array) -> Array:
        if self.is_direct:
            return working
        offsets, scales, _, _ = self._columns(working)
        if self.base is not None:
            working += self.base
        samples = namespace_of(working).empty(working.shape, self.dtype)
        for rows in row_runs(working):
            samples[:, rows] = self.clipped(working[:, rows] * scales + offsets)
        return samples

    def clipped(self, samples: Array) -> Array:
        """float64 values as samples. The array given is used up."""
        xp = namespace_of(samples)
        _, _, low, high = self._columns(samples)
        if self.is_whole:
            xp.rint(samples, out=samples)
        xp.maximum(samples, low, out=samples)
        return xp.minimum(samples, high, out=samples).astype(self.dtype)

    def _columns(self, like: Array) -> Array:
        columns = np.stack([self.offsets, self.scales, *self.limits.T])
        return namespace_of(like).asarray(columns.reshape(4, -1, 1, 1, 1))


def row_runs(stack: Array) -> list[slice]:
    """Runs of an (items, height, width, channels) stack's rows, to work on one at a time."""
    items, height, width, channels = stack.shape
    samples = _CPU_RUN_SAMPLES / items if namespace_of(stack) is np else _GPU_RUN_SAMPLES
    return slices(height, math.ceil(samples / (width * channels)))


def slices(count: int, step: int) -> list[slice]:
    return [slice(start, start + step) for start in range(0, count, step)]


def take(stack: Array, items: NDArray[np.intp] | slice) -> Array:
    return stack[items] if isinstance(items, slice) else rows_of(stack, items)


def why_unfit(layout: Layout) -> str | None:
    """What keeps the method from such an image, if anything does."""
    if layout.channels > MOST_CHANNELS:
        return f"method=patch takes {MOST_CHANNELS} channels at most"
    grid, pixels = Grid(layout.height, layout.width, layout.channels), layout.height * layout.width
    if grid.tiles * TILE_AREA > 4 * pixels * layout.channels + _MOST_PADDING:
        return "the image is too long and thin for method=patch"
    if not 0 <= layout.high - layout.low < 1e200:
        return "its range of values is too wide for method=patch"
    return None

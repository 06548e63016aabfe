"""Running the stages on bands of tile rows, so that memory stays bounded with no seam showing."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.kernels.device import Array, namespace_of, to_host
from eigenpress.kernels.patch.analysis import Analysed, analyse
from eigenpress.kernels.patch.channels import to_pixels, to_planes
from eigenpress.kernels.patch.geometry import CELLS, LEVELS, TILE, TILE_AREA, Grid
from eigenpress.kernels.patch.grams import patch_grams
from eigenpress.kernels.patch.lapping import lap_tiles
from eigenpress.kernels.patch.levels import Levels
from eigenpress.kernels.patch.post_filter import REACH, apply_filter, normal_equations
from eigenpress.kernels.patch.quantise import quantise
from eigenpress.kernels.patch.synthesis import synthesise
from eigenpress.kernels.patch.tilt import untilt_tiles

# A band of one image should fit a CPU's last cache, yet be tall beside the row that it shares.
_BAND_SAMPLES = 2**20
_FEWEST_BAND_ROWS = 6
# A GPU needs many tiles at once to keep busy.
_GPU_BAND_FACTOR = 16
# An image's levels, and the components that are kept beside them, are this many numbers at most.
# The other components are worked out again each time they are needed.
_MOST_NUMBERS_HELD = 340_000_000
# The rows at the top of a band that still depend on the band above.
_UNSETTLED_ROWS = 8
_FILTER_FIT_PIXELS = 2**16


@dataclass(frozen=True)
class Transform:
    """One direction between pixels and components. Each array has a row for each item."""

    means: Array
    weights: Array
    matrices: Array

    def take(self, items: Array) -> "Transform":
        return Transform(self.means[items], self.weights[items], self.matrices[items])


def bands_of(grid: Grid, like: Array) -> list[range]:
    samples = _BAND_SAMPLES * (1 if namespace_of(like) is np else _GPU_BAND_FACTOR)
    rows = max(samples // (grid.row_tiles * TILE_AREA), _FEWEST_BAND_ROWS)
    count = max(1, round(grid.down / rows))
    return [range(*ends) for ends in pairwise(grid.down * n // count for n in range(count + 1))]


class Components:
    """The components of a stack of images, whose tiles are split to suit the given steps."""

    def __init__(self, pixels: Array, transform: Transform, grid: Grid, steps: Array) -> None:
        self._pixels, self._transform, self._grid, self._steps = pixels, transform, grid, steps
        self._kept: dict[range, Analysed] = {}
        self._outlines: dict[range, tuple[Array, Array, Array]] = {}

    def take(self, items: Array) -> "Components":
        some = Components(
            self._pixels[items], self._transform.take(items), self._grid, self._steps[items]
        )
        for rows, band in self._kept.items():
            some._kept[rows] = Analysed(**{name: a[items] for name, a in vars(band).items()})
        return some

    def suit(self, items: Array, steps: Array) -> None:
        """Split some items' tiles again, for other steps."""
        self._steps[items] = steps
        pixels = self._pixels if len(items) == len(self._pixels) else self._pixels[items]
        some = Components(pixels, self._transform.take(items), self._grid, steps)
        for rows, band in self._kept.items():
            for name, part in vars(some._band(rows)).items():
                getattr(band, name)[items] = part
            some._kept.clear()
        self._outlines.clear()
        self.__dict__.pop("_layout", None)

    def predict(self, steps: Array, trellis: bool) -> Array:
        """(items, 2): each one's squared error and rough bits at these steps."""
        xp, shape = namespace_of(steps), (len(steps), self._grid.tiles)
        ranks, starts = xp.empty((*shape, CELLS), np.int16), xp.zeros(shape, np.int64)
        return self._quantise(
            steps, trellis, Levels(None, None, ranks, starts, xp.empty(0, np.int32))
        )

    def levels(self, steps: Array, trellis: bool) -> tuple[Array, Levels]:
        """What `predict` gives, and the levels themselves."""
        xp = namespace_of(steps)
        splits, tilts, starts, room = self._layout
        ranks = xp.zeros((*splits.shape, CELLS), np.int16)
        levels = Levels(splits, tilts, ranks, starts, xp.empty(room, np.int32))
        return self._quantise(steps, trellis, levels), levels

    def grams(self) -> list[tuple[NDArray[Any], NDArray[Any]]]:
        """For each level, on the host: each item's Gram matrices, and how many rows made them.

        The matrices are (items, 2, side, side), of the patches' columns and of their rows.
        """
        bands = bands_of(self._grid, self._steps)
        sums = to_host(sum(patch_grams(self._band(rows), self._steps, len(rows)) for rows in bands))
        sides = enumerate(8 << level for level in range(LEVELS))
        return [
            (sums[:, n, :, :s, :s].astype(float), sums[:, n, :, TILE, 0].mean(1)) for n, s in sides
        ]

    @cached_property
    def _layout(self) -> tuple[Array, Array, Array, int]:
        """The splits, the tilts, where each tile's values start, and the room for all of them."""
        xp = namespace_of(self._steps)
        parts = (
            self._outlines.get(rows) or _outline(self._band(rows))
            for rows in bands_of(self._grid, self._steps)
        )
        splits, tilts, sizes = (xp.concatenate(each, axis=1) for each in zip(*parts, strict=True))
        ends = xp.cumsum(sizes)
        return splits, tilts, ends.reshape(sizes.shape) - sizes, int(to_host(ends[-1:])[0])

    def _band(self, rows: range) -> Analysed:
        if rows in self._kept:
            return self._kept[rows]
        grid, transform = self._grid, self._transform
        wider = range(max(rows.start - 1, 0), min(rows.stop + 1, grid.down))
        planes = to_planes(self._pixels, transform.means, transform.weights, grid, wider)
        lap_tiles(planes, transform.matrices)
        band = analyse(planes, wider.start, grid, rows, transform.matrices, self._steps)
        if (grid.tiles + rows.stop * grid.row_tiles) * TILE_AREA <= _MOST_NUMBERS_HELD:
            self._kept[rows] = band
        else:
            self._outlines[rows] = _outline(band)
        return band

    def _quantise(self, steps: Array, trellis: bool, levels: Levels) -> Array:
        grid = self._grid
        return sum(
            quantise(
                self._band(rows),
                rows.start * grid.row_tiles,
                self._transform.matrices,
                steps,
                trellis,
                levels,
            )
            for rows in bands_of(grid, steps)
        )


def _outline(band: Analysed) -> tuple[Array, Array, Array]:
    return band.splits, band.tilts, band.reaches[..., 0].sum(2, dtype=np.int64)


def rebuilt_planes(levels: Levels, steps: Array, matrices: Array, grid: Grid, rows: range) -> Array:
    planes = synthesise(levels, steps, matrices, grid, rows)
    untilt_tiles(planes, levels.tilts, grid, rows)
    lap_tiles(planes, matrices)
    return planes


def filter_equations(
    pixels: Array, forward: Transform, levels: Levels, steps: Array, matrices: Array, grid: Grid
) -> Array:
    """The post-filter's normal equations, from some of the rows but scaled to all of them."""
    every = max(grid.height * grid.width // _FILTER_FIT_PIXELS, 1) | 1
    total = 0
    for rows in bands_of(grid, steps):
        decoded = rebuilt_planes(levels, steps, matrices, grid, rows)
        original = to_planes(pixels, forward.means, forward.weights, grid, rows)
        settled = range(REACH + 4, len(rows) * TILE - REACH - 4, every)
        total += every * normal_equations(decoded, original, steps, settled)
    return total


def rebuild(
    levels: Levels,
    steps: Array,
    transform: Transform,
    filters: Array | None,
    grid: Grid,
    limits: Array,
    pixels: Array,
) -> None:
    """Fill (items, height, width, channels) with what the levels decode to."""
    for rows in bands_of(grid, steps):
        wider = range(rows.start, min(rows.stop + 1, grid.down))
        planes = rebuilt_planes(levels, steps, transform.matrices, grid, wider)
        if filters is not None:
            planes = apply_filter(planes, filters, steps)
        top = rows.start * TILE
        settled = range(
            top and top + _UNSETTLED_ROWS, min(rows.stop * TILE + _UNSETTLED_ROWS, grid.height)
        )
        to_pixels(planes, top, transform.means, transform.weights, limits, pixels, settled)

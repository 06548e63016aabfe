"""A quick look at a few of each image's patches, to choose its channel axes and its step."""

from functools import cache, lru_cache
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.kernels.device import Array, namespace_of, to_host
from eigenpress.kernels.lanes import lanes
from eigenpress.kernels.lanes.primitives import rough_log2
from eigenpress.kernels.patch.basis import ONE, built_in_basis

SIDE = 16
BINS_AN_OCTAVE = 4
_LEAST_OCTAVE, _OCTAVES = -10, 36
MAGNITUDES = np.outer(
    2.0 ** (np.arange(_OCTAVES) + _LEAST_OCTAVE), [1.125, 1.375, 1.625, 1.875]
).ravel()
"""The middle of each bin of a histogram. The first bin also takes all that is smaller."""

_FEWEST, _MOST = 16, 2048
_ONE_IN = 13
_GOLDEN = (5**0.5 - 1) / 2


def sample_patches(pixels: Array) -> Array:
    """(items, channels, patches, SIDE, SIDE) floats, spread evenly over (items, h, w, channels)."""
    xp = namespace_of(pixels)
    items, height, width, channels = pixels.shape
    corners = _corners(height, width, channels, xp)
    patches = xp.empty((items, channels, len(corners), SIDE, SIDE), np.float32)
    _copy_patch(items * len(corners), pixels, corners, patches)
    return patches


def components_of(patches: Array) -> Array:
    """(items, channels, patches, SIDE²), each patch's mean first."""
    vectors = _vectors(namespace_of(patches))
    across = (patches.reshape(-1, SIDE) @ vectors).reshape(-1, SIDE, SIDE)
    return (vectors.T @ across).reshape(*patches.shape[:3], -1)


def histograms(components: Array) -> NDArray[Any]:
    """Of the magnitudes in (items, planes, values), as (items, planes, 2, bins).

    The second of each pair is of the finest quarter of the patches' components.
    """
    counts = namespace_of(components).zeros((*components.shape[:2], 2, len(MAGNITUDES)), np.int32)
    rows = components.shape[0] * components.shape[1]
    _count_row(rows, components.reshape(rows, -1), counts.reshape(rows, 2, -1))
    return to_host(counts)


def repeated_share(patches: Array) -> Array:
    """For each item, how many samples repeat the last, in those patches that are not flat."""
    changes = (patches[:, 0, :, :, 1:] != patches[:, 0, :, :, :-1]).sum((-2, -1))
    return 1 - changes.sum(1) / ((changes > 0).sum(1) * SIDE * (SIDE - 1) + 1e-9)


def share_at_ends(pixels: Array) -> Array:
    """For each item of 8-bit pixels, from some rows: how many samples are 0 or 255."""
    rows = pixels[:, pixels.shape[1] // 2 % _ONE_IN :: _ONE_IN]
    ends = (rows + np.uint8(1) <= 1).reshape(len(pixels), -1)
    return ends.sum(1, dtype=np.uint32) / ends.shape[1]


@cache
def _vectors(xp: ModuleType) -> Array:
    return xp.asarray((built_in_basis(False).vectors[1][0].T / ONE).astype(np.float32, order="C"))


@lru_cache(64)
def _corners(height: int, width: int, channels: int, xp: ModuleType) -> Array:
    down, across = -(-height // SIDE), -(-width // SIDE)
    # Bands are coded only where they pay, and that takes a closer look.
    wanted = min(max(down * across // _ONE_IN, _FEWEST * (1 if channels <= 4 else 3)), _MOST)
    if wanted >= down * across:
        rows, columns = np.divmod(np.arange(down * across), across)
    else:
        order = np.arange(wanted) + 0.5
        rows, columns = (
            (order * down / wanted).astype(int),
            (order * _GOLDEN % 1 * across).astype(int),
        )
    return xp.asarray(np.stack([rows, columns], axis=1) * SIDE)


@lanes(grain=4096)
def _copy_patch(lane: int, pixels: Array, corners: Array, patches: Array) -> None:
    item, patch = lane // corners.shape[0], lane % corners.shape[0]
    for y in range(SIDE):
        row = pixels[item, min(corners[patch, 0] + y, pixels.shape[1] - 1)]
        for channel in range(row.shape[1]):
            for x in range(SIDE):
                column = min(corners[patch, 1] + x, row.shape[0] - 1)
                patches[item, channel, patch, y, x] = np.float32(row[column, channel])


@lanes(grain=64)
def _count_row(lane: int, components: Array, counts: Array) -> None:
    for at in range(components.shape[1]):
        octave = rough_log2(abs(components[lane, at])) - np.float32(_LEAST_OCTAVE)
        place = int(octave * np.float32(BINS_AN_OCTAVE))
        is_fine = at >> 3 & at >> 7 & 1
        counts[lane, is_fine, min(max(place, 0), counts.shape[2] - 1)] += 1

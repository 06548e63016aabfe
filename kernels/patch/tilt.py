"""Turning a tile's first three planes about their means, onto the tile's own principal axis.

A tilt is two small whole numbers, kept with the tile's second and third planes.
"""

from functools import cache
from types import ModuleType

import numpy as np

from eigenpress.kernels.device import Array, namespace_of
from eigenpress.kernels.lanes import Scratch, lanes, loose, routine
from eigenpress.kernels.lanes.primitives import Float, fma, fma_each, load, store, zero8
from eigenpress.kernels.patch.geometry import TILE, TILE_AREA, Grid, tile_corner

TILTED_PLANES = 3
MOST_TILT = 7
TILTS = 2 * MOST_TILT + 1
_RIGHT_ANGLE = 20
"""A tilt of n turns by twice the angle whose tangent is n over this."""

# Tuned on the training photos: the distance at which samples are compared, and the energy, in
# squared steps, that a tilt must move into the first plane, beyond a share of the rest.
_LAG = 2
_LEAST_MOVED = np.float32(10)
_LEAST_SHARE_MOVED = np.float32(0.05)


@cache
def _rotations(xp: ModuleType) -> Array:
    """(2, TILTS, TILTS, 3, 3): onto the tile's axis, and back. Entries are ratios of integers."""
    a, b = np.mgrid[-MOST_TILT : MOST_TILT + 1, -MOST_TILT : MOST_TILT + 1]
    k = _RIGHT_ANGLE
    numerators = [
        [k * k - a * a - b * b, 2 * k * a, 2 * k * b],
        [-2 * k * a, k * k - a * a + b * b, -2 * a * b],
        [-2 * k * b, -2 * a * b, k * k + a * a - b * b],
    ]
    onto = (np.array(numerators) / (k * k + a * a + b * b)).transpose(2, 3, 0, 1)
    return xp.asarray(np.array([onto, onto.swapaxes(2, 3)], np.float32, order="C"))


def tilt_tiles(planes: Array, top: int, grid: Grid, rows: range, steps: Array) -> Array:
    """Choose and apply the tilts of some tile rows, in planes that begin at tile row `top`."""
    xp, items = namespace_of(planes), len(planes)
    tilts = xp.zeros((items, len(rows) * grid.across, grid.planes), np.int8)
    if grid.planes >= TILTED_PLANES:
        _tilt_tile(
            items * tilts.shape[1], planes.reshape(items, grid.planes, -1), grid.stride,
            rows.start - top, steps, _rotations(xp)[0], tilts, Scratch(16, np.float32),
        )  # fmt: skip
    return tilts.reshape(items, -1)


def untilt_tiles(planes: Array, tilts: Array, grid: Grid, rows: range) -> None:
    """Undo the tilts in planes that hold just these tile rows. `tilts` is of the whole image."""
    if grid.planes >= TILTED_PLANES:
        items, places = len(planes), len(rows) * grid.across
        _untilt_tile(
            items * places, planes.reshape(items, grid.planes, -1), grid.stride,
            rows.start * grid.across, places, _rotations(namespace_of(planes))[1],
            tilts.reshape(items, -1, grid.planes), Scratch(16, np.float32),
        )  # fmt: skip


@routine
def _turn(planes: Array, corner: int, stride: int, rotation: Array, spare: Array) -> None:
    for plane in range(TILTED_PLANES):
        total = zero8()  # The format fixes the order of this sum, and so the width.
        for y in range(corner, corner + TILE * stride, stride):
            row = load(total, planes[plane], y)
            for x in range(8, TILE, 8):
                row = fma_each(np.float32(1), load(total, planes[plane], y + x), row)
            total = fma_each(np.float32(1), row, total)
        store(spare, 0, total)
        mean = np.float32(0)
        for at in range(8):
            mean = fma(spare[at], np.float32(1 / TILE_AREA), mean)
        spare[8 + plane] = mean
    means = spare[8], spare[9], spare[10]
    _turn_samples(planes[0], planes[1], planes[2], corner, stride, rotation, means)


@routine
def _turn_samples(
    first: Array,
    second: Array,
    third: Array,
    corner: int,
    stride: int,
    r: Array,
    means: tuple[Float, ...],
) -> None:
    mean0, mean1, mean2 = means
    for y in range(corner, corner + TILE * stride, stride):
        for x in range(TILE):
            a, b, c = first[y + x] - mean0, second[y + x] - mean1, third[y + x] - mean2
            first[y + x] = fma(r[0, 2], c, fma(r[0, 1], b, fma(r[0, 0], a, mean0)))
            second[y + x] = fma(r[1, 2], c, fma(r[1, 1], b, fma(r[1, 0], a, mean1)))
            third[y + x] = fma(r[2, 2], c, fma(r[2, 1], b, fma(r[2, 0], a, mean2)))


@routine
@loose
def _detail_products(planes: Array, corner: int, stride: int, scale: Float) -> tuple[Float, ...]:
    """The Gram matrix of differences along both diagonals, in steps: its upper triangle."""
    aa, ab, ac = np.float32(0), np.float32(0), np.float32(0)
    bb, bc, cc = np.float32(0), np.float32(0), np.float32(0)
    for y in range(0, TILE - _LAG, 2):
        near = corner + y * stride + (_LAG if y & 2 else 0) + 2
        far = corner + (y + _LAG) * stride + (0 if y & 2 else _LAG) + 2
        for x in range(TILE - 8):
            a = planes[0, near + x] - planes[0, far + x]
            b = planes[1, near + x] - planes[1, far + x]
            c = planes[2, near + x] - planes[2, far + x]
            aa, ab, ac = aa + a * a, ab + a * b, ac + a * c
            bb, bc, cc = bb + b * b, bc + b * c, cc + c * c
    return aa * scale, ab * scale, ac * scale, bb * scale, bc * scale, cc * scale


@routine
def _nearest_tilt(part: Float) -> int:
    return min(max(int(np.rint(part * np.float32(_RIGHT_ANGLE))), -MOST_TILT), MOST_TILT)


@lanes(grain=256)
def _tilt_tile(
    lane: int,
    planes: Array,
    stride: int,
    first_row: int,
    steps: Array,
    rotations: Array,
    tilts: Array,
    spare: Array,
) -> None:
    item, place = lane // tilts.shape[1], lane % tilts.shape[1]
    corner = tile_corner(place, stride) + first_row * TILE * stride
    aa, ab, ac, bb, bc, cc = _detail_products(
        planes[item], corner, stride, np.float32(1) / (steps[item] * steps[item])
    )
    # Two rounds of power iteration, from the image's own first axis.
    b, c = ab / (aa + np.float32(1)), ac / (aa + np.float32(1))
    along = aa + ab * b + ac * c + np.float32(1)
    b, c = (ab + bb * b + bc * c) / along, (ac + bc * b + cc * c) / along
    half = np.float32(1) / (np.float32(1) + np.sqrt(np.float32(1) + b * b + c * c))
    one, other = _nearest_tilt(b * half), _nearest_tilt(c * half)
    rotation = rotations[one + MOST_TILT, other + MOST_TILT]
    a, b, c = rotation[0, 0], rotation[0, 1], rotation[0, 2]
    moved = (
        (a * a - np.float32(1)) * aa
        + b * b * bb
        + c * c * cc
        + np.float32(2) * (a * (b * ab + c * ac) + b * c * bc)
    )
    if moved > _LEAST_MOVED + _LEAST_SHARE_MOVED * (bb + cc):
        tilts[item, place, 1], tilts[item, place, 2] = one, other
        _turn(planes[item], corner, stride, rotation, spare)


@lanes(grain=512)
def _untilt_tile(
    lane: int,
    planes: Array,
    stride: int,
    first: int,
    places: int,
    rotations: Array,
    tilts: Array,
    spare: Array,
) -> None:
    item, place = lane // places, lane % places
    one, other = int(tilts[item, first + place, 1]), int(tilts[item, first + place, 2])
    if one != 0 or other != 0:
        rotation = rotations[one + MOST_TILT, other + MOST_TILT]
        _turn(planes[item], tile_corner(place, stride), stride, rotation, spare)

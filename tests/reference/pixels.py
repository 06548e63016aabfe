"""From an image's tiles to its working numbers: steps 1 to 6 of "Pixels"."""

import numpy as np

from tests.reference.arithmetic import fixed_point, fma, product
from tests.reference.image import read_image
from tests.reference.tables import TABLES
from tests.reference.tiles import read_tiles, split_quarters

NEAREST = ((0, 1), (1, 0), (1, 1), (1, -1))
NEAR = (*NEAREST, (0, 2), (2, 0))
OFFSETS = (*NEAR, (1, 2), (2, 1), (1, -2), (2, -1), (0, 3), (3, 0))
RIM = 3


def working_numbers(data, height, width, channels):
    image = read_image(data, height, width, channels)
    planes = _planes(image, read_tiles(image))
    planes[: len(image.taps)] = _post_filtered(planes, image)
    pixels = product(image.axes.T, planes.reshape(len(planes), -1)).T + image.mean
    pixels = pixels.reshape(*planes.shape[1:], channels)[:height, :width]
    return np.fmin(np.fmax(pixels, -(2.0**40)), 2.0**40)


def _planes(image, tiles):
    bases = [_bases(image, level) for level in range(3)]
    unlap = fixed_point(TABLES["unlap"], 14) if image.lapped else np.eye(8, dtype=np.float32)
    planes = np.zeros((len(image.axes), 32 * image.tile_rows, 32 * image.tile_columns), np.float32)
    for (plane, row, column), tile in tiles.items():
        samples = _square(planes[plane], 32 * row, 32 * column, 32)
        for y, x, level, levels in tile.patches:
            patch = _patch(levels, *bases[level], image)
            _square(samples, 8 * y, 8 * x, len(patch))[:] = patch
        for y, x in split_quarters(tile.split):
            _unlap(_square(samples, 16 * y, 16 * x, 16), unlap, every=8)
        if tile.split:
            _unlap(samples, unlap, every=16)
    if len(planes) >= 3:
        for row, column in np.ndindex(image.tile_rows, image.tile_columns):
            a, b = tiles[1, row, column].tilt, tiles[2, row, column].tilt
            if a or b:
                _untilt(_square(planes[:3], 32 * row, 32 * column, 32), a, b)
    for plane in planes:
        _unlap(plane, unlap, every=32)
    return planes


def _square(samples, top, left, side):
    return samples[..., top : top + side, left : left + side]


def _bases(image, level):
    """The bases for down and for across."""
    basis = TABLES[f"lapped_basis{level}" if image.lapped else f"unlapped_basis{level}"]
    if image.weighted:
        basis = basis * TABLES[f"lengths{level}"][:, None] // 128
    bases = np.stack([basis, basis])
    if level in image.own_bases:
        matrices = image.own_bases[level] + 128 * np.eye(len(basis) - 1, dtype=np.int64)
        bases[:, 1:] = matrices @ basis[1:] // 128
    return fixed_point(bases, 14)


def _patch(levels, down, across, image):
    steps = np.full(levels.shape, 0.625 * image.step if image.trellis else image.step)
    steps[0, 0] = image.step
    return product(down.T, product(np.float32(levels) * steps, across))


def _unlap(samples, unlap, every):
    height, width = samples.shape
    for y in range(every, height, every):
        samples[y - 4 : y + 4] = product(unlap, samples[y - 4 : y + 4])
    for x in range(every, width, every):
        samples[:, x - 4 : x + 4] = product(samples[:, x - 4 : x + 4], unlap.T)


def _untilt(samples, a, b):
    turn = [
        [400 - a * a - b * b, -40 * a, -40 * b],
        [40 * a, 400 - a * a + b * b, -2 * a * b],
        [40 * b, -2 * a * b, 400 + a * a - b * b],
    ]
    turn = np.float32(np.array(turn) / (400 + a * a + b * b))
    # The built-in `sum` adds in order, which numpy's does not promise.
    sums = sum(sum(samples[:, y, x : x + 8] for x in range(0, 32, 8)) for y in range(32))
    means = product(sums, np.full((8, 1), 1 / 1024, np.float32))[..., None]
    differences = samples - means
    samples[:] = means
    for k in range(3):
        samples[:] = fma(turn[:, k, None, None], differences[k], samples)


def _post_filtered(planes, image):
    filtered = planes[: len(image.taps)].copy()
    for plane, taps in enumerate(image.taps):
        terms = [
            *(_term(planes[plane], offset, 0.25 * image.step) for offset in OFFSETS),
            *(_term(planes[plane], offset, 3 * image.step) for offset in NEAR),
            *(_term(planes[0], offset, 16 * image.step) for offset in NEAREST),
        ]
        inside = _inside_rim(filtered[plane])
        for tap, term in zip(taps, terms, strict=True):
            inside[:] = fma(np.float32(tap) / 512, term, inside)
    return filtered


def _term(plane, offset, limit):
    down, across = offset
    ahead = _inside_rim(plane, down, across) - _inside_rim(plane)
    behind = _inside_rim(plane, -down, -across) - _inside_rim(plane)
    return ahead.clip(-limit, limit) + behind.clip(-limit, limit)


def _inside_rim(plane, down=0, across=0):
    height, width = plane.shape
    return plane[RIM + down : height - RIM + down, RIM + across : width - RIM + across]

"""What the frames of one scene share, tile by tile: a mean image, and the eigen-images that pay.

Tiles are (tiles, frames, channels, 1024). A frame's tile is predicted as its gain times the mean,
plus a weight times each eigen-image.
"""

from dataclasses import dataclass

import numpy as np

from eigenpress.kernels.device import Array, namespace_of, to_host
from eigenpress.kernels.patch.geometry import TILE
from eigenpress.kernels.patch.sampling import SIDE, components_of
from eigenpress.kernels.triplets import leading_triplets

MOST_EIGENIMAGES = 16
_MEDIAN_FRAMES = 15
_ROUNDS = 2
_ROUGHLY = 0.02
# A component x steps large costs log2(1 + _COST_SCALE × x²), in units of about half a bit.
_COST_SCALE = 10.0
_WEIGHT_COST = 14.0
_TILE_COST = 60.0


@dataclass(frozen=True)
class Shared:
    images: Array
    """(tiles, 1 + eigen-images, channels, 1024), the mean first. Unused tiles are zero."""
    weights: Array
    """(tiles, frames, 1 + eigen-images)."""
    deviations: Array
    """What the prediction leaves of each frame."""


def to_tiles(frames: Array) -> Array:
    """From (frames, height, width, channels), each tile as four patches. Edges repeat."""
    count, height, width, channels = frames.shape
    rim = ((0, 0), (0, -height % TILE), (0, -width % TILE), (0, 0))
    padded = namespace_of(frames).pad(frames, rim, mode="edge")
    cut = padded.reshape(count, -1, 2, SIDE, padded.shape[2] // TILE, 2, SIDE, channels)
    return cut.transpose(1, 4, 0, 7, 2, 5, 3, 6).reshape(-1, count, channels, TILE * TILE)


def from_tiles(tiles: Array, height: int, width: int) -> Array:
    _, count, channels, _ = tiles.shape
    down, across = -(-height // TILE), -(-width // TILE)
    cut = tiles.reshape(down, across, count, channels, 2, 2, SIDE, SIDE)
    padded = cut.transpose(2, 0, 4, 6, 1, 5, 7, 3).reshape(count, down * TILE, -1, channels)
    return namespace_of(tiles).ascontiguousarray(padded[:, :height, :width])


def predict(images: Array, weights: Array) -> Array:
    """Frames from (images, height, width, channels) and (frames, down, across, images) weights.

    Each product and each sum is its own float32 operation, so all machines agree.
    """
    xp = namespace_of(images)
    count, height, width, channels = images.shape
    frames = xp.zeros((len(weights), height, width * channels), np.float32)
    for index in range(count):
        wide = xp.repeat(weights[..., index], TILE * channels, axis=2)[..., : width * channels]
        frames += xp.repeat(wide, TILE, axis=1)[:, :height] * images[index].reshape(height, -1)
    return frames.reshape(len(weights), height, width, channels)


def fit_mean(tiles: Array, step: float) -> tuple[Array, Array]:
    """The mean tiles and each frame's gains, with little say for whatever passes in front."""
    xp = namespace_of(tiles)
    every = -(-tiles.shape[1] // _MEDIAN_FRAMES)
    lengths = xp.sqrt((tiles * tiles).sum((2, 3))) + np.float32(1e-3)
    gains = lengths / _median(lengths)[:, None]
    mean = _median(tiles[:, ::every] / gains[:, ::every, None, None])
    for _ in range(_ROUNDS):
        misses = tiles - gains[..., None, None] * mean[:, None]
        trust = 1 / (1 + (misses * misses).mean(2, keepdims=True) / np.float32(step * step))
        trust *= trust
        trusted, flat = trust * tiles, (len(tiles), tiles.shape[1], -1)
        fit = (trusted.reshape(flat) @ mean.reshape(len(tiles), -1, 1))[..., 0]
        gains = fit / (
            (trust[:, :, 0] @ (mean * mean).sum(1)[..., None])[..., 0] + np.float32(1e-9)
        )
        gains = xp.clip(gains, -8, 8)
        total = (gains[:, None] @ trusted.reshape(flat)).reshape(mean.shape)
        mean = total / ((gains * gains)[:, None] @ trust[:, :, 0] + np.float32(1e-20))
    return mean, gains


def fit_shared(tiles: Array, usual_gains: Array, axes: Array, step: float) -> Shared:
    """`usual_gains` has each frame's gain for the tiles where one of their own does not pay."""
    xp = namespace_of(tiles)
    count, frames = tiles.shape[:2]
    mean, gains = fit_mean(tiles, step)
    own, usual = (
        costs(tiles - each[..., None, None] * mean[:, None], axes, step)
        for each in (gains, usual_gains[None])
    )
    gains = xp.where(own + _WEIGHT_COST < usual, gains, usual_gains)
    deviations = tiles - gains[..., None, None] * mean[:, None]
    images, weights = [mean], [gains]

    flat = deviations.reshape(count, frames, -1)
    directions = leading_triplets(flat, min(MOST_EIGENIMAGES, frames // 2), _ROUGHLY)[0]
    cost = xp.minimum(own, usual).sum(1)
    paying = np.arange(count)
    for index in range(directions.shape[2]):
        which = xp.asarray(paying)
        direction = directions[which, :, index]
        image = (direction[:, None] @ flat[which]).reshape(-1, 1, *tiles.shape[2:])
        rest = deviations[which] - direction[..., None, None] * image
        rest_cost = costs(rest, axes, step).sum(1)
        price = costs(image, axes, step)[:, 0] + (_TILE_COST + _WEIGHT_COST * frames)
        pays = np.flatnonzero(to_host(rest_cost + price < cost[which]))
        if not len(pays):
            break
        paying, kept = paying[pays], xp.asarray(pays)
        which = which[kept]
        images.append(xp.zeros_like(mean))
        weights.append(xp.zeros_like(gains))
        images[-1][which], weights[-1][which] = image[kept, 0], direction[kept]
        deviations[which], cost[which] = rest[kept], rest_cost[kept]
    return Shared(xp.stack(images, 1), xp.stack(weights, 2), deviations)


def costs(tiles: Array, axes: Array, step: float) -> Array:
    """(tiles, frames): about what each will cost in bits and error together."""
    turned = (axes * np.float32(_COST_SCALE**0.5 / step)) @ tiles
    parts = components_of(turned.reshape(*tiles.shape[:2], -1, SIDE, SIDE))
    parts *= parts
    parts += 1
    return namespace_of(tiles).log2(parts, out=parts).sum((2, 3))


def _median(values: Array) -> Array:
    """The upper median along axis 1."""
    return namespace_of(values).sort(values, axis=1)[:, values.shape[1] // 2]

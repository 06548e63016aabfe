"""What `effort=max` adds to a header where it pays: the image's own basis, and a post-filter."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.patch.header import Header, pack_turn, step_pairs, transform_of
from eigenpress.codec.patch.planning import BIT_WORTH
from eigenpress.kernels.device import Array, namespace_of, to_host
from eigenpress.kernels.entropy.fields import signed_varints
from eigenpress.kernels.patch.bands import Components, filter_equations
from eigenpress.kernels.patch.basis import TURN_ONE
from eigenpress.kernels.patch.geometry import Grid
from eigenpress.kernels.patch.levels import Levels
from eigenpress.kernels.patch.post_filter import TAP_ONE, TAPS
from eigenpress.kernels.svd import principal_axes

# Below this many bits promised for each bit stored, an own basis is not worth a trial.
_LEAST_PROMISE = 2.0
# Each tap costs the decoder a pass over a plane, so it must remove this share of the error.
_LEAST_GAIN_A_TAP = 2.5e-4


def with_own_bases(
    headers: list[Header], components: Components, working: Array, grid: Grid
) -> list[Header]:
    """The headers, each with the singular vectors of its image's patches if they cost less."""
    xp = namespace_of(working)
    turns: list[dict[int, NDArray[Any]]] = [{} for _ in headers]
    prices = np.zeros(len(headers))
    for level, (grams, rows) in enumerate(components.grams()):
        grams = grams[..., 1:, 1:] + np.eye(grams.shape[-1] - 1) * 1e-3 * (
            rows[:, None, None, None] + 1
        )
        values, vectors = principal_axes(grams)
        diagonals = np.diagonal(grams, axis1=-2, axis2=-1)
        promised = rows * (np.log2(diagonals) - np.log2(values)).sum((1, 2)) / 2
        signs = np.where(np.diagonal(vectors, axis1=-2, axis2=-1) < 0, -TURN_ONE, TURN_ONE)
        whole = np.rint(vectors * signs[..., None]).astype(np.int32)
        for item in np.flatnonzero(promised > _LEAST_PROMISE * whole[0].size):
            if promised[item] > _LEAST_PROMISE * (price := 8 * len(pack_turn(whole[item]))):
                turns[item][level] = whole[item]
                prices[item] += price
    if not any(turns):
        return headers
    own = [replace(header, turns=turn) for header, turn in zip(headers, turns, strict=True)]
    steps = np.array([header.step for header in headers], np.float32)
    turned = Components(working, transform_of(own, xp, forward=True), grid, xp.asarray(steps))
    pairs = step_pairs(steps, False, xp)
    errors, bits = to_host(components.predict(pairs, False) - turned.predict(pairs, False)).T
    pays = bits + errors / (BIT_WORTH * steps**2) > prices * 1.5
    return [new if gain else old for new, old, gain in zip(own, headers, pays, strict=True)]


def with_filters(
    headers: list[Header], levels: Levels, working: Array, grid: Grid
) -> tuple[list[Header], NDArray[Any]]:
    """The headers, each with its least-squares filter if one pays, and the error removed."""
    xp = namespace_of(working)
    steps = step_pairs([header.step for header in headers], headers[0].trellis, xp)
    forward, back = (transform_of(headers, xp, forward=way) for way in (True, False))
    equations = to_host(filter_equations(working, forward, levels, steps, back.matrices, grid))
    grams, wanted = equations[..., :TAPS, :TAPS], equations[..., :TAPS, TAPS:]
    ridge = (1e-5 * np.trace(grams, axis1=-2, axis2=-1) + 1e-20)[..., None, None] * np.eye(TAPS)
    errors = equations[..., TAPS, TAPS].sum(1, keepdims=True)
    taps = _taps_that_pay(grams + ridge, wanted, _LEAST_GAIN_A_TAP * errors)
    taps = np.rint(taps.clip(-4, 4) * TAP_ONE) / TAP_ONE
    removed = (taps * (2 * wanted - grams @ taps)).sum((-2, -1))
    filtered = []
    for header, numbers, gains in zip(
        headers, (taps[..., 0] * TAP_ONE).astype(int), removed, strict=True
    ):
        bit = BIT_WORTH * header.step**2
        numbers[gains < 8 * TAPS * bit] = 0
        pays = gains[numbers.any(1)].sum() > 8 * len(signed_varints(numbers.ravel().tolist())) * bit
        gains *= numbers.any(1) * pays
        filtered.append(replace(header, taps=numbers if pays else None))
    return filtered, removed.sum(1)


def _taps_that_pay(grams: NDArray[Any], wanted: NDArray[Any], least: NDArray[Any]) -> NDArray[Any]:
    """Least squares, with taps chosen one by one while the best removes `least` more error."""
    chosen = np.zeros(grams.shape[:-1], bool)
    # What the chosen taps leave unexplained, of the other taps and of the error.
    left = np.concatenate([grams, wanted], axis=-1)
    for _ in range(TAPS):
        own = np.where(chosen, np.inf, left.diagonal(axis1=-2, axis2=-1))
        gains = left[..., TAPS] ** 2 / own
        best = (np.arange(TAPS) == gains.argmax(-1)[..., None]) & (gains > least[..., None])
        if not best.any():
            break
        row = best[..., None, :] @ left
        left -= row[..., :TAPS].swapaxes(-1, -2) * row * (best / own).sum(-1)[..., None, None]
        chosen |= best
    both = chosen[..., None] & chosen[..., None, :]
    return np.linalg.solve(np.where(both, grams, np.eye(TAPS)), wanted * chosen[..., None])

"""From an outlook and an aim: the axes that each image keeps, its lapping and its first step."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.patch.aims import Aim
from eigenpress.codec.patch.axes import COARSEST, FINEST, Axes
from eigenpress.codec.patch.domain import Domain
from eigenpress.codec.patch.forecast import STEPS, Forecast, at_steps
from eigenpress.codec.patch.outlook import Outlook

BIT_WORTH = 0.14
"""The squared error, in squared steps, that one more bit removes."""
# Noise puts a quarter of its levels among the finest quarter of components, and lapping adds to it.
_NOISY = 0.17
# Dropped axes may take this much of the error allowed, and the planes need the rest.
_MOST_DROPPED = 0.9


@dataclass(frozen=True)
class Plan:
    """Each array has a row for each item."""

    axes: list[Axes]
    steps: NDArray[Any]
    slopes: NDArray[Any]
    lapped: NDArray[np.bool_]
    dropped: NDArray[Any]
    """The squared error from the axes that are not kept."""


def plan(outlook: Outlook, aim: Aim, domain: Domain, shape: tuple[int, ...]) -> Plan:
    if outlook.scatter is None:
        steps, slopes = aim.first_steps(outlook.whole, domain, math.prod(shape))
        bits = np.full(shape[-1], COARSEST)
        axes = [Axes.nearest(*each, bits) for each in zip(outlook.means, outlook.axes, strict=True)]
        dropped = np.zeros(len(axes))
    else:
        steps, slopes, kept, lost = _plan_bands(outlook, outlook.scatter[0], aim, domain, shape)
        axes, dropped = [kept], np.array([lost])
    lapped = ~outlook.drawn & (at_steps(outlook.fine_shares, steps) < _NOISY)
    return Plan(axes, steps, slopes, lapped, dropped)


def _plan_bands(
    outlook: Outlook, scatter: NDArray[Any], aim: Aim, domain: Domain, shape: tuple[int, ...]
) -> tuple[NDArray[Any], NDArray[Any], Axes, float]:
    """For one image: keep the axes that remove more error than their bits would elsewhere."""
    pixels, channels, axes = shape[0] * shape[1], shape[2], outlook.axes[0]
    energies = np.maximum(((axes @ scatter) * axes).sum(1, keepdims=True), 1e-30)
    errors, plane_bits = outlook.planes.errors[0], outlook.planes.bits[0]
    # Rounding an axis should cost what rounding a component does, yet leave it nearly a unit.
    fineness = np.maximum(np.sqrt(energies) / STEPS, 8 * math.sqrt(channels))
    bits = np.clip(np.rint(np.log2(fineness)), COARSEST, FINEST).astype(int)
    axis_bits = channels * (bits + 2 - math.log2(channels) / 2)
    # An axis is fitted to this very noise, so it looks better than it is: its bits count twice.
    pays = errors[:, -1:] - errors > BIT_WORTH * STEPS**2 * (plane_bits + 2 * axis_bits)
    # The sample can miss what is rare, but the energies are those of all pixels.
    pays |= energies > 0.1 * pixels * STEPS**2
    pays[0] = True
    forecast = Forecast(np.where(pays, errors, energies), pays * (plane_bits + axis_bits))
    steps, slopes = aim.first_steps(Forecast.together([forecast]), domain, pixels * channels)

    allowed = np.inf
    if aim.kind == "squared_error":
        allowed = _MOST_DROPPED * aim.working_errors(domain, pixels * channels)[0]
    for at in range(int(np.searchsorted(STEPS[:-1], steps[0])), -1, -2):
        kept = Axes.nearest(outlook.means[0], axes[pays[:, at]], bits[pays[:, at], at])
        shift = outlook.means[0] - kept.rows[0]
        moved = scatter + pixels * np.outer(shift, shift)
        span = np.linalg.qr(kept.rows[1:].T.astype(float))[0]
        dropped = max(float(np.trace(moved) - ((moved @ span) * span).sum()), 0.0)
        if dropped <= allowed:
            break
    return steps, slopes, kept, dropped

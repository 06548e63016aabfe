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
from eigenpress.codec.patch.stack import Stack
from eigenpress.kernels.device import to_host
from eigenpress.kernels.patch.geometry import TILE
from eigenpress.kernels.patch.sampling import share_at_ends

BIT_WORTH = 0.14
"""The squared error, in squared steps, that one more bit removes."""
# Noise puts a quarter of its levels among the finest quarter of components, and lapping adds to it.
_NOISY = 0.17
# Dropped axes may take this much of the error allowed, and the planes need the rest.
_MOST_DROPPED = 0.9
# The forecast is for the unweighted basis.
_WEIGHTED_STEP = 1.35


@dataclass(frozen=True)
class Plan:
    """Each array has a row for each item."""

    axes: list[Axes]
    steps: NDArray[Any]
    slopes: NDArray[Any]
    lapped: NDArray[np.bool_]
    weighted: NDArray[np.bool_]
    error_shares: NDArray[Any]
    """What the picture's squared error will be, as a share of the components'."""
    dropped: NDArray[Any]
    """The squared error from the axes that are not kept."""


def plan(outlook: Outlook, stack: Stack) -> Plan:
    aim, domain, shape = stack.aim, stack.domain, stack.pixels.shape[1:]
    if outlook.scatter is None:
        steps, slopes = aim.first_steps(outlook.whole, domain, stack.samples)
        bits = np.full(shape[-1], COARSEST)
        axes = [Axes.nearest(*each, bits) for each in zip(outlook.means, outlook.axes, strict=True)]
        dropped = np.zeros(len(axes))
    else:
        steps, slopes, kept, lost = _plan_bands(outlook, outlook.scatter[0], aim, domain, shape)
        axes, dropped = [kept], np.array([lost])
    lapped = ~outlook.drawn & (at_steps(outlook.fine_shares, steps) < _NOISY)
    if stack.lapped is not None:
        lapped[:] = stack.lapped
    # Weighting is for pictures that people look at, and `max` is for the smallest file.
    is_picture = outlook.scatter is None and domain.is_direct and aim.has_window
    weighted = lapped & (is_picture and not stack.thorough)
    steps = steps * np.where(weighted, _WEIGHTED_STEP, 1)
    return Plan(
        axes, steps, slopes, lapped, weighted, _error_shares(stack, lapped, weighted), dropped
    )


def _error_shares(stack: Stack, lapped: NDArray[Any], weighted: NDArray[Any]) -> NDArray[Any]:
    """The numbers here were fitted on the training photos."""
    _, height, width, _ = stack.pixels.shape
    # An image's rim is not lapped, so errors there count for more.
    rim = 1.3 * (1 / max(height, TILE) + 1 / max(width, TILE))
    shares = (1 + lapped * rim) * np.where(weighted, 1.017, 1)
    if stack.domain.dtype == np.uint8:
        # Clipping takes back the errors that lead past black or white.
        ends = to_host(share_at_ends(stack.pixels))
        shares *= 1 - 0.04 * ends / (ends + 0.02) - 0.1 * ends
    return np.asarray(shares)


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

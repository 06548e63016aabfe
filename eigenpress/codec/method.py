"""What the encoder hands to a lossy method, and what it gets back.

A method is a module with two functions:

    encode(batch: Batch) -> list[Coded | TargetError]
    decode(payload: bytes, layout: Layout, xp: ModuleType, frames: range) -> Array

`decode` gives (len(frames), height, width, channels) and raises `FormatError` on a bad payload.
`patch`, which `auto` weighs against others, also has `forecast_bytes(batch: Batch) -> list[float]`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenpress.options import Effort


@dataclass(frozen=True)
class Layout:
    """The samples that a payload stands for. Decoded values are clipped to [low, high]."""

    frames: int
    height: int
    width: int
    channels: int
    dtype: np.dtype[Any]
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Goal:
    """A target in the samples' own units. Exactly one field is set."""

    squared_error: tuple[float, ...] | None = None
    """For each frame, the most that its counted samples' squared errors may add up to."""
    max_error: float | None = None
    payload_bytes: int | None = None
    rank: int | None = None
    energy: float | None = None


@dataclass(frozen=True, kw_only=True)
class Batch:
    """Images of one shape and type with one kind of goal, on the device that will code them."""

    pixels: Any
    """(images, frames, height, width, channels): no alpha, all finite, holes filled smoothly."""
    counted: Any | None
    """Booleans that broadcast against `pixels`, false where error is free; None if all count."""
    layouts: list[Layout]
    goals: list[Goal]
    effort: Effort


@dataclass(frozen=True, kw_only=True)
class Coded:
    """One image's payload, which meets its goal."""

    payload: bytes
    decoded: Any
    """What `decode` gives for `payload`, still on the device."""
    predicted_errors: list[float]
    """For each frame, the Frobenius error that was known before reconstructing."""
    ranks: list[int] | None = None
    singular_values: list[float] | None = None
    energy_kept: float | None = None
    curve: list[tuple[float, float]] | None = None
    """Predicted (payload bytes, rmse) at other settings, by rising size."""
    basis: str | None = None
    stored_numbers: int | None = None

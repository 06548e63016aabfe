"""What stands before an image's coded levels, and the decoding that it describes."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.patch.axes import Axes
from eigenpress.codec.patch.domain import FAR, Domain
from eigenpress.kernels.device import Array, namespace_of
from eigenpress.kernels.entropy.fields import FieldReader, damaged, signed_varints, sized, varints
from eigenpress.kernels.entropy.integers import pack_rows, unpack_rows
from eigenpress.kernels.patch.bands import Transform, rebuild
from eigenpress.kernels.patch.basis import TURN_ONE, Basis, built_in_basis
from eigenpress.kernels.patch.coding import Coding
from eigenpress.kernels.patch.geometry import LEVELS, Grid
from eigenpress.kernels.patch.levels import Levels
from eigenpress.kernels.patch.model import built_in_model
from eigenpress.kernels.patch.post_filter import FILTERED_PLANES, TAP_ONE, TAPS
from eigenpress.kernels.patch.trellis import TRELLIS_STEP

_LAPPED, _WEIGHTED, _TRELLIS, _PREDICT_MEANS, _FILTERED, _FIRST_TURNED = (1 << n for n in range(6))


@dataclass(frozen=True, kw_only=True)
class Header:
    axes: Axes
    step: float
    lane_rows: int
    lapped: bool
    weighted: bool
    trellis: bool
    predict_means: bool
    turns: dict[int, NDArray[Any]] = field(default_factory=dict)
    """The image's own basis, for the levels that have one: see `Basis.turned`."""
    taps: NDArray[Any] | None = None
    """The post-filter, in units of 1 / TAP_ONE."""

    @property
    def basis(self) -> Basis:
        built_in = built_in_basis(self.lapped, self.weighted)
        return built_in.turned(self.turns) if self.turns else built_in

    def coding(self, height: int, width: int) -> Coding:
        grid = Grid(height, width, self.axes.planes)
        return Coding(grid, self.lane_rows, built_in_model(self.trellis), self.predict_means)

    def to_bytes(self) -> bytes:
        flags = self.lapped * _LAPPED | self.weighted * _WEIGHTED | self.trellis * _TRELLIS
        flags |= self.predict_means * _PREDICT_MEANS | (self.taps is not None) * _FILTERED
        flags |= sum(_FIRST_TURNED << level for level in self.turns)
        parts = [
            varints([flags, self.lane_rows]),
            struct.pack("<f", self.step),
            self.axes.to_bytes(),
        ]
        parts += [pack_turn(self.turns[level]) for level in sorted(self.turns)]
        if self.taps is not None:
            parts.append(signed_varints(self.taps.ravel().tolist()))
        return b"".join(parts)

    @classmethod
    def read(cls, reader: FieldReader, channels: int) -> "Header":
        flags = reader.varint(highest=(_FIRST_TURNED << LEVELS) - 1)
        lane_rows = reader.varint(1, 2**31)
        (step,) = reader.unpack("<f")
        if not 1 / FAR < step < FAR:
            raise damaged("its step is out of range")
        axes = Axes.read(reader, channels)
        turned = [level for level in range(LEVELS) if flags & _FIRST_TURNED << level]
        turns = {level: _read_turn(reader, level) for level in turned}
        taps = None
        if flags & _FILTERED:
            taps = np.array(reader.signed_varints(min(axes.planes, FILTERED_PLANES) * TAPS))
        return cls(
            axes=axes,
            step=step,
            lane_rows=lane_rows,
            lapped=bool(flags & _LAPPED),
            weighted=bool(flags & _WEIGHTED),
            trellis=bool(flags & _TRELLIS),
            predict_means=bool(flags & _PREDICT_MEANS),
            turns=turns,
            taps=taps,
        )


def pack_turn(turn: NDArray[Any]) -> bytes:
    size = turn.shape[-1]
    change = turn - TURN_ONE * np.eye(size, dtype=np.int32)
    return sized(pack_rows([change.reshape(-1, size)])[0])


def _read_turn(reader: FieldReader, level: int) -> NDArray[Any]:
    size = (8 << level) - 1
    change = unpack_rows(reader.sized(), 2 * size, size, np).reshape(2, size, size)
    if np.abs(change).max() > 2 * TURN_ONE:
        raise damaged("its basis is out of range")
    return np.asarray(change + TURN_ONE * np.eye(size, dtype=np.int32))


def step_pairs(steps: Sequence[float] | NDArray[Any], trellis: bool, xp: ModuleType) -> Array:
    """For each item, the step of its patches' means and that of their other components."""
    shares = np.array([1, TRELLIS_STEP if trellis else 1], np.float32)
    return xp.asarray(np.array(steps, np.float32)[:, None] * shares)


def transform_of(headers: Sequence[Header], xp: ModuleType, *, forward: bool) -> Transform:
    rows = np.stack([header.axes.rows for header in headers])
    weights = rows[:, 1:].swapaxes(1, 2)
    if forward:
        # The least-squares inverse undoes what rounding did to the stored axes.
        axes = rows[:, 1:].astype(float)
        weights = np.linalg.solve(axes @ axes.swapaxes(1, 2), axes)
    matrices = [h.basis.analysis if forward else h.basis.synthesis for h in headers]
    parts = rows[:, 0], weights, np.stack(matrices)
    return Transform(*(xp.asarray(np.ascontiguousarray(part, np.float32)) for part in parts))


def rebuilt(headers: Sequence[Header], levels: Levels, grid: Grid, domain: Domain) -> Array:
    """The samples that a stack's levels decode to."""
    xp = namespace_of(levels.values)
    transform = transform_of(headers, xp, forward=False)
    steps = step_pairs([header.step for header in headers], headers[0].trellis, xp)
    filters = None
    if any(header.taps is not None for header in headers):
        taps = np.zeros((len(headers), min(grid.planes, FILTERED_PLANES), TAPS), np.float32)
        for row, header in zip(taps, headers, strict=True):
            if header.taps is not None:
                row[:] = header.taps.reshape(row.shape) / TAP_ONE
        filters = xp.asarray(taps)
    shape = len(headers), grid.height, grid.width, transform.means.shape[1]
    working = xp.empty(shape, domain.dtype if domain.is_direct else np.float32)
    rebuild(levels, steps, transform, filters, grid, xp.asarray(domain.working_limits()), working)
    return domain.to_samples(working)

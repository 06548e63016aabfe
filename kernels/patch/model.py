"""The built-in tables, as `training/patch.py` fitted them."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.kernels.device import Array
from eigenpress.kernels.entropy.codebook import Codebook, family
from eigenpress.kernels.entropy.tokens import log_bin
from eigenpress.kernels.patch import contexts
from eigenpress.kernels.patch.scan import SCAN_COLUMNS, SCAN_INDICES, SCAN_LEVELS, SCAN_ROWS

TABLES_FILE = Path(__file__).with_name("tables.npz")
TABLES_ID = 1
MODEL_TABLES = ("weights", "gains", "frequencies")

_DIAGONAL_CLASSES = np.searchsorted([2, 3, 4, 6, 8, 12, 18, 28], SCAN_ROWS + SCAN_COLUMNS, "right")
_EDGE_CLASSES = np.where(SCAN_ROWS == 0, 1, 2 * (SCAN_COLUMNS == 0))
PLACE_CLASSES = (SCAN_LEVELS * 9 + _DIAGONAL_CLASSES) * 3 + _EDGE_CLASSES
"""Components of one class share their weights."""
CLASSES = 3 * 9 * 3


@dataclass(frozen=True, eq=False)
class Model:
    """What predicts and codes the levels of one kind of quantiser."""

    trellis: bool
    weights: NDArray[np.int16]
    """(2, CLASSES, EVIDENCE): for the first plane, and for the others."""
    gains: NDArray[np.int16]
    """(LEVELS, MEAN_GAINS): how far a patch's first components move its edges."""
    frequencies: NDArray[np.uint16]
    """One table for each context."""
    _placed: dict[ModuleType, tuple[Array, Array]] = field(default_factory=dict, repr=False)

    @cached_property
    def codebook(self) -> Codebook:
        defaults = np.arange(len(self.frequencies), dtype=np.int16) + len(family())
        tables = np.concatenate([family(), self.frequencies])
        return Codebook(tables, defaults, contexts.FIRST_SIGNED_CONTEXT)

    def on(self, xp: ModuleType) -> tuple[Array, Array]:
        """A row for each component of each level, and the gains."""
        if xp not in self._placed:
            rows = np.zeros((2, len(PLACE_CLASSES), contexts.MODEL_ROW), np.int16)
            rows[..., : contexts.EVIDENCE] = self.weights[:, PLACE_CLASSES]
            window = (SCAN_ROWS + 2) * contexts.WINDOW_STRIDE + SCAN_COLUMNS + 2
            rows[..., contexts.WINDOW_PLACE] = SCAN_LEVELS * contexts.WINDOW_AREA + window
            summary = (SCAN_ROWS >> SCAN_LEVELS) * 8 + (SCAN_COLUMNS >> SCAN_LEVELS)
            rows[..., contexts.SUMMARY_PLACE] = summary
            rows[..., contexts.LOG_RANK] = [log_bin(16 * int(n), 4) for n in SCAN_INDICES]
            self._placed[xp] = xp.asarray(rows), xp.asarray(self.gains)
        return self._placed[xp]


@cache
def built_in_tables() -> dict[str, NDArray[Any]]:
    with np.load(TABLES_FILE) as stored:
        return dict(stored)


@cache
def built_in_model(trellis: bool) -> Model:
    tables, kind = built_in_tables(), "trellis" if trellis else "plain"
    weights, gains, frequencies = (tables[f"{kind}_{name}"] for name in MODEL_TABLES)
    return Model(trellis, weights, gains, frequencies)

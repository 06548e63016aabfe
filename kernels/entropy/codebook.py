"""The fixed distributions that tokens are coded with."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenpress.kernels.device import Array
from eigenpress.kernels.entropy.tokens import TOKENS

PRECISION = 15
"""A table's frequencies are each 1 or more, and add up to 2**PRECISION."""
HINT_SHIFT = PRECISION - 8

FAMILY_FILE = Path(__file__).with_name("family.npz")
FAMILY_SCALES = 96
FAMILY_SCALES_AN_OCTAVE = 3
FAMILY_SCALE_OF_ONE = 30
"""Table `shape × FAMILY_SCALES + s` has a mean magnitude of 2**((s − 30) / 3)."""


class Tables(NamedTuple):
    """A codebook's arrays on one device."""

    starts: Array
    """(tables, TOKENS + 1): each token's first slot."""
    hints: Array
    """(tables, 256): the first token in each 256th of the slots."""
    costs: Array
    """(TOKENS, tables): bits."""
    defaults: Array


@dataclass(frozen=True, eq=False)
class Codebook:
    """Tables, and the one that each context uses unless a stream names another."""

    frequencies: NDArray[Any]
    defaults: NDArray[np.int16]
    first_signed: int = 0
    """Contexts before this one hold counts, which have no sign."""
    _placed: dict[ModuleType, Tables] = field(default_factory=dict, repr=False)

    def on(self, xp: ModuleType) -> Tables:
        if xp not in self._placed:
            starts = np.pad(np.cumsum(self.frequencies, axis=1), ((0, 0), (1, 0)))
            tokens = np.tile(np.arange(TOKENS, dtype=np.uint8), len(starts))
            hints = np.repeat(tokens, np.diff(-(-starts.astype(int) >> HINT_SHIFT)).ravel())
            costs = PRECISION - np.log2(self.frequencies.T, dtype=np.float32, order="C")
            arrays = starts.astype(np.uint16), hints.reshape(len(starts), -1), costs, self.defaults
            self._placed[xp] = Tables(*map(xp.asarray, arrays))
        return self._placed[xp]


@cache
def family() -> NDArray[np.uint16]:
    """Magnitudes' distributions in four shapes, by rising tail: normal, logistic, Laplace, t."""
    with np.load(FAMILY_FILE) as stored:
        return np.asarray(stored["frequencies"])

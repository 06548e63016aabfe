"""The matrices that take patches to components and back, and the lapping filter's.

A basis is separable: for each level, one set of vectors down a patch and one across it. They are
whole numbers of 2**-14, so that every decoder holds the same ones.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.kernels.patch.geometry import LEVELS
from eigenpress.kernels.patch.model import built_in_tables

ONE = 2**14
TURN_ONE = 2**7


@dataclass(frozen=True, eq=False)
class Basis:
    vectors: tuple[NDArray[Any], ...]
    """For each level, (2, side, side): the vectors down and across, one a row."""
    unlap: NDArray[Any]
    lengths: tuple[NDArray[Any], ...]
    """For each level, each vector's length in 128ths. A shorter one is quantised more finely."""

    @cached_property
    def synthesis(self) -> NDArray[np.float32]:
        return _laid_out([each / ONE for each in self.vectors], self.unlap / ONE)

    @cached_property
    def analysis(self) -> NDArray[np.float32]:
        inverses = [np.linalg.inv(each / ONE) for each in self.vectors]
        shares = [np.outer(each, each).ravel() ** 2 / TURN_ONE**4 for each in self.lengths]
        matrices = _laid_out(inverses, np.linalg.inv(self.unlap / ONE))
        return np.concatenate([matrices, *shares], dtype=np.float32)

    def turned(self, turns: dict[int, NDArray[Any]]) -> "Basis":
        """With some levels' vectors, all but the constant one, mixed in 128ths."""
        vectors = [each.astype(np.int64) for each in self.vectors]
        for level, turn in turns.items():
            vectors[level][:, 1:] = turn @ vectors[level][:, 1:] // TURN_ONE
        return replace(self, vectors=tuple(vectors))


def _laid_out(vectors: list[NDArray[Any]], lap: NDArray[Any]) -> NDArray[np.float32]:
    """In the order that `products` names."""
    parts = [*(down.T for down, _ in vectors), *(across for _, across in vectors), lap, lap.T]
    return np.concatenate([part.ravel() for part in parts]).astype(np.float32)


@cache
def built_in_basis(lapped: bool, weighted: bool = False) -> Basis:
    """A weighted basis spends more on coarse detail, where the eye minds errors most."""
    tables, kind = built_in_tables(), "lapped" if lapped else "unlapped"
    lengths = tuple(
        tables[f"lengths{level}"].astype(int) if weighted else np.full(8 << level, TURN_ONE)
        for level in range(LEVELS)
    )
    vectors = (
        tables[f"{kind}_basis{level}"] * each[:, None] // TURN_ONE
        for level, each in enumerate(lengths)
    )
    unlap = tables["unlap"] if lapped else ONE * np.eye(8)
    return Basis(tuple(np.stack([each, each]) for each in vectors), unlap, lengths)

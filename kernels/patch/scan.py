"""The order of a patch's components, by rising frequency: diagonals, each from its top row.

Every table has an entry for each component of each level, from `level_start(level)`.
"""

from functools import cache
from types import ModuleType
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenpress.kernels.device import Array
from eigenpress.kernels.patch.geometry import LEVELS, TILE

_SIDES = [8 << level for level in range(LEVELS)]


def _places(side: int) -> NDArray[np.int64]:
    rows, columns = np.divmod(np.arange(side * side), side)
    return np.lexsort((rows, rows + columns))


SCAN_LEVELS = np.repeat(np.arange(LEVELS), np.square(_SIDES))
SCAN_INDICES = np.concatenate([np.arange(side * side) for side in _SIDES])
_PLACES = np.concatenate([_places(side) for side in _SIDES])
SCAN_ROWS, SCAN_COLUMNS = np.divmod(_PLACES, 8 << SCAN_LEVELS)


class ScanTables(NamedTuple):
    places: Array
    """Where each component lies in its patch."""
    wide_places: Array
    """The same, in rows as wide as a tile."""
    ranks: Array
    """For each place, the rank that just keeps it."""


@cache
def scan_tables(xp: ModuleType) -> ScanTables:
    ranks = np.concatenate([np.argsort(_places(side)) + 1 for side in _SIDES])
    tables = _PLACES, SCAN_ROWS * TILE + SCAN_COLUMNS, ranks
    return ScanTables(*(xp.asarray(table.astype(np.int32)) for table in tables))

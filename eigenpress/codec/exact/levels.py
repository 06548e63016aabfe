"""Deep samples that take few values, such as 8-bit data saved as floats, as a table and indices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_LEVELS = 2**16
_TRIAL_SAMPLES = 4096
# Below this many uses of a level, its entry costs more than its indices save.
_MIN_USES = 16


def index_type(levels: int) -> np.dtype[Any]:
    return np.dtype(np.uint8 if levels <= 256 else np.uint16)


def tabulate(strip: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """The rising table of values, and each sample's place in it; None if that gains nothing."""
    if strip.itemsize == 1:
        return None
    keys = _in_order(strip.view(f"i{strip.itemsize}"), strip.dtype)
    trial = keys.reshape(-1)[:: max(1, keys.size // _TRIAL_SAMPLES)]
    if len(np.unique(trial)) > 0.98 * len(trial):
        return None
    table = np.unique(keys)
    is_dense = strip.dtype.kind != "f" and int(table[-1]) - int(table[0]) < 2 * len(table)
    if len(table) > min(MAX_LEVELS, keys.size // _MIN_USES) or (is_dense and len(table) > 256):
        return None
    indices = np.searchsorted(table, keys).astype(index_type(len(table)))
    return _in_order(table, strip.dtype).view(strip.dtype), indices


def _in_order(words: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Bit patterns changed so that they sort as their values do. It is its own inverse."""
    bounds = np.iinfo(words.dtype)
    if dtype.kind == "f":
        return np.asarray(words ^ ((words >> (bounds.bits - 1)) & bounds.max))
    return words ^ bounds.min if dtype.kind == "u" else words

"""The built-in tables."""

from pathlib import Path

import numpy as np


def _load(name):
    with np.load(Path(__file__).parents[2] / name) as arrays:
        return {key: array.astype(np.int64) for key, array in arrays.items()}


FAMILY = _load("kernels/entropy/family.npz")["frequencies"].tolist()
TABLES = _load("kernels/patch/tables.npz")

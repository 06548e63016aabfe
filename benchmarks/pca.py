"""`pca` beside scikit-learn's `PCA` with its own choice of solver, on one core."""

import argparse
from functools import partial

import numpy as np
from sklearn.decomposition import PCA

from benchmarks.common import best_seconds, keep_to_one_core, print_table
from eigenpress import pca

PROBLEMS = [
    ((256, 200, 8), 2),
    ((256, 1000, 32), 8),
    ((256, 40, 400), 8),
    ((1, 100_000, 200), 20),
    ((1, 100_000, 200), None),
]


def observations(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Correlated features, with spreads from 1 down to 0.05 about a mean of 10."""
    random, features = np.random.default_rng(0), shape[-1]
    axes = np.linalg.qr(random.standard_normal((features, features)))[0]
    mixing = (np.geomspace(1, 0.05, features)[:, None] * axes).astype(np.float32)
    return (random.standard_normal(shape, np.float32) @ mixing + 10).astype(dtype)


def one_by_one(stack: np.ndarray, components: int | None) -> list[PCA]:
    return [PCA(components).fit(problem) for problem in stack]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    keep_to_one_core()
    rows = []
    for shape, components in PROBLEMS:
        for dtype in (np.float64, np.float32):
            stack = observations(shape, dtype)
            ours, theirs = (
                best_seconds(partial(fit, stack, components), patience=0.4)
                for fit in (pca, one_by_one)
            )
            times = f"{1000 * ours:.1f}", f"{1000 * theirs:.1f}", f"{theirs / ours:.2f}×"
            rows.append(["×".join(map(str, shape)), dtype.__name__, components or "all", *times])
    header = ["problems × rows × features", "type", "components", "pca", "scikit-learn", "ratio"]
    print_table("Milliseconds to fit", header, rows)


if __name__ == "__main__":
    main()

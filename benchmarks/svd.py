"""`truncated_svd` beside numpy, scikit-learn and SciPy, on one core, on planes of photos."""

import argparse
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from scipy.sparse.linalg import svds
from sklearn.utils.extmath import randomized_svd

from benchmarks.common import best_seconds, images_in, keep_to_one_core, print_table
from eigenpress import truncated_svd

RANKS = (16, 64)
FULL = "numpy.linalg.svd"
SOLVERS = {
    "truncated_svd": lambda plane, rank: truncated_svd(plane, rank)[:3],
    "PROPACK": lambda plane, rank: svds(plane, rank, solver="propack", rng=0),
    "randomized_svd": lambda plane, rank: randomized_svd(plane, rank, random_state=0),
}


def measure(planes: list[np.ndarray], rank: int, full_seconds: float) -> tuple[list[str], float]:
    """A row of the table, and our speed over the fastest peer's."""
    times: dict[str, list[float]] = {name: [] for name in SOLVERS}
    excesses = []
    for plane in planes:
        for name, solve in SOLVERS.items():
            times[name].append(best_seconds(partial(solve, plane, rank), patience=0.03))
        exact = plane.astype(np.float64)
        gram = exact @ exact.T if len(exact) < exact.shape[1] else exact.T @ exact
        least = np.linalg.eigvalsh(gram)[:-rank].sum() ** 0.5
        u, s, vt, _ = truncated_svd(plane, rank)
        excesses.append(np.linalg.norm(exact - u * s @ vt) / least - 1)
    ours, *peers = [*map(geometric_mean, times.values()), full_seconds]
    ratio = min(peers) / ours
    cells = [f"{1000 * seconds:.1f}" for seconds in (ours, *peers)]
    return [*cells, f"{ratio:.2f}×", f"{max(excesses):.2%}"], ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="each gives a pair of rows")
    folders = parser.parse_args().folders
    keep_to_one_core()
    rows, ratios = [], []
    for folder in folders:
        photos = images_in(folder).values()
        planes = [photo[..., n % 3].astype(np.float32) for n, photo in enumerate(photos)]
        # Its time depends on neither the rank nor the content, and it is slow.
        full_seconds = best_seconds(partial(np.linalg.svd, planes[0], full_matrices=False))
        label = f"{len(planes)} of {np.mean([plane.size for plane in planes]) / 1e6:.1f} MP"
        for rank in RANKS:
            cells, ratio = measure(planes, rank, full_seconds)
            rows.append([label, rank, *cells])
            ratios.append(ratio)
    header = [
        "planes",
        "k",
        *SOLVERS,
        FULL,
        "over the fastest peer",
        "worst error over the optimum",
    ]
    print_table("Milliseconds a float32 plane, geometric mean", header, rows)
    print(f"\nGeometric mean over the fastest peer: {geometric_mean(ratios):.2f}×")


if __name__ == "__main__":
    main()

"""The lapping filter, and the built-in bases: the SVD of the rows of the training patches."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, linalg

from eigenpress.kernels.patch.basis import ONE, TURN_ONE
from eigenpress.kernels.patch.geometry import LEVELS, TILE
from eigenpress.kernels.patch.lapping import REACH
from eigenpress.kernels.svd import principal_axes

# How much the filter stretches the smoothest difference across a border. More hides borders
# better; much more costs size.
STRETCH = 1.38
# The weighted basis: the length of its coarsest vectors, and the frequency where they are half way
# back to 1. They trade size at equal PSNR for size at equal SSIMULACRA2 on the training photos.
COARSEST_LENGTH, KNEE = 0.72, 0.2


def lap_filter() -> NDArray[Any]:
    """The pre-filter of the time-domain lapped transform."""
    same, flip = np.eye(REACH), np.eye(REACH)[::-1]
    butterfly = np.block([[same, flip], [flip, -same]]) / np.sqrt(2)
    second, fourth = (fft.dct(same, kind, norm="ortho", axis=0) for kind in (2, 4))
    differences = flip @ second.T @ np.diag([STRETCH, 1.1, 1, 1]) @ fourth @ flip
    return np.asarray(butterfly @ linalg.block_diag(same, differences) @ butterfly)


def fit_bases(photos: list[NDArray[Any]]) -> dict[str, NDArray[Any]]:
    tables = {"unlap": _whole(np.linalg.inv(lap_filter()))}
    for kind, lap in (("lapped", lap_filter()), ("unlapped", np.eye(2 * REACH))):
        for level in range(LEVELS):
            tables[f"{kind}_basis{level}"] = _whole(_fit_basis(photos, 8 << level, lap))
    for level in range(LEVELS):
        frequencies = (np.arange(8 << level) + 0.5) / (8 << level)
        frequencies[0] = 0.5 / 8  # Means of all levels are predicted from each other.
        lengths = 1 - (1 - COARSEST_LENGTH) / (1 + (frequencies / KNEE) ** 2)
        tables[f"lengths{level}"] = np.rint(lengths * TURN_ONE).astype(np.int16)
    return tables


def _fit_basis(photos: list[NDArray[Any]], side: int, lap: NDArray[Any]) -> NDArray[Any]:
    width = side + 2 * REACH
    window = linalg.block_diag(lap, np.eye(side - 2 * REACH), lap)
    cosines = fft.dct(np.eye(side), norm="ortho", axis=0)
    to_detail = cosines[1:] @ window[REACH:-REACH]
    gram = np.zeros((side - 1, side - 1))
    for photo in photos:
        for plane in (photo.mean(2), photo.mean(2).T):
            rows = np.lib.stride_tricks.sliding_window_view(plane, width, 1)[::4, ::TILE]
            detail = rows.reshape(-1, width) @ to_detail.T
            # Bits grow with the logarithm of contrast, so strong edges must not decide alone.
            detail /= np.sqrt((detail**2).mean(1, keepdims=True) + 25)
            gram += detail.T @ detail
    # A patch is as likely as its mirror image, so even and odd vectors do not mix.
    parity = np.arange(side - 1) % 2
    turn = np.zeros_like(gram)
    for kind in (0, 1):
        block = np.ix_(parity == kind, parity == kind)
        turn[block] = principal_axes(gram[block])[1]
    vectors = np.vstack([cosines[0], np.sign(np.diag(turn))[:, None] * turn @ cosines[1:]])
    # With unit length after unlapping, a component's error is the picture's error.
    unlapped = np.pad(vectors, ((0, 0), (REACH, REACH))) @ np.linalg.inv(window).T
    lengths = np.linalg.norm(unlapped, axis=1, keepdims=True)
    lengths[0] = 1
    return np.asarray(vectors / lengths)


def _whole(matrix: NDArray[Any]) -> NDArray[np.int16]:
    return np.rint(matrix * ONE).astype(np.int16)

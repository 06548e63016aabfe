"""The contexts of a patch's symbols, from what a decoder already knows. All of it is integers."""

from eigenpress.kernels.device import Array
from eigenpress.kernels.entropy.tokens import log_bin
from eigenpress.kernels.lanes import routine
from eigenpress.kernels.patch.geometry import LEVELS
from eigenpress.kernels.patch.tilt import MOST_TILT, TILTS

_SPLIT_CONTEXTS = 5 * 4
_RANK_BINS = 21
_MEAN_BINS = 32
_LEVEL_BINS = 64
_ZONES = 4

FIRST_QUARTERS_CONTEXT = _SPLIT_CONTEXTS
_FIRST_TILT_CONTEXT = 2 * _SPLIT_CONTEXTS
_FIRST_RANK_CONTEXT = _FIRST_TILT_CONTEXT + 3 * TILTS
FIRST_SIGNED_CONTEXT = _FIRST_RANK_CONTEXT + LEVELS * 4 * _RANK_BINS
FIRST_LEVEL_CONTEXT = FIRST_SIGNED_CONTEXT + 2 * _MEAN_BINS
LEVEL_CONTEXTS = _ZONES * _LEVEL_BINS
"""For one quantiser. The trellis has a second set, for its odd states."""

# A component's row in the model: the weights of its evidence, then three facts about its place.
EVIDENCE = 10
WINDOW_PLACE, SUMMARY_PLACE, LOG_RANK = EVIDENCE, EVIDENCE + 1, EVIDENCE + 2
MODEL_ROW = 16

WINDOW_STRIDE = 36
WINDOW_AREA = WINDOW_STRIDE * WINDOW_STRIDE
"""Each level has a window for magnitudes, whose border stays zero."""
LOUDEST = 2047


@routine
def fineness(split: int) -> int:
    return min(split, 1) + int(split > 1)


@routine
def split_context(above: int, left: int, earlier_plane: int) -> int:
    """From the fineness of other tiles; `earlier_plane` is −1 in the first plane."""
    return (above + left) * 4 + earlier_plane + 1


@routine
def tilt_context(above: int, left: int, kind: int) -> int:
    """`kind` is 0 for a tile's first number; for its second, 1 after a zero, else 2."""
    total = above + left
    return _FIRST_TILT_CONTEXT + kind * TILTS + MOST_TILT + ((total + int(total > 0)) >> 1)


@routine
def rank_context(level: int, around: int, earlier_plane: int) -> int:
    """From other patches' ranks, scaled to 32×32: the sums of four beside it, and two before it."""
    kind = 0
    if earlier_plane >= 0:
        kind = 1 + int(earlier_plane >= 96) + int(earlier_plane >= 640)
    expected = min(log_bin(around >> (6 - 2 * level), 1), _RANK_BINS - 1)
    return _FIRST_RANK_CONTEXT + (level * 4 + kind) * _RANK_BINS + expected


@routine
def mean_context(plane: int, doubt: int) -> int:
    return (
        FIRST_SIGNED_CONTEXT + min(plane, 1) * _MEAN_BINS + min(log_bin(doubt, 1), _MEAN_BINS - 1)
    )


@routine
def level_context(
    row: Array, magnitudes: Array, recent: int, around: Array, earlier_plane: Array, to_end: int
) -> int:
    """From the magnitude that the evidence predicts, and how near the patch's rank it stands."""
    at, cell = int(row[WINDOW_PLACE]), int(row[SUMMARY_PLACE])
    askew = int(magnitudes[at + WINDOW_STRIDE - 2]) + int(magnitudes[at - 2 * WINDOW_STRIDE + 1])
    expected = (
        int(row[0]) * 16
        + int(row[1]) * int(magnitudes[at - 1])
        + int(row[2]) * int(magnitudes[at - WINDOW_STRIDE])
        + int(row[3]) * int(magnitudes[at - 2])
        + int(row[4]) * int(magnitudes[at - 2 * WINDOW_STRIDE])
        + int(row[5]) * askew
        + int(row[6]) * recent
        + int(row[7]) * int(around[cell])
        + int(row[8]) * int(earlier_plane[cell])
        + int(row[9]) * to_end
    )
    zone = int(to_end >= 12) + int(to_end >= 40)
    return (
        FIRST_LEVEL_CONTEXT + zone * _LEVEL_BINS + min(log_bin(expected >> 9, 2), _LEVEL_BINS - 1)
    )


@routine
def as_last(context: int) -> int:
    """The context for a patch's last level, which is never zero."""
    return context + (_ZONES - 1) * _LEVEL_BINS

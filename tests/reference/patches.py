"""One patch's rank, levels and mean, and the marks that it leaves on its cells."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from tests.reference.arithmetic import clamp, log_bin
from tests.reference.tables import TABLES

NEXT = ((0, 2), (5, 7), (1, 3), (6, 4), (2, 0), (4, 6), (3, 1), (7, 5))
DIAGONAL_STEPS = (2, 3, 4, 6, 8, 12, 18, 28)


@dataclass
class Mark:
    rank: int
    summary: np.ndarray
    right: int
    bottom: int


BLANK = Mark(0, np.zeros(64, np.int64), 0, 0)


def model_table(image, name):
    return TABLES[f"trellis_{name}" if image.trellis else f"plain_{name}"]


def scan_order(level):
    side = 8 << level
    return sorted(np.ndindex(side, side), key=lambda place: (sum(place), place[0]))


class PatchReader:
    """Reads the patches of one lane. Places are in cells, from the lane's top left corner."""

    def __init__(self, lane, image):
        self.lane = lane
        self.image = image
        self.marks = {}

    def read(self, plane, row, column, level):
        """The patch's levels, as a square."""
        n = 1 << level
        left = [self.marks[plane, row + y, column - 1] for y in range(n)] if column else []
        above = [self.marks[plane, row - 1, column + x] for x in range(n)] if row else []
        sides = (left or above or [BLANK], above or left or [BLANK])
        around = [side[end] for side in sides for end in (0, -1)]
        before = [self.marks.get((plane - 1, row + k, column + k), BLANK) for k in (0, n - 1)]

        rank = self._rank(plane, level, around, before)
        q, summary = self._levels(plane, level, rank, around, before)
        g = model_table(self.image, "gains")[level].tolist()
        across, down = Trend.of(g, q[1], q[3], q[6]), Trend.of(g, q[2], q[5], q[9])
        q[0] = self._mean(plane, q, left, above, across, down)

        for y, x in np.ndindex(n, n):
            right = across.even - across.odd + (down.slope * (n - 1 - 2 * y) >> level)
            bottom = down.even - down.odd + (across.slope * (n - 1 - 2 * x) >> level)
            self.marks[plane, row + y, column + x] = Mark(
                rank=(rank - 1) << (4 - 2 * level),
                summary=summary,
                right=(256 * q[0] + right) << (2 - level),
                bottom=(256 * q[0] + bottom) << (2 - level),
            )
        square = np.zeros((8 * n, 8 * n), np.int64)
        for place, value in zip(scan_order(level), q, strict=True):
            square[place] = value
        return square

    def _rank(self, plane, level, around, before):
        a, b = (sum(mark.rank for mark in marks) for marks in (around, before))
        k = 1 + (b >= 96) + (b >= 640) if plane else 0
        context = 85 + 21 * (4 * level + k) + min(log_bin(a >> (6 - 2 * level), 1), 20)
        return min(self.lane.read(context) + 1, (8 << level) ** 2)

    def _levels(self, plane, level, rank, around, before):
        weights = model_table(self.image, "weights")[min(plane, 1)]
        a, b = _blurred_summaries(around), _blurred_summaries(before)
        m, f = defaultdict(int), defaultdict(int)
        order = scan_order(level)
        q, summary, state = [0] * len(order), np.zeros(64, np.int64), 0
        for i in range(1, rank):
            u, v = order[i]
            j = 8 * (u >> level) + (v >> level)
            recent = f[u, v - 1] + f[u - 1, v]
            to_end = log_bin(16 * (rank - 1), 4) - log_bin(16 * i, 4)
            d = sum(step <= u + v for step in DIAGONAL_STEPS)
            w = weights[3 * (9 * level + d) + (1 if u == 0 else 2 if v == 0 else 0)]
            in_line = (m[u, v - 1], m[u - 1, v], m[u, v - 2], m[u - 2, v])
            aside = m[u + 1, v - 2] + m[u - 2, v + 1]
            expected = int(w @ (16, *in_line, aside, recent, a[j], b[j], to_end))
            zone = 3 if i == rank - 1 else (to_end >= 12) + (to_end >= 40)
            context = 401 + 64 * zone + min(log_bin(expected >> 9, 2), 63) + 256 * (state & 1)
            q[i] = value = self.lane.read(context)
            if self.image.trellis:
                q[i] = 2 * value - clamp(value, -1, 1) * (state & 1)
                state = NEXT[state][value & 1]
            m[u, v] = min(abs(q[i]), 2047) << 4
            f[u, v] = (m[u, v] + 3 * recent) >> 3
            summary[j] += m[u, v] >> 2 * level
        return q, summary

    def _mean(self, plane, q, left, above, across, down):
        from_left = (sum(mark.right for mark in left) >> 2) - (across.even + across.odd)
        from_above = (sum(mark.bottom for mark in above) >> 2) - (down.even + down.odd)
        if not left:
            from_left = from_above
        if not above:
            from_above = from_left
        doubt = sum(map(abs, q[1:10]))
        if not self.image.predicted_means:
            doubt += (abs(from_left) + abs(from_above)) >> 8
            from_left = from_above = 0
        doubt += abs(from_left - from_above) >> 7
        value = self.lane.read(337 + 32 * min(plane, 1) + min(log_bin(doubt, 1), 31))
        return clamp(value + ((from_left + from_above + 256) >> 9), -(2**28), 2**28)


@dataclass
class Trend:
    """What the first three components in one direction do to a patch's edges."""

    odd: int
    even: int
    slope: int

    @classmethod
    def of(cls, g, first, second, third):
        return cls(odd=g[0] * first + g[2] * third, even=g[1] * second, slope=g[3] * first)


def _blurred_summaries(marks):
    s = np.pad(sum(mark.summary for mark in marks), 8)
    return [(4 * s[j] + s[j - 1] + s[j + 1] + s[j - 8] + s[j + 8]) >> 3 for j in range(8, 72)]

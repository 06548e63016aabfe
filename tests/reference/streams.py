"""Entropy-coded streams, and the integer grids that are stored in them."""

import math

import numpy as np

from tests.reference.arithmetic import clamp, log_bin
from tests.reference.fields import Fields
from tests.reference.tables import FAMILY

GRID_DEFAULTS = [
    96 + clamp((3 * (s - 18) >> 1) + t + 29, 0, 95) for s in range(72) for t in range(5)
]


class Lane:
    def __init__(self, data, table_of_context, first_signed):
        self.words = Fields(data)
        self.table_of_context = table_of_context
        self.first_signed = first_signed
        self.x = (self._word() & 0x7FFFFFFF) << 32 | self._word()

    def read(self, context):
        token = self._token(self.table_of_context[context])
        negative = context >= self.first_signed and token > 0 and self._bits(1)
        self._refill()
        magnitude = token
        if token >= 16:
            n = (token >> 1) - 5
            magnitude = (2 + (token & 1)) << n | self._bits(n)
            self._refill()
        return -magnitude if negative else magnitude

    def check_end(self):
        assert (self.x, self.words.remaining) == (2**31, 0), "a lane does not end as it must"

    def _token(self, frequencies):
        token, past_start = 0, self.x & 0x7FFF
        while past_start >= frequencies[token]:
            past_start -= frequencies[token]
            token += 1
        self.x = frequencies[token] * (self.x >> 15) + past_start
        return token

    def _bits(self, count):
        self.x, bits = divmod(self.x, 2**count)
        return bits

    def _refill(self):
        if self.x < 2**31:
            self.x = self.x << 32 | self._word()

    def _word(self):
        return int.from_bytes(self.words.take(4), "little")


def open_stream(data, lane_count, tables, defaults, first_signed):
    fields = Fields(data)
    table_of_context = [tables[index] for index in defaults]
    context = -1
    for _ in range(fields.varint()):
        context += 1 + fields.varint()
        table_of_context[context] = tables[fields.varint()]
    word_counts = [fields.varint() for _ in range(lane_count - 1)]
    lanes = [fields.take(4 * count) for count in word_counts] + [fields.rest()]
    return [Lane(lane, table_of_context, first_signed) for lane in lanes]


def run_lengths(total, each):
    """Cut `total` things into runs of `each`; the last has what is left."""
    return [min(each, total - first) for first in range(0, total, each)]


def read_grid(data, rows, columns, layers=1):
    lane_rows = run_lengths(rows, math.ceil(2**18 / (columns * layers)))
    lanes = open_stream(data, len(lane_rows), FAMILY, GRID_DEFAULTS, first_signed=0)
    values = []
    for lane, count in zip(lanes, lane_rows, strict=True):
        values += _read_grid_lane(lane, count, columns, layers)
    return np.reshape(values, (rows, columns, layers))


def _read_grid_lane(lane, rows, columns, layers):
    row = columns * layers
    usuals = [4096] * layers
    values = []

    def m(j):
        return abs(values[j]) if j >= 0 else 0

    for i in range(rows * row):
        usual = usuals[i % layers]
        near = m(i - layers) + m(i - 2 * layers)
        if i >= row + layers and columns > 1:
            near += m(i - row - layers) + m(i - row) + m(i - row + layers) + m(i - 1)
        else:
            near *= 3
        s = min(log_bin(usual, 1), 71)
        t = clamp(log_bin((256 * near + 2 * usual) >> 3, 1) - s + 2, 0, 4)
        values.append(lane.read(5 * s + t))
        usuals[i % layers] += (256 * m(i) - usual) >> min(log_bin(i // layers + 1, 0) - 1, 5)
    lane.check_end()
    return values

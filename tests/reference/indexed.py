"""docs/format-indexed.md."""

import math
from collections import defaultdict
from functools import cache
from types import SimpleNamespace

M, H, WORD = 2_654_435_761, 2**31 - 1, 2**32 - 1
KNOTS = [round(4096 / (1 + math.exp(8 - j / 2))) for j in range(33)]


def squash(t):
    j, r = divmod(t + 2048, 128)
    return KNOTS[j] + ((KNOTS[j + 1] - KNOTS[j]) * r >> 7)


@cache
def stretch(p):
    return next((t for t in range(-2047, 2048) if squash(t) >= p), 2047)


def hashed(s, *values):
    for v in values:
        s = (((s ^ v ^ (v >> 27)) & H) * M >> 24) & H
    return s


class Reader:
    def __init__(self, stream, b):
        self.rest, self.b = list(stream[4:]), b
        self.low, self.high, self.code = 0, WORD, int.from_bytes(stream[:4], "big")
        self.cases = defaultdict(lambda: (2**21, 0))
        self.slots = defaultdict(lambda: SimpleNamespace(uses=0))
        self.weights = defaultdict(lambda: [2**14] * 5)

    def bit(self, p):
        middle = self.low + ((self.high - self.low) * p >> 16)
        bit = int(self.code <= middle)
        self.low, self.high = (self.low, middle) if bit else (middle + 1, self.high)
        while self.low >> 24 == self.high >> 24:
            self.low, self.high = self.low << 8 & WORD, (self.high << 8 | 255) & WORD
            self.code = (self.code << 8 | self.rest.pop(0)) & WORD
        return bit

    def plainly(self, case):
        c, n = self.cases[case]
        answer = self.bit(max(c >> 6, 1))
        c += (answer * (2**22 - 1) - c) >> (n + 1).bit_length()
        self.cases[case] = c, min(n + 1, 127)
        return answer

    def question(self, q, contexts):
        slots, xs, used = [], [], 0
        for i, h in enumerate(contexts):
            key = ((h + 40503 * (8 * q + i + 1)) & H) * M
            slot = self.slots[(key >> 16) % 2**self.b]
            if slot.uses == 0 or slot.check != (key >> 40) & 255:
                slot.check, slot.chance, slot.uses = (key >> 40) & 255, 32_768, 0
            slots.append(slot)
            xs.append(stretch(slot.chance >> 4))
            used += slot.uses > 0
        weights = self.weights[6 * min(q, 2) + used]
        t = max(-2047, min(2047, sum(w * x for w, x in zip(weights, xs, strict=True)) >> 16))
        answer = self.bit(16 * squash(t))
        for i, slot in enumerate(slots):
            weights[i] += (xs[i] * (4096 * answer - squash(t)) + 512) >> 10
            weights[i] = max(-(2**20), min(2**20, weights[i]))
            slot.chance += (65535 * answer - slot.chance) * (65536 // (2 * slot.uses + 3)) >> 15
            slot.uses = min(slot.uses + 1, 127)
        return answer


def decode_indices(stream, rows, columns, count):
    b = min(((rows + 8) * (columns + 8)).bit_length() + 1, 19)
    reader, grid, entries = Reader(stream, b), defaultdict(int), defaultdict(lambda: (0, 0, 0))

    def span(y, first, last):
        return bytes(grid[y, x] for x in range(first, last + 1))

    for y in range(rows):
        is_copy = 0
        for first in range(0, columns, 32):
            last = min(first + 32, columns) - 1
            above = span(y - 1, first, last)
            case = is_copy + 2 * (
                span(y, first - 2, first - 1) == span(y - 1, first - 2, first - 1)
            )
            case += 4 * (set(above) == {grid[y - 1, first - 1]})
            case += 8 * (above == span(y - 2, first, last))
            is_copy = reader.plainly(case)
            for x in range(first, last + 1):
                places = (0, -4, -1), (1, -3, 3), (2, -2, 2), (3, -1, 1)
                around = [int.from_bytes(span(y - up, x + a, x + z), "big") for up, a, z in places]
                grid[y, x] = grid[y - 1, x] if is_copy else _index(reader, entries, count, *around)
    assert not reader.rest
    return [[grid[y, x] for x in range(columns)] for y in range(rows)]


def _index(reader, entries, count, here, one, two, three):
    left, up, bits = here & 255, one >> 24 & 255, (count - 1).bit_length()
    near = hashed(0, left << 24 | (one >> 16) & 0xFFFFFF)
    wide = hashed(near, here & 0xFFFF, (two >> 8) & 0xFFFF)
    widest = hashed(wide, here, one, two, three)
    key = widest * M
    place, check = (key >> 16) % 2 ** (reader.b - 2), (key >> 40) & 0xFFFF
    _, streak, guess = entries[place] if entries[place][0] == check else (check, 0, 0)
    likeness = 2 * (guess == left) + (guess == up)
    last = min(streak, 4) << 10 | likeness << 8 | guess if streak else up
    contexts = left << 8 | up, near, wide, widest, last

    if streak >= 4 and reader.plainly(16 + 4 * streak + likeness):
        index = guess
    elif not (streak >= 4 and guess == left) and reader.question(0, contexts):
        index = left
    elif bits == 1:
        index = 1 - left
    elif up != left and reader.question(1, contexts):
        index = up
    else:
        n = 1
        for _ in range(bits):
            n = 2 * n + reader.question(n + 1, contexts)
        index = n - 2**bits
    entries[place] = check, min(streak + 1, 15) if index == guess else 1, index
    return index

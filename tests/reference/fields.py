"""Varints, sized fields and little-endian numbers, read one after another."""

import numpy as np


class Fields:
    def __init__(self, data):
        self.data = data
        self.position = 0

    @property
    def remaining(self):
        return len(self.data) - self.position

    def take(self, count):
        assert count <= self.remaining, "a field runs past the end"
        self.position += count
        return self.data[self.position - count : self.position]

    def rest(self):
        return self.take(self.remaining)

    def sized(self):
        return self.take(self.varint())

    def varint(self):
        (byte,) = self.take(1)
        return byte if byte < 128 else byte - 128 + (self.varint() << 7)

    def signed(self):
        folded = self.varint()
        return (folded >> 1) ^ -(folded & 1)

    def signed_matrix(self, rows, columns):
        return np.array([[self.signed() for _ in range(columns)] for _ in range(rows)])

    def number(self, dtype):
        dtype = np.dtype(dtype).newbyteorder("<")
        return np.frombuffer(self.take(dtype.itemsize), dtype)[0]

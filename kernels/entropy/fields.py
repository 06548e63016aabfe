"""Whole numbers, byte strings and packed values, laid end to end."""

import struct
from collections.abc import Iterable
from typing import Any

from eigenpress.errors import FormatError


def varints(numbers: Iterable[int]) -> bytes:
    """Each number in 7-bit groups, lowest first, with the top bit set on all but the last."""
    packed = bytearray()
    for number in numbers:
        while number > 127:
            packed.append(number & 127 | 128)
            number >>= 7
        packed.append(number)
    return bytes(packed)


def signed_varints(numbers: Iterable[int]) -> bytes:
    """0, −1, 1, −2 and so on, as the varints 0, 1, 2, 3."""
    return varints(2 * number if number >= 0 else -2 * number - 1 for number in numbers)


def sized(data: bytes) -> bytes:
    return varints([len(data)]) + data


def damaged(cause: str) -> FormatError:
    return FormatError(f"the file is damaged: {cause}")


class FieldReader:
    """Reads fields in order. Anything missing or out of range is a `FormatError`."""

    def __init__(self, data: bytes | memoryview) -> None:
        self._data = memoryview(data)
        self._at = 0

    @property
    def remaining(self) -> int:
        return len(self._data) - self._at

    def take(self, size: int) -> memoryview:
        if size > self.remaining:
            raise damaged("a field runs past its end")
        self._at += size
        return self._data[self._at - size : self._at]

    def varint(self, lowest: int = 0, highest: int = 2**63 - 1) -> int:
        number = 0
        for shift in range(0, 63, 7):
            byte = self.take(1)[0]
            number |= (byte & 127) << shift
            if byte < 128 and lowest <= number <= highest:
                return number
            if byte < 128:
                break
        raise damaged("a number is out of range")

    def signed_varints(self, count: int) -> list[int]:
        return [(n >> 1) ^ -(n & 1) for n in (self.varint(highest=2**32) for _ in range(count))]

    def sized(self) -> memoryview:
        return self.take(self.varint())

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def finish(self) -> None:
        if self.remaining:
            raise damaged("there are bytes left over")

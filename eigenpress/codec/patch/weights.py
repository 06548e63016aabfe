"""How much of each shared image a frame takes in each tile, as the file stores it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.kernels.entropy.fields import FieldReader, signed_varints
from eigenpress.kernels.entropy.integers import pack_rows, unpack_layers

FINEST = 20


@dataclass(frozen=True)
class Weights:
    """In units of 2**−bits. The mean's weight is stored less the frame's usual gain."""

    numbers: NDArray[Any]
    """(frames, tiles down, tiles across, shared images)."""
    usual_gains: NDArray[Any]
    bits: NDArray[Any]
    """For each shared image."""

    @classmethod
    def nearest(cls, weights: NDArray[Any], usual: NDArray[Any], steps: NDArray[Any]) -> "Weights":
        bits = np.clip(np.floor(-np.log2(steps)), 2, FINEST).astype(int)
        numbers = np.rint(np.ldexp(weights, bits)).astype(np.int32)
        usual_gains = np.rint(np.ldexp(usual, bits[0])).astype(np.int32)
        numbers[..., 0] -= usual_gains[:, None, None]
        return cls(numbers, usual_gains, bits)

    @property
    def values(self) -> NDArray[np.float32]:
        numbers = self.numbers.astype(np.int64)
        numbers[..., 0] += self.usual_gains[:, None, None]
        return np.asarray(np.ldexp(numbers, -self.bits), np.float32)

    def frames_to_bytes(self) -> list[bytes]:
        streams = pack_rows([grid if grid.any() else grid[:0] for grid in self.numbers])
        gains = (signed_varints([gain]) for gain in self.usual_gains.tolist())
        return [gain + stream for gain, stream in zip(gains, streams, strict=True)]

    @classmethod
    def read_frame(
        cls, data: bytes | memoryview, tiles: tuple[int, int], bits: NDArray[Any]
    ) -> "Weights":
        reader = FieldReader(data)
        usual_gains, stream = np.array(reader.signed_varints(1)), reader.take(reader.remaining)
        shape = (*tiles, len(bits))
        numbers = unpack_layers(stream, shape, np) if stream else np.zeros(shape, np.int32)
        return cls(numbers[None], usual_gains, bits)

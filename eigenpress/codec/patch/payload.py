"""The layout of a `patch` payload: the shared images, then one part for each frame."""

from dataclasses import dataclass

from eigenpress.codec.patch.weights import FINEST
from eigenpress.errors import NewerFormatError
from eigenpress.kernels.entropy.fields import FieldReader, sized, varints
from eigenpress.kernels.patch.eigenimages import MOST_EIGENIMAGES
from eigenpress.kernels.patch.model import TABLES_ID

Bytes = bytes | memoryview


@dataclass(frozen=True)
class Frame:
    image: Bytes
    weights: Bytes = b""
    """Empty if the frame is not predicted from the shared images."""
    corrections: Bytes = b""


@dataclass(frozen=True)
class Payload:
    shared: list[tuple[int, Bytes]]
    """Each image after the fraction bits of its weights."""
    frames: list[Frame]

    def to_bytes(self) -> bytes:
        parts = [varints([TABLES_ID, len(self.shared)])]
        parts += [varints([bits]) + sized(bytes(image)) for bits, image in self.shared]
        for frame in self.frames:
            fields = frame.weights, frame.corrections, frame.image
            parts += [sized(bytes(field)) for field in fields]
        return b"".join(parts)

    @classmethod
    def read(cls, data: bytes, frames: int) -> "Payload":
        reader = FieldReader(data)
        if (tables := reader.varint()) != TABLES_ID:
            raise NewerFormatError(
                f"the file uses table set {tables}; it needs a later release of Eigenpress"
            )
        count = reader.varint(highest=1 + MOST_EIGENIMAGES)
        shared: list[tuple[int, Bytes]]
        shared = [(reader.varint(highest=FINEST), reader.sized()) for _ in range(count)]
        parts = [
            Frame(weights=reader.sized(), corrections=reader.sized(), image=reader.sized())
            for _ in range(frames)
        ]
        reader.finish()
        return cls(shared, parts)

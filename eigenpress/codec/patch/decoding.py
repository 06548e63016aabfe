"""From a `patch` payload to pixels."""

from dataclasses import replace
from functools import cache
from types import ModuleType

import numpy as np

from eigenpress.codec.method import Layout
from eigenpress.codec.patch.corrections import apply_corrections
from eigenpress.codec.patch.domain import Domain, why_unfit
from eigenpress.codec.patch.header import Header, rebuilt
from eigenpress.codec.patch.payload import Bytes, Payload
from eigenpress.codec.patch.weights import Weights
from eigenpress.kernels.device import Array
from eigenpress.kernels.entropy.fields import FieldReader, damaged
from eigenpress.kernels.patch.coding import read_levels
from eigenpress.kernels.patch.eigenimages import predict
from eigenpress.kernels.patch.geometry import Grid


def decode(payload: bytes, layout: Layout, xp: ModuleType, frames: range) -> Array:
    if cause := why_unfit(layout):
        raise damaged(cause)
    parts = Payload.read(payload, layout.frames)
    domain, grid = Domain.of([replace(layout, frames=1)]), Grid(layout.height, layout.width, 1)

    @cache
    def shared() -> Array:
        if not parts.shared:
            raise damaged("a frame has weights for no shared image")
        images = [_decode_image(data, layout, Domain.unbounded(1), xp) for _, data in parts.shared]
        return xp.concatenate(images)

    def decoded(index: int) -> Array:
        frame, base = parts.frames[index], None
        if frame.weights:
            images, bits = shared(), np.array([bits for bits, _ in parts.shared])
            weights = Weights.read_frame(frame.weights, (grid.down, grid.across), bits)
            base = predict(images, xp.asarray(weights.values))
        pixels = _decode_image(frame.image, layout, replace(domain, base=base), xp)
        if frame.corrections:
            apply_corrections(frame.corrections, pixels, domain)
        return pixels

    if len(frames) == 1:
        return decoded(frames[0])
    pixels = xp.empty((len(frames), layout.height, layout.width, layout.channels), layout.dtype)
    for row, index in enumerate(frames):
        pixels[row] = decoded(index)[0]
    return pixels


def _decode_image(data: Bytes, layout: Layout, domain: Domain, xp: ModuleType) -> Array:
    """(1, height, width, channels)."""
    reader = FieldReader(data)
    header = Header.read(reader, layout.channels)
    coding = header.coding(layout.height, layout.width)
    levels = read_levels(reader.take(reader.remaining), coding, xp)
    return rebuilt([header], levels, coding.grid, domain)

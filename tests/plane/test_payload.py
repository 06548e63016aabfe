"""The `plane` payload: what its page says, damage, and traffic with the device."""

import contextlib
import struct

import numpy as np
import pytest
from skimage import data

from eigenpress.codec import plane
from eigenpress.codec.method import Batch, Goal, Layout
from eigenpress.errors import FormatError, TargetError
from eigenpress.kernels.device import select_device
from eigenpress.kernels.entropy.fields import FieldReader, sized, varints
from eigenpress.kernels.entropy.integers import unpack_rows

FRAMES = data.chelsea()[100:140, 150:180].reshape(2, 20, 30, 3)
LAYOUT = Layout(*FRAMES.shape, FRAMES.dtype, 3, 180)


def encode(pixels, **goal):
    count = len(pixels)
    goals, layouts = [Goal(**goal)] * count, [LAYOUT] * count
    return plane.encode(
        Batch(pixels=pixels, counted=None, layouts=layouts, goals=goals, effort="normal")
    )


def decode(payload):
    return plane.decode(payload, LAYOUT, np, range(LAYOUT.frames))


def frame_by_the_page(record):
    """docs/format-plane.md, followed to the letter in whole numbers."""
    ranks = [record.varint() for _ in range(LAYOUT.channels)]
    exponents = [record.varint() - 800 if rank else 0 for rank in ranks]
    count = sum(ranks)
    weights, predictors = record.unpack(f"<{count}f"), record.unpack(f"{count}B")
    left = unpack_rows(record.sized(), count, LAYOUT.height, np).astype(np.int64)
    right = unpack_rows(record.take(record.remaining), count, LAYOUT.width, np).astype(np.int64)
    sums = np.zeros((LAYOUT.height, LAYOUT.width, LAYOUT.channels), np.int64)
    for row, channel in enumerate(np.repeat(range(LAYOUT.channels), ranks)):
        for levels, nibble in (left[row], predictors[row] >> 4), (right[row], predictors[row] & 15):
            for at in range(1, len(levels)):
                levels[at] += (levels[at - 1] * (nibble - 7) + 4) // 8
        sums[..., channel] += np.outer(
            np.rint(weights[row] * left[row]).astype(np.int64), right[row]
        )
    return np.rint(np.ldexp(sums, exponents).clip(LAYOUT.low, LAYOUT.high))


def test_the_page_is_enough_to_decode_from():
    (coded,) = encode(FRAMES[None], squared_error=(9000, 30_000))
    reader = FieldReader(coded.payload)
    frames = [frame_by_the_page(FieldReader(reader.sized())) for _ in FRAMES]
    np.testing.assert_array_equal(frames, decode(coded.payload))
    np.testing.assert_array_equal(frames[1:], plane.decode(coded.payload, LAYOUT, np, range(1, 2)))


@pytest.mark.filterwarnings("error")
def test_damage_is_refused_or_decodes_within_the_bounds():
    (coded,) = encode(FRAMES[None], rank=3)
    random = np.random.default_rng(0)
    for size in range(len(coded.payload)):
        with pytest.raises(FormatError):
            decode(coded.payload[:size])
    for _ in range(1500):
        damaged = np.frombuffer(coded.payload, np.uint8).copy()
        places = random.integers(random.choice([60, len(damaged)]), size=random.integers(1, 4))
        damaged[places] = random.integers(256, size=len(places))
        with contextlib.suppress(FormatError):
            pixels = decode(damaged.tobytes())
            assert LAYOUT.low <= pixels.min() <= pixels.max() <= LAYOUT.high


@pytest.mark.parametrize(
    "record",
    [
        varints([21, 0, 0]),
        varints([1, 0, 0, 1601]),
        varints([1, 0, 0, 800]) + struct.pack("<fB", np.nan, 0) + sized(b""),
        varints([0, 0, 0]) + sized(b"") + b"more",
    ],
)
def test_fields_out_of_range_are_refused(record):
    with pytest.raises(FormatError):
        decode(sized(record) * 2)


@pytest.mark.parametrize("goal", [{"payload_bytes": 5}, {"max_error": 3}])
def test_what_cannot_be_met_is_said(goal):
    assert isinstance(encode(FRAMES[None], **goal)[0], TargetError)


@pytest.mark.parametrize(
    "goal", [{"rank": 4}, {"squared_error": (9e3, 9e3)}, {"payload_bytes": 900}]
)
def test_traffic_with_the_device_does_not_grow_with_the_batch(standin_gpu, goal):
    counts = []
    for size in (2, 9):
        pixels = select_device("gpu").stack([FRAMES] * size)
        encode(pixels, **goal)
        standin_gpu.reset()
        encode(pixels, **goal)
        counts.append((standin_gpu.transfers, standin_gpu.synchronisations, standin_gpu.launches))
        assert standin_gpu.looped_matrices == 0
    assert counts[0] == counts[1]

"""The lossless codecs give back every bit, and each earns its place."""

import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from eigenpress.codec import exact
from eigenpress.codec.exact import care
from tests.codec.pictures import DTYPES, photo, screenshot


def packed(samples, how=care.QUICK):
    samples = samples if samples.ndim == 4 else samples[None]
    body = exact.encode(samples, how)
    decoded = exact.decode(body, samples.shape, samples.dtype, range(len(samples)))
    assert decoded.dtype == samples.dtype
    assert decoded.tobytes() == samples.tobytes()
    return body


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    arrays(
        st.sampled_from(DTYPES).map(np.dtype),
        st.tuples(st.integers(1, 3), st.integers(1, 20), st.integers(1, 20), st.integers(1, 6)),
    )
)
def test_any_array_comes_back_bit_for_bit(samples):
    assert len(packed(samples)) <= samples.nbytes + 5


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 7])
def test_random_bits_and_photos_of_every_type(dtype, channels):
    samples = photo(40, 50, channels, dtype=dtype)
    assert len(packed(samples)) < samples.nbytes
    noise = np.random.default_rng(0).bytes(samples.nbytes)
    packed(np.frombuffer(noise, dtype).reshape(samples.shape))


def test_signed_zeros_are_not_taken_for_a_flat_image():
    packed(np.array([0.0, -0.0] * 50).reshape(10, 10, 1))


@pytest.mark.parametrize("shape", [(1, 20_000, 3), (20_000, 1, 3), (17_000, 3, 1)])
def test_sides_longer_than_webp_allows(shape):
    packed((np.arange(np.prod(shape)) // 7).astype(np.uint8).reshape(shape))


def test_any_run_of_frames_decodes_from_strips_that_cut_across_them():
    frames = np.stack([photo(10, 16, seed=seed) for seed in range(4)])
    body = packed(frames, replace(care.QUICK, strip_bytes=7 * 16 * 4))
    for first in range(4):
        for stop in range(first + 1, 5):
            found = exact.decode(body, frames.shape, frames.dtype, range(first, stop))
            np.testing.assert_array_equal(found, frames[first:stop])


@pytest.mark.parametrize("dtype", ["f4", "f8", "u2"])
def test_eight_bit_data_in_a_deep_type_costs_little_more(dtype):
    shallow = photo(128, 128)
    deep = shallow.astype(dtype) * 257 if dtype == "u2" else (shallow / 255 - 0.5).astype(dtype)
    assert len(packed(deep)) < 1.1 * len(packed(shallow))


@pytest.mark.parametrize("levels", [2, 3, 16, 256])
def test_few_colours_are_indexed_and_smaller_than_in_webp(levels):
    text = np.rint(np.rint(screenshot() / 255 * (levels - 1)) * 255 / (levels - 1)).astype("u1")
    text = text[..., :1] if levels in (2, 256) else text
    file = io.BytesIO()
    Image.fromarray(text.squeeze()).save(file, "WEBP", lossless=True)
    assert len(packed(text, care.THOROUGH)) < 0.95 * file.tell()


@pytest.mark.parametrize("levels", [2, 5, 256])
def test_noise_survives_the_indexed_codec(levels):
    noise = np.random.default_rng(0).integers(levels, size=(70, 90, 1), dtype="u1")
    assert len(packed(noise, care.FOR_A_PALETTE)) < 1.2 * noise.size * np.log2(levels) / 8

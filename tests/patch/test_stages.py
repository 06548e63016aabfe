"""The stages of the `patch` method, each against what it is meant to do."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenpress.codec.patch import refine
from eigenpress.kernels.device import to_host
from eigenpress.kernels.patch import bands
from eigenpress.kernels.patch.basis import built_in_basis
from eigenpress.kernels.patch.coding import Coding, read_levels, write_levels
from eigenpress.kernels.patch.geometry import Grid
from eigenpress.kernels.patch.model import built_in_model
from eigenpress.kernels.patch.post_filter import TAPS
from eigenpress.kernels.patch.trellis import TRELLIS_STEP
from tests.codec.pictures import photo, screenshot


def quantised(pixels, step, xp=np, *, trellis=False, lapped=True):
    """With the channels as they are. Gives the predicted error, the levels and the pixels."""
    height, width, channels = pixels.shape
    grid, basis = Grid(height, width, channels), built_in_basis(lapped)

    def transform(matrices):
        parts = np.zeros(channels), np.eye(channels), matrices
        return bands.Transform(*(xp.asarray(part[None].astype(np.float32)) for part in parts))

    steps = xp.asarray(np.array([[step, step * (TRELLIS_STEP if trellis else 1)]], np.float32))
    stack = xp.asarray(pixels[None].astype(np.float32))
    components = bands.Components(stack, transform(basis.analysis), grid, steps[:, 0].copy())
    figures, levels = components.levels(steps, trellis)
    decoded, limits = xp.empty_like(stack), xp.asarray(np.array([[-1e9, 1e9]], np.float32))
    bands.rebuild(levels, steps, transform(basis.synthesis), None, grid, limits, decoded)
    return to_host(figures)[0, 0], levels, to_host(decoded)[0]


def tile_values(levels):
    counts, values = to_host(levels.ranks)[0].sum(1), to_host(levels.values)
    starts = to_host(levels.starts)[0]
    return np.concatenate([values[at : at + n] for at, n in zip(starts, counts, strict=True)])


@pytest.mark.parametrize("lapped", [True, False])
def test_a_fine_step_gives_the_pixels_back_through_every_split_and_tilt(xp, lapped):
    pixels = np.hstack([screenshot(100, 70), photo(100, 61)])
    _, levels, decoded = quantised(pixels, 0.01, xp, lapped=lapped)
    splits = to_host(levels.splits)
    assert (splits == 0).any()
    assert (splits > 1).any()
    assert to_host(levels.tilts).any()
    assert np.abs(decoded - pixels).max() < 0.03


@pytest.mark.parametrize("trellis", [False, True])
@pytest.mark.parametrize("step", [2, 8, 24])
def test_the_error_is_known_before_rebuilding(step, trellis):
    pixels = photo(256, 256)
    predicted, _, decoded = quantised(pixels, step, trellis=trellis)
    assert predicted == pytest.approx(np.square(decoded - pixels).sum(), rel=0.04)


@settings(deadline=None, derandomize=True, max_examples=25)
@given(
    height=st.integers(1, 110) | st.just(1100),
    width=st.integers(1, 80),
    channels=st.integers(1, 5),
    step=st.sampled_from([0.002, 1, 9, 300]),
    lane_rows=st.integers(1, 4),
    trellis=st.booleans(),
    predict_means=st.booleans(),
)
def test_levels_come_back_from_their_stream(
    height, width, channels, step, lane_rows, trellis, predict_means
):
    _, levels, _ = quantised(photo(height, width, channels), step, trellis=trellis)
    grid = Grid(height, width, channels)
    coding = Coding(grid, lane_rows, built_in_model(trellis), predict_means)
    read = read_levels(write_levels(levels, coding)[0], coding, np)
    for name in ("splits", "tilts", "ranks"):
        np.testing.assert_array_equal(getattr(read, name), getattr(levels, name))
    np.testing.assert_array_equal(tile_values(read), tile_values(levels))


def test_the_trellis_is_closer_than_rounding_at_the_same_size():
    """On noise at a high rate, eight states gain 0.8 to 0.9 dB in theory."""
    noise = np.random.default_rng(0).normal(0, 40, (256, 256, 1))
    worth = []
    for trellis in (False, True):
        _, levels, decoded = quantised(noise, 2, trellis=trellis, lapped=False)
        coding = Coding(Grid(256, 256, 1), 8, built_in_model(trellis), True)
        bits = 8 * len(write_levels(levels, coding)[0]) / noise.size
        worth.append(-10 * np.log10(np.square(decoded - noise).mean()) - 6.02 * bits)
    assert 0.7 < worth[1] - worth[0] < 1.2


@pytest.mark.parametrize("seed", range(5))
def test_only_the_taps_that_pay_are_kept_and_they_are_fitted_together(seed):
    rng = np.random.default_rng(seed)
    terms = rng.normal(size=(2, 3, TAPS, 4000)) + rng.normal(size=(2, 3, 1, 4000)) / 2
    true = np.where(rng.random((2, 3, TAPS)) < 0.2, rng.uniform(0.5, 1, (2, 3, TAPS)), 0)
    true[1, 2] = 0
    errors = true[..., None, :] @ terms + rng.normal(size=(2, 3, 1, 4000))
    grams, wanted = (terms @ each.swapaxes(-1, -2) for each in (terms, errors))
    taps = refine._taps_that_pay(grams, wanted, np.full((2, 1), 150.0))[..., 0]
    np.testing.assert_array_equal(taps != 0, true != 0)
    np.testing.assert_allclose(taps, true, atol=0.07)

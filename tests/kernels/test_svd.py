import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data

from eigenpress.errors import OptionError
from eigenpress.kernels.device import namespace_of, select_device, to_host
from eigenpress.kernels.svd import principal_axes, truncated_svd
from eigenpress.kernels.triplets import leading_triplets

PHOTO = data.camera()


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def with_spectrum(height, width, values):
    left = np.linalg.qr(noise(height, len(values), seed=1))[0]
    return left * values @ np.linalg.qr(noise(width, len(values), seed=2))[0].T


def check(xp, matrix, rank, excess=0.005, **keywords):
    """Hold one result to everything that `truncated_svd` promises."""
    result = truncated_svd(xp.asarray(matrix), rank, **keywords)
    assert all(namespace_of(part) is xp for part in result)
    u, s, vt, error = (to_host(part).astype(np.float64) for part in result)
    assert result.u.dtype == result.s.dtype == result.vt.dtype == matrix.dtype
    unit = float(np.abs(matrix).max()) or 1.0
    matrix, s, error = matrix.astype(np.float64) / unit, s / unit, error / unit
    precision = 2e-5 if result.s.dtype == np.float32 else 1e-9
    slack = precision * np.linalg.norm(matrix) / 10
    np.testing.assert_allclose(u.T @ u, np.eye(rank), atol=precision)
    np.testing.assert_allclose(vt @ vt.T, np.eye(rank), atol=precision)
    assert (np.diff(s) <= 0).all()
    assert (vt.max(axis=1) >= -vt.min(axis=1)).all()
    distance = np.linalg.norm(matrix - u * s @ vt)
    assert error == pytest.approx(distance, rel=2e-3, abs=slack)
    least = np.linalg.norm(np.linalg.svd(matrix, compute_uv=False)[rank:])
    assert distance <= least * (1 + excess) + slack


def test_the_worked_example(xp):
    svd = truncated_svd(xp.asarray([[3, 0], [4, 5]]), rank=1)
    np.testing.assert_allclose(to_host(svd.u * svd.s @ svd.vt), [[1.5, 1.5], [4.5, 4.5]])
    assert float(svd.error) == pytest.approx(5**0.5)


CASES = {
    "1×1": (np.array([[-3.0]]), 1),
    "row": (noise(1, 40), 1),
    "column": (noise(40, 1), 1),
    "tall": (noise(900, 12), 5),
    "wide": (noise(12, 900), 12),
    "zero": (np.zeros((6, 9)), 3),
    "large zero": (np.zeros((200, 150)), 3),
    "constant": (np.full((7, 5), 200.0), 3),
    "large constant": (np.full((150, 300), 200.0), 4),
    "rank-deficient": (with_spectrum(40, 30, [5, 3, 1]), 8),
    "large rank-deficient": (with_spectrum(300, 200, [5, 3, 1]), 8),
    "exactly the rank": (with_spectrum(300, 200, [5, 3, 1]), 3),
    "graded": (with_spectrum(40, 50, np.logspace(0, -14, 30)), 20),
    "large graded": (with_spectrum(260, 200, np.logspace(0, -14, 30)), 20),
    "repeated values": (with_spectrum(200, 260, [4] * 20 + [1] * 60), 16),
    "identity": (np.eye(200), 10),
    "diagonal": (np.diag(1 / np.arange(1, 301)), 16),
    "noise": (noise(300, 250), 10),
    "pedestal": (30_000 + PHOTO[:300, :200] / 4, 12),
    "photo": (PHOTO, 16),
    "tall photo": (PHOTO[:, :301], 64),
    "photo near full rank": (PHOTO[:200, :260], 190),
    "stripes": (PHOTO + 12.0 * (-1) ** np.add.outer(np.arange(512), np.arange(512)), 16),
    "bright last row": (np.vstack([PHOTO[:396], 500 * noise(1, 512)]), 8),
    "huge": (PHOTO[:200, :200] * 1e30, 5),
    "tiny": (PHOTO[:200, :200] * 1e-30, 5),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("case", CASES)
def test_every_kind_of_matrix(xp, case, dtype):
    matrix, rank = CASES[case]
    check(xp, matrix.astype(dtype), rank)


def test_a_busy_strip_that_the_means_cannot_see_is_found(xp):
    check(xp, PHOTO + np.pad(90 * noise(10, 512), ((251, 251), (0, 0))), 16, excess=0.01)


@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_squares_may_be_out_of_range(xp, scale):
    check(xp, noise(9, 7) * scale, 3)
    check(xp, np.ones((9, 7)) * scale, 3)


@pytest.mark.parametrize("tolerance", [1e-5, 0])
def test_a_tighter_tolerance_is_kept(xp, tolerance):
    check(xp, PHOTO.astype(np.float64), 20, excess=tolerance, tolerance=tolerance)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.data())
def test_any_shape_and_spectrum(draws):
    height, width = (draws.draw(st.integers(1, 24) | st.integers(129, 190)) for _ in "hw")
    rank, true_rank = (draws.draw(st.integers(1, min(height, width, 40))) for _ in "kr")
    values = np.logspace(0, -draws.draw(st.integers(0, 12)), true_rank)
    dtype = draws.draw(st.sampled_from([np.float32, np.float64]))
    check(np, with_spectrum(height, width, values).astype(dtype), rank)


@pytest.mark.parametrize("side", [20, 160])
def test_a_stack_gives_each_matrix_its_own_result(xp, side):
    kinds = [PHOTO[:side, :side], np.zeros((side, side)), PHOTO[-side:, -side:], np.eye(side)]
    stack = np.array(kinds, np.uint8).reshape(2, 2, side, side)
    u, s, vt, error = map(to_host, truncated_svd(xp.asarray(stack), 4))
    assert (u.shape, s.shape, vt.shape) == ((2, 2, side, 4), (2, 2, 4), (2, 2, 4, side))
    least = np.linalg.norm(np.linalg.svd(stack, compute_uv=False)[..., 4:], axis=-1)
    distance = np.linalg.norm(stack - u * s[..., None, :] @ vt, axis=(-2, -1))
    np.testing.assert_allclose([error, distance], [least, least], rtol=0.005)


def test_an_empty_stack_gives_empty_results():
    assert truncated_svd(np.zeros((0, 5, 4)), 2).u.shape == (0, 5, 2)


def test_the_input_is_left_alone_and_results_repeat():
    photo = PHOTO.astype(np.float32)
    photo.flags.writeable = False
    np.testing.assert_array_equal(truncated_svd(photo, 9).vt, truncated_svd(photo, 9).vt)


@pytest.mark.parametrize("side", [64, 256])
def test_device_calls_do_not_grow_with_the_batch(standin_gpu, side):
    counts = []
    for size in (2, 12):
        stack = select_device("gpu").put(np.tile(PHOTO[-side:, -side:], (size, 1, 1)))
        standin_gpu.reset()
        truncated_svd(stack, 8)
        counts.append((standin_gpu.launches, standin_gpu.transfers, standin_gpu.synchronisations))
        assert standin_gpu.looped_matrices == 0
    assert counts[0] == counts[1]


@pytest.mark.parametrize(
    ("stack", "rank", "message"),
    [
        (np.ones(4), 1, r"shape \(\.\.\., m, n\)"),
        (np.ones((0, 4)), 1, "no side of 0"),
        ([[1, 2], [3]], 1, "must be an array"),
        (np.ones((2, 2), complex), 1, "real numbers"),
        ("photo.png", 1, "real numbers"),
        (np.ma.masked_equal(np.eye(2), 0), 1, "masked"),
        (np.ones((3, 4)), 4, "from 1 to 3"),
        (np.ones((3, 4)), 0, "from 1 to 3"),
        (np.ones((3, 4)), 1.5, "whole number"),
        (np.ones((3, 4)), True, "whole number"),
        (np.array([[1, np.nan], [1, 1]]), 1, "NaN or infinity"),
        (np.full((200, 200), -np.inf, np.float32), 1, "NaN or infinity"),
    ],
)
def test_bad_input_is_named(stack, rank, message):
    with pytest.raises(OptionError, match=message):
        truncated_svd(stack, rank)


def test_a_bad_tolerance_is_named():
    with pytest.raises(OptionError, match="tolerance"):
        truncated_svd(np.eye(2), 1, tolerance=-1)


def test_principal_axes(xp):
    values, axes = map(
        to_host, principal_axes(xp.asarray([[[1.0, 0], [0, 4]], [[5, -2], [-2, 2]]]))
    )
    np.testing.assert_allclose(values, [[4, 1], [6, 1]])
    np.testing.assert_allclose(axes, [[[0, 1], [1, 0]], np.array([[2, -1], [1, 2]]) / 5**0.5])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_that_all_rows_share_does_not_break_cholesky(dtype):
    random = np.random.default_rng(0)
    for level in range(200, 51_000, 500):
        flat = np.full((1, *random.integers(160, 500, 2)), level, dtype)
        u, s, vt, error = leading_triplets(flat, int(random.choice([1, 3, 32])), 0.005)
        np.testing.assert_allclose(u * s[:, None] @ vt, flat, rtol=3e-5)
        assert error < 1e-4 * s[0, 0]

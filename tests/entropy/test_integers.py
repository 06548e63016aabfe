import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from eigenpress.errors import FormatError
from eigenpress.kernels.device import to_host
from eigenpress.kernels.entropy.integers import pack_rows, unpack_layers, unpack_rows
from eigenpress.kernels.entropy.tokens import MAGNITUDE_LIMIT


def noise(shape, deviation, seed=0):
    return np.rint(np.random.default_rng(seed).normal(0, deviation, shape)).astype(np.int32)


@settings(deadline=None, derandomize=True, max_examples=60)
@given(
    arrays.arrays(
        np.int32,
        arrays.array_shapes(min_dims=3, max_dims=3, min_side=0, max_side=7),
        elements=st.integers(1 - MAGNITUDE_LIMIT, MAGNITUDE_LIMIT - 1),
    )
)
def test_any_grid_comes_back(grid):
    (data,) = pack_rows([grid])
    assert np.array_equal(unpack_layers(data, grid.shape, np), grid)


def test_grids_of_several_lanes_and_shapes_share_a_call(xp):
    grids = [noise((700, 900), 3), noise((0, 4), 1), noise((1, 1), 1e6), noise((9, 1), 40)]
    streams = pack_rows([xp.asarray(grid) for grid in grids])
    for grid, data in zip(grids, streams, strict=True):
        assert pack_rows([grid]) == [data]
        assert np.array_equal(to_host(unpack_rows(data, *grid.shape, xp)), grid)


@pytest.mark.parametrize("deviation", [0.3, 1, 20, 5000])
def test_size_is_near_the_entropy(deviation):
    grid = noise((300, 300), deviation)
    shares = np.unique(grid, return_counts=True)[1] / grid.size
    entropy = max(-shares @ np.log2(shares), np.log2(deviation * 4.13))
    assert 8 * len(pack_rows([grid])[0]) / grid.size < entropy * 1.01 + 0.02


def test_a_changed_or_cut_stream_is_refused():
    grid = noise((40, 50), 4)
    (data,) = pack_rows([grid])
    for cut in (0, 1, len(data) - 4, len(data) - 1):
        with pytest.raises(FormatError):
            unpack_rows(data[:cut], 40, 50, np)
    with pytest.raises(FormatError):
        unpack_rows(data[:100] + bytes(8) + data[108:], 40, 50, np)

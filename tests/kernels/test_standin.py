"""The stand-in must refuse what a GPU refuses, or the tests that use it prove nothing."""

import sys

import numpy as np
import pytest

from tests.standin import host_buffer, real

needs_cupy = pytest.mark.skipif(real.cupy is None, reason="CuPy has no build for this system")


@pytest.fixture
def cupy(standin_gpu):
    return sys.modules["cupy"]


@pytest.mark.parametrize(
    "mistake",
    [
        lambda cupy, a: a + np.ones(3),
        lambda cupy, a: np.ones(3) * a,
        lambda cupy, a: np.ones((3, 3)) @ a,
        lambda cupy, a: a + [1, 2, 3],  # noqa: RUF005
        lambda cupy, a: np.asarray(a),
        lambda cupy, a: np.sqrt(a),
        lambda cupy, a: np.concatenate([a, a]),
        lambda cupy, a: cupy.sqrt(np.ones(3)),
        lambda cupy, a: cupy.sum([1, 2]),
        lambda cupy, a: cupy.stack([a, np.ones(3)]),
        lambda cupy, a: a.__setitem__(slice(None), np.ones(3)),
        lambda cupy, a: range(a.argmax()),
        lambda cupy, a: memoryview(a),
    ],
)
def test_host_and_device_do_not_mix(cupy, mistake):
    with pytest.raises(TypeError):
        mistake(cupy, cupy.ones(3))


@needs_cupy
@pytest.mark.parametrize(
    "numpy_only",
    [
        lambda xp, a: xp.errstate,
        lambda xp, a: a.ctypes,
        lambda xp, a: xp.add(a, a, out=a, where=a > 0),
        lambda xp, a: xp.sum(a, where=a > 0),
        lambda xp, a: a.max(initial=0),
        lambda xp, a: xp.linalg.svd(a, hermitian=True),
    ],
)
def test_what_cupy_lacks_is_not_offered(cupy, numpy_only):
    numpy_only(np, np.ones((2, 2)))
    with pytest.raises((AttributeError, TypeError)):
        numpy_only(cupy, cupy.ones((2, 2)))


def test_transfers_and_waits_are_counted(cupy, standin_gpu):
    values = cupy.asarray(np.arange(4.0))
    total = (np.float32(2) * values).astype(np.float32, copy=False).reshape(2, 2).sum(axis=(0, 1))
    assert isinstance(total, cupy.ndarray)
    assert (standin_gpu.uploads, standin_gpu.synchronisations) == (1, 0)
    assert float(total) == 12
    assert host_buffer(values[values > 1]).tolist() == [2, 3]
    assert (standin_gpu.downloads, standin_gpu.synchronisations) == (1, 2)


def test_memory_is_limited_and_given_back(cupy, standin_gpu):
    standin_gpu.memory_limit = standin_gpu.live_bytes + 1000
    first = cupy.zeros(100)
    view = first[::2]
    del first
    with pytest.raises(cupy.cuda.memory.OutOfMemoryError):
        cupy.zeros(100)
    del view
    assert np.isnan(cupy.empty(100).get()).all()

"""The devices that tests run on."""

import sys

import numpy as np
import pytest

from eigenpress.kernels.device import find_gpu
from eigenpress.kernels.lanes import gpu
from tests.standin import LEDGER, build_cupy, launch_lanes, real


@pytest.fixture
def standin_gpu(monkeypatch):
    """Install the stand-in as `cupy`, so that `device="gpu"` uses it, and give its `Ledger`."""
    monkeypatch.setitem(sys.modules, "cupy", build_cupy())
    monkeypatch.setattr(gpu, "launch", launch_lanes)
    monkeypatch.setattr(LEDGER, "memory_limit", LEDGER.memory_limit)
    monkeypatch.setattr(LEDGER, "reported_free_bytes", None)
    find_gpu.cache_clear()
    find_gpu()
    LEDGER.reset()
    yield LEDGER
    find_gpu.cache_clear()


@pytest.fixture(params=["numpy", "standin", *(["real_gpu"] if real.has_gpu() else [])])
def xp(request):
    """Each array library in turn. `pytest -k real_gpu` runs the tests on a real GPU alone."""
    if request.param == "standin":
        request.getfixturevalue("standin_gpu")
    return np if request.param == "numpy" else sys.modules["cupy"]

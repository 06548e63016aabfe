import logging
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from eigenpress.errors import DeviceError
from eigenpress.kernels.device import (
    CPU,
    find_gpu,
    log_once,
    namespace_of,
    run_in_batches,
    select_device,
)


@pytest.fixture
def broken_gpu(standin_gpu):
    def fail(matrices):
        raise RuntimeError("libcusolver.so is missing")

    sys.modules["cupy"].linalg.eigh = fail
    find_gpu.cache_clear()
    log_once.cache_clear()


def test_auto_uses_a_working_gpu(standin_gpu):
    device = select_device("auto")
    assert (device.is_gpu, device.name) == (True, "gpu (stand-in)")
    there = device.put(np.arange(3))
    assert namespace_of(there) is device.xp
    assert CPU.put(there).tolist() == [0, 1, 2]
    assert select_device("cpu") is CPU


def test_auto_says_once_why_it_uses_the_cpu(broken_gpu, caplog):
    with caplog.at_level(logging.INFO):
        assert select_device("auto") is select_device("auto") is CPU
    assert caplog.text.count("libcusolver.so is missing") == 1


def test_gpu_fails_with_the_cause(broken_gpu, caplog):
    with caplog.at_level(logging.INFO), pytest.raises(DeviceError, match=r"libcusolver\.so is"):
        select_device("gpu")
    assert caplog.text == ""


def allocate(sizes, device):
    device.xp.zeros(sum(sizes), np.uint8)
    return [(size, len(sizes), device.is_gpu) for size in sizes]


@pytest.fixture
def small_gpu(standin_gpu):
    standin_gpu.memory_limit = standin_gpu.live_bytes + 1000


def test_batches_are_sized_to_free_memory(small_gpu):
    done = run_in_batches(allocate, [100] * 8, select_device("gpu"), item_bytes=110)
    assert [batch for _, batch, _ in done] == [6] * 6 + [2] * 2


def test_a_batch_is_halved_until_it_fits(small_gpu):
    sizes = list(range(300, 308))
    done = run_in_batches(allocate, sizes, select_device("gpu"), item_bytes=1)
    assert done == [(size, 2, True) for size in sizes]


def test_only_auto_falls_back_to_the_cpu(small_gpu):
    sizes, gpu = [10, 5000, 20], select_device("gpu")
    done = run_in_batches(allocate, sizes, select_device("auto"), item_bytes=1)
    assert [on_gpu for _, _, on_gpu in done] == [True, False, True]
    with pytest.raises(DeviceError, match="does not fit"):
        run_in_batches(allocate, sizes, gpu, item_bytes=1)
    done = run_in_batches(allocate, sizes, gpu, item_bytes=1, too_large=lambda _, e: e.code)
    assert done == [(10, 1, True), "device_unavailable", (20, 1, True)]


def test_a_stack_is_one_transfer(standin_gpu):
    gpu, images = select_device("gpu"), [np.full((2, 3), n, np.uint8) for n in range(4)]
    there = gpu.stack(images)
    assert (namespace_of(there), standin_gpu.transfers) == (gpu.xp, 1)
    assert np.array_equal(CPU.stack(list(there)), images)
    assert standin_gpu.transfers == 2
    assert np.array_equal(CPU.put(gpu.stack([there[0], images[1]])), images[:2])
    assert np.shares_memory(CPU.stack(images[:1]), images[0])


def test_another_thread_works_on_its_own_stream(xp):
    device = select_device("cpu" if xp is np else "gpu")
    values = device.stack([np.arange(3), np.arange(3)]) * 2

    def add_up(stream):
        with stream:
            return values.sum()

    with ThreadPoolExecutor(2) as pool:
        totals = pool.map(add_up, [device.own_stream() for _ in range(4)])
    assert [int(total) for total in totals] == [12] * 4

"""Which array library does the work, and moving arrays between host and device."""

import ctypes
import importlib
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cache
from queue import Empty, SimpleQueue
from types import ModuleType
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from eigenpress.errors import DeviceError
from eigenpress.options import DeviceChoice

Array: TypeAlias = Any
"""A numpy or CuPy array. CuPy ships no types, so the two share none."""

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_log = logging.getLogger(__name__)

_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
# Larger batches gain a CPU nothing, and push its working set out of the cache.
_CPU_BATCH_BYTES = 256 * 2**20
# The rest is left for the solvers' workspaces and for gaps in the memory pool.
_GPU_BATCH_SHARE = 0.7


def namespace_of(array: Array) -> ModuleType:
    """`cupy` for a device array, else `numpy`."""
    cupy = sys.modules.get("cupy")
    return cupy if cupy is not None and isinstance(array, cupy.ndarray) else np


def to_host(array: Array) -> NDArray[Any]:
    """`array` as a numpy array. From a device this is a transfer, and waits for it."""
    return np.asarray(array if namespace_of(array) is np else array.get())


def stacked(arrays: Sequence[Array]) -> Array:
    """Like arrays of one device as a stack. If there is just one, nothing is copied."""
    return arrays[0][None] if len(arrays) == 1 else namespace_of(arrays[0]).stack(arrays)


def rows_of(array: Array, indices: Sequence[int] | NDArray[Any]) -> Array:
    """The rows at these rising host indices. If that is all of them, nothing is copied."""
    if len(indices) == len(array):
        return array
    return array[namespace_of(array).asarray(np.asarray(indices))]


def redo(parts: Any, *, where: Array, solve: Callable[[Any], Any]) -> None:
    """Where `where` is true, replace the rows of each of `parts` by those of `solve(index)`."""
    chosen = to_host(where)
    if chosen.any():
        index = slice(None) if chosen.all() else namespace_of(where).asarray(np.flatnonzero(chosen))
        for whole, part in zip(parts, solve(index), strict=True):
            whole[index] = part


@dataclass(frozen=True)
class Device:
    """The CPU or a GPU. `name` is what reports show."""

    xp: ModuleType
    name: str
    may_fall_back: bool = False
    """Whether work that does not fit here may run on the CPU."""

    @property
    def is_gpu(self) -> bool:
        return self.xp is not np

    def put(self, array: Array) -> Array:
        """`array` on this device, from wherever it is. It is copied only if it has to move."""
        return self.xp.asarray(array) if self.is_gpu else to_host(array)

    def stack(self, arrays: Sequence[Array]) -> Array:
        """Arrays of one shape and type, from wherever they are, as one stack on this device."""
        spaces = {namespace_of(array) for array in arrays}
        if len(spaces) > 1:
            return self.xp.stack([self.put(array) for array in arrays])
        (space,) = spaces
        if len(arrays) == 1 or space is not np or not self.is_gpu:
            return self.put(stacked(arrays))
        # From pinned memory the copy runs at the bus's speed, beside other streams' work.
        first = arrays[0]
        pinned = self.xp.cuda.alloc_pinned_memory(len(arrays) * first.nbytes)
        staged = np.ndarray((len(arrays), *first.shape), first.dtype, pinned)
        return self.xp.asarray(np.stack(arrays, out=staged), blocking=True)

    def own_stream(self) -> AbstractContextManager[None]:
        """A block for another thread to enter, whose work overlaps with that of other threads.

        It runs on the caller's GPU, after what the caller has queued, and is waited for on exit.
        """
        if not self.is_gpu:
            return nullcontext()
        cuda = self.xp.cuda
        return _on_a_stream(cuda, cuda.runtime.getDevice(), cuda.get_current_stream().record())

    def free_bytes(self) -> int:
        """The memory that one batch may plan to use."""
        if not self.is_gpu:
            return _CPU_BATCH_BYTES
        unclaimed, _ = self.xp.cuda.runtime.memGetInfo()
        return int((unclaimed + self.xp.get_default_memory_pool().free_bytes()) * _GPU_BATCH_SHARE)


CPU = Device(np, "cpu")


@cache
def _idle_streams(cuda: ModuleType, gpu: int) -> SimpleQueue[Any]:
    """Streams are used again because the memory pool keeps each stream's blocks apart."""
    return SimpleQueue()


@contextmanager
def _on_a_stream(cuda: ModuleType, gpu: int, queued: Any) -> Iterator[None]:
    idle = _idle_streams(cuda, gpu)
    with cuda.Device(gpu):
        try:
            stream = idle.get_nowait()
        except Empty:
            stream = cuda.Stream(non_blocking=True)
        stream.wait_event(queued)
        try:
            with stream:
                yield
        finally:
            stream.synchronize()
            idle.put(stream)


def select_device(choice: DeviceChoice = "auto") -> Device:
    """The device for a `device` option. Raises `DeviceError` for "gpu" where none works."""
    if choice == "cpu":
        return CPU
    found = find_gpu()
    if isinstance(found, Device):
        log_once(f"device={choice} uses {found.name}")
        return replace(found, may_fall_back=choice == "auto")
    if choice == "gpu":
        raise DeviceError(f"device=gpu was asked for, but {found}")
    log_once(f"device=auto uses the CPU: {found}")
    return CPU


@cache
def log_once(message: str, level: int = logging.INFO) -> None:
    _log.log(level, "%s", message)


@cache
def find_gpu() -> Device | str:
    """The GPU if it works, else the reason why not. It is looked for once."""
    if "cupy" not in sys.modules:
        try:
            # Importing CuPy takes far longer than learning that it would find no driver.
            ctypes.CDLL(_DRIVER)
        except OSError:
            return "no NVIDIA driver is installed"
    try:
        cupy = importlib.import_module("cupy")
    except ImportError as error:
        return f"CuPy cannot be imported ({error}); install eigenpress[cuda12] or [cuda13]"
    try:
        if not cupy.cuda.is_available():
            return "CuPy finds no usable GPU"
        # This loads NVRTC, cuBLAS and cuSOLVER, any of which may be missing.
        square = cupy.ones((2, 2, 2)) * 2
        to_host(cupy.linalg.eigh(square @ square)[0])
        model = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())["name"]
    except Exception as error:  # CUDA's libraries share no class of error.
        return f"CuPy cannot run on the GPU ({type(error).__name__}: {error})"
    return Device(cupy, f"gpu ({model.decode()})")


def run_in_batches(
    work: Callable[[Sequence[Item], Device], Sequence[Outcome]],
    items: Sequence[Item],
    device: Device,
    *,
    item_bytes: int,
    too_large: Callable[[Item, DeviceError], Outcome] | None = None,
) -> list[Outcome]:
    """Call `work(batch, device)` on batches that fit, and join its outcomes, one for each item.

    `item_bytes` estimates the memory that `work` needs for an item. When a GPU runs out anyway
    the batch is halved. An item that does not fit alone runs on the CPU if the device may fall
    back. If not, `too_large` gives its outcome; without that the `DeviceError` is raised.
    """
    size = max(1, device.free_bytes() // max(1, item_bytes))
    outcomes: list[Outcome] = []
    while len(outcomes) < len(items):
        batch = items[len(outcomes) : len(outcomes) + size]
        try:
            outcomes += work(batch, device)
            continue
        except MemoryError:  # CuPy's OutOfMemoryError is one.
            if not device.is_gpu:
                raise
        # Only here, outside the handler, are the failed attempt's arrays released.
        device.xp.get_default_memory_pool().free_all_blocks()
        if len(batch) > 1:
            size = len(batch) // 2
        elif device.may_fall_back:
            _log.warning(
                "an image does not fit in the memory of %s, so the CPU takes it", device.name
            )
            outcomes += work(batch, CPU)
        else:
            error = DeviceError(f"the image does not fit in the memory of {device.name}")
            if too_large is None:
                raise error
            outcomes.append(too_large(batch[0], error))
    return outcomes

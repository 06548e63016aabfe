"""The stand-in's `cupy` module."""

import math
from contextlib import nullcontext
from types import ModuleType, SimpleNamespace

import numpy as np

from tests.standin import real
from tests.standin.arrays import device_call, from_device, host_buffer, ndarray, to_device
from tests.standin.ledger import LEDGER, OutOfMemoryError

# These work on shapes and types, and touch no array's values.
HOST_FUNCTIONS = {"broadcast_shapes", "can_cast", "issubdtype", "promote_types", "result_type"}
# CuPy needs no array for these; the others refuse a list where an array belongs.
TAKE_SEQUENCES = {
    "column_stack", "concatenate", "dstack", "empty", "full", "hstack", "indices", "ones", "stack",
    "vstack", "zeros",
}  # fmt: skip
# The largest side for which CuPy has a batched solver.
BATCHED_UP_TO = {"linalg.svd": 32, "linalg.pinv": 32, "linalg.qr": 0, "linalg.solve": 256}


class Namespace(ModuleType):
    """Offers what numpy and the real CuPy both have under one name."""

    def __init__(self, prefix, source, **own):
        super().__init__(f"cupy.{prefix}".rstrip("."))
        self._prefix, self._source = prefix, source
        for name, value in own.items():
            real.look_up(prefix + name)
            setattr(self, name, value)

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        path = self._prefix + name
        real.look_up(path)
        found = getattr(self._source, name)
        if isinstance(found, ModuleType):
            raise AttributeError(f"the stand-in has no cupy.{path}")
        if callable(found) and not isinstance(found, type) and name not in HOST_FUNCTIONS:
            found = _function(path, found)
        setattr(self, name, found)
        return found


def _function(path, function):
    call = device_call(path, function)

    def checked(*arguments, **keywords):
        first = arguments[0] if arguments else None
        if isinstance(first, list | tuple) and path not in TAKE_SEQUENCES:
            raise TypeError(f"cupy.{path} needs a device array, not a {type(first).__name__}")
        if path in BATCHED_UP_TO and max(first.shape[-2:]) > BATCHED_UP_TO[path]:
            LEDGER.looped_matrices += math.prod(first.shape[:-2])
        return call(*arguments, **keywords)

    if path in ("add", "maximum", "minimum"):
        checked.at = device_call(f"{path}.at", function.at)
    if path == "add":
        checked.reduceat = device_call("add.reduceat", function.reduceat)
    return checked


def _uploading(name):
    def convert(source, *arguments, **keywords):
        real.check_call(name, (source, *arguments), keywords)
        keywords.pop("blocking", None)
        if isinstance(source, list | tuple) and source and isinstance(source[0], ndarray):
            return to_device(np.array(from_device(source), *arguments, **keywords))
        values = getattr(np, name)(host_buffer(source), *arguments, **keywords)
        if isinstance(source, ndarray):
            return source if values is host_buffer(source) else to_device(values)
        LEDGER.upload(values.nbytes)
        return to_device(values.copy("K"))

    return convert


def _spoiled(function):
    def empty(*arguments, **keywords):
        values = function(*arguments, **keywords)
        values.fill(np.nan if values.dtype.kind == "f" else 113)
        return values

    return empty


def _silent(solver):
    """Where LAPACK raises, cuSOLVER gives rubbish and says nothing."""

    def solve(matrices):
        try:
            return solver(matrices)
        except np.linalg.LinAlgError:
            return np.full_like(matrices, np.nan)

    return solve


class Stream(nullcontext):
    def __init__(self, null=False, non_blocking=False, ptds=False):
        super().__init__(self)

    def record(self):
        return object()

    def wait_event(self, event):
        pass

    def synchronize(self):
        LEDGER.synchronise()


def _cuda():
    runtime = Namespace(
        "cuda.runtime.",
        None,
        deviceSynchronize=LEDGER.synchronise,
        getDevice=lambda: 0,
        getDeviceCount=lambda: 1,
        getDeviceProperties=lambda device: {"name": b"stand-in"},
        memGetInfo=lambda: (LEDGER.free_bytes(), LEDGER.memory_limit),
    )
    return Namespace(
        "cuda.",
        None,
        is_available=lambda: True,
        runtime=runtime,
        memory=Namespace("cuda.memory.", None, OutOfMemoryError=OutOfMemoryError),
        alloc_pinned_memory=bytearray,
        Device=nullcontext,
        Stream=Stream,
        get_current_stream=Stream,
    )


def build_cupy():
    """A module to put in `sys.modules` as `cupy`."""
    pool = SimpleNamespace(free_bytes=lambda: 0, free_all_blocks=lambda: None)
    silent = {
        name: _function(f"linalg.{name}", _silent(getattr(np.linalg, name)))
        for name in ("cholesky", "inv")
    }
    return Namespace(
        "",
        np,
        ndarray=ndarray,
        array=_uploading("array"),
        asarray=_uploading("asarray"),
        asnumpy=lambda array: array.get() if isinstance(array, ndarray) else np.asarray(array),
        empty=_function("empty", _spoiled(np.empty)),
        empty_like=_function("empty_like", _spoiled(np.empty_like)),
        get_default_memory_pool=lambda: pool,
        linalg=Namespace("linalg.", np.linalg, **silent),
        cuda=_cuda(),
    )

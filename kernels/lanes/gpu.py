"""Lanes on a GPU: transpiled by CuPy and built by NVRTC on first use."""

import linecache
import warnings
from functools import cache
from types import FunctionType
from typing import Any

from eigenpress.kernels.lanes import primitives
from eigenpress.kernels.lanes.source import Function, Scratch, routines_called

_WARP = 32
# Enough threads to fill the largest cards; past that, a thread takes several lanes.
_MOST_THREADS = 2**18
_MOST_SCRATCH_VALUES = 2**28

_ENTRY = """\
def {name}(count, threads, {parameters}):
    thread = int(jit.blockIdx.x) * int(jit.blockDim.x) + int(jit.threadIdx.x)
    if is_below(thread, threads):
        for lane in range(thread, count, threads):
            body(lane, {arguments})
"""

# CuPy leaves an array's sides as `long`, for which the overloads of these three are ambiguous.
_OVERLOADS = """
__device__ long long _floor_divide(long a, long b) { return _floor_divide(a + 0ll, b + 0ll); }
__device__ long long _floor_divide(long a, long long b) { return _floor_divide(a + 0ll, b); }
__device__ long long _floor_divide(long long a, long b) { return _floor_divide(a, b + 0ll); }
__device__ long long min(long a, long long b) { return a < b ? a : b; }
__device__ long long min(long long a, long b) { return a < b ? a : b; }
__device__ long long max(long a, long long b) { return a < b ? b : a; }
__device__ long long max(long long a, long b) { return a < b ? b : a; }
"""

_INSTRUCTIONS: dict[Function, tuple[str, str]] = {
    primitives.fma: ("fff->f", "__fmaf_rn(in0, in1, in2)"),
    primitives.bit_length: ("l->l", "(long long)(64 - __clzll(in0))"),
    primitives.rough_log2: ("f->f", "__fmaf_rn((float)__float_as_int(in0), 0x1p-23f, -127.0f)"),
    primitives.cast_like: ("fB->B fH->H ff->f", "(out0_type)in0"),
}

# CuPy warns of each decorator that is not its own, and that its transpiler is new.
warnings.filterwarnings("ignore", "Decorator .* may not supported in JIT")
warnings.filterwarnings("ignore", "cupyx.jit.rawkernel is experimental")


def launch(function: Function, count: int, arguments: tuple[Any, ...]) -> None:
    import cupy

    scratch = sum(a.size for a in arguments if isinstance(a, Scratch))
    threads = max(1, min(count, _MOST_THREADS, _MOST_SCRATCH_VALUES // max(scratch, 1)))
    given = [
        cupy.zeros((threads, a.size), a.dtype) if isinstance(a, Scratch) else a for a in arguments
    ]
    kernel = entry(function, tuple(isinstance(a, Scratch) for a in arguments))
    kernel((-(-threads // _WARP),), (_WARP,), (count, threads, *given))


@cache
def entry(function: Function, is_scratch: tuple[bool, ...]) -> Any:
    """The CUDA kernel that hands each thread its lanes, and its own row of each scratch array."""
    import cupy
    from cupyx import jit

    # Without a hash, a tuple cannot be passed to a device function.
    jit._cuda_types.Tuple.__hash__ = lambda self: hash(str(self))
    # A ufunc's preamble is the one way to put C++ ahead of the transpiled functions.
    is_below = cupy._core.create_ufunc("is_below", ("ll->?",), "out0 = in0 < in1", _OVERLOADS)
    names = [f"argument{index}" for index in range(len(is_scratch))]
    passed = [
        f"{n}[thread]" if private else n for n, private in zip(names, is_scratch, strict=True)
    ]
    name = f"{function.__name__.strip('_')}_lanes"
    source = _ENTRY.format(name=name, parameters=", ".join(names), arguments=", ".join(passed))
    # The transpiler reads a function's source text, so the text must be on record.
    filename = f"<{function.__module__}.{name}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    namespace = {"__name__": __name__, "jit": jit, "is_below": is_below}
    namespace["body"] = _device_function(function)
    exec(compile(source, filename, "exec"), namespace)
    return jit.rawkernel(mode="numpy")(namespace[name])


@cache
def _device_function(function: Function) -> Any:
    import cupy
    from cupyx import jit

    if function in _INSTRUCTIONS:
        types, code = _INSTRUCTIONS[function]
        return cupy._core.create_ufunc(function.__name__, tuple(types.split()), f"out0 = {code}")
    callees = {name: _device_function(f) for name, f in routines_called(function).items()}
    namespace = function.__globals__ | callees | {"np": cupy, "abs": cupy.absolute}
    return jit.rawkernel(mode="numpy", device=True)(FunctionType(function.__code__, namespace))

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
    if thread < threads:
        for lane in range(thread, count, threads):
            body(lane, {arguments})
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
    from cupyx import jit

    names = [f"argument{index}" for index in range(len(is_scratch))]
    passed = [
        f"{n}[thread]" if private else n for n, private in zip(names, is_scratch, strict=True)
    ]
    name = f"{function.__name__.strip('_')}_lanes"
    source = _ENTRY.format(name=name, parameters=", ".join(names), arguments=", ".join(passed))
    # The transpiler reads a function's source text, so the text must be on record.
    filename = f"<{function.__module__}.{name}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    namespace = {"__name__": __name__, "jit": jit, "body": _device_function(function)}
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

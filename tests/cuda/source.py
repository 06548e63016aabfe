"""Turns a kernel into CUDA C++ as a launch would, and builds that with NVRTC."""

import re
import sys
from pathlib import Path

import cupy
import numpy as np
import pytest
from cupy.cuda import compiler
from cupyx.jit import _compile, _cuda_typerules, _cuda_types

from cuda.pathfinder import find_nvidia_header_directory
from eigenpress.kernels.lanes.gpu import entry

_assignment = _compile._emit_assign_stmt
# Overloads in a namespace would hide those outside it.
_OVERLOADED = "using ::min; using ::max; using ::_floor_divide;"


def type_of(argument):
    if isinstance(argument, np.ndarray):
        return _cuda_types.CArray(argument.dtype, argument.ndim, argument.flags.c_contiguous, True)
    if not np.isscalar(argument):
        raise TypeError(f"a kernel cannot take a {type(argument).__name__}")
    return _cuda_typerules.get_ctype_from_scalar("numpy", argument)


def _strict_assignment(target, value, environment):
    """numba would widen such a variable, so the two devices would part ways."""
    is_variable = target.code.isidentifier() and isinstance(target.ctype, _cuda_types.Scalar)
    if is_variable and not np.can_cast(value.ctype.dtype, target.ctype.dtype):
        raise TypeError(f"{target.code} is {target.ctype}, and would narrow a {value.ctype}")
    return _assignment(target, value, environment)


def transpile(function, is_scratch, types):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "cupy", cupy)
        patch.setattr(_compile, "_emit_assign_stmt", _strict_assignment)
        kernel = entry(function, is_scratch)._func
        return _compile.transpile(
            kernel, ['extern "C"', "__global__"], "numpy", types, _cuda_types.void
        )


def without_includes(source):
    return re.sub(r"#include .*", "", source.code)


def build_for_hopper(sources):
    """The machine code for an H100. As one program, since reading CuPy's headers takes seconds."""
    own = Path(cupy.__file__).parent / "_core" / "include"
    folders = [own, *(own / "cupy" / "_cccl").iterdir(), find_nvidia_header_directory("cudart")]
    options = [*sources[0].options, "-arch=sm_90", "--device-as-default-execution-space"]
    options += [f"-I{folder}" for folder in folders]
    lines = ["#include <cupy/cuda_workaround.h>", "#include <cupy/carray.cuh>"]
    lines += sorted({line for s in sources for line in re.findall(r"#include .*", s.code)})
    for number, source in enumerate(sources):
        code = without_includes(source).replace('extern "C"', "")
        lines += (
            f"namespace kernel{number} {{ {_OVERLOADED}",
            f'#line 1 "{source.func_name}"',
            code,
            "}",
        )
    program = compiler._NVRTCProgram("\n".join(lines), "lanes.cu", method="cubin")
    return program.compile(tuple(options))[0]

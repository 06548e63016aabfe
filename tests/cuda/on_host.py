"""Runs the lanes' CUDA source on the stand-in device, compiled for the host by g++."""

import ctypes
import subprocess
import threading
from pathlib import Path

import numpy as np

from tests.cuda.source import transpile, type_of, without_includes
from tests.standin.arrays import from_device

_RUNNER = """
extern "C" bool run(unsigned blocks, unsigned threads, void** arguments) {{
  return run_threads({name}, blocks, threads, arguments);
}}
"""
# NVRTC fuses products with sums unless it is told not to, so let g++ do so too.
_FLAGS = [
    "-std=c++17",
    "-O2",
    "-march=native",
    "-ffp-contract=fast",
    "-fwrapv",
    "-w",
    "-shared",
    "-fPIC",
]


class HostKernels:
    """Its `entry` stands in for that of `lanes.gpu`."""

    def __init__(self, folder):
        self._folder, self._libraries, self._lock = folder, {}, threading.Lock()

    def entry(self, function, is_scratch):
        def launch(grid, block, arguments):
            arguments = from_device(arguments)
            types = tuple(map(type_of, arguments))
            values = list(map(_as_c_value, arguments, types))
            pointers = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
            with self._lock:
                run = self._library(function, is_scratch, types).run
                run.restype = ctypes.c_bool
                assert run(*grid, *block, pointers), f"{function.__name__} went out of bounds"

        return launch

    def _library(self, function, is_scratch, types):
        key = function, tuple(map(str, types))
        if key not in self._libraries:
            source = transpile(function, is_scratch, types)
            path = self._folder / f"{function.__name__}{len(self._libraries)}.cpp"
            path.write_text(without_includes(source) + _RUNNER.format(name=source.func_name))
            header, built = Path(__file__).with_suffix(".h"), path.with_suffix(".so")
            subprocess.run(["g++", *_FLAGS, "-include", header, path, "-o", built], check=True)
            self._libraries[key] = ctypes.CDLL(str(built))
        return self._libraries[key]


def _as_c_value(argument, ctype):
    if isinstance(argument, np.ndarray):
        return np.array([argument.ctypes.data, *argument.shape], np.int64)
    return np.array(argument, ctype.dtype)

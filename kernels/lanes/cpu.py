"""Lanes on the CPU: machine code from the cache, or else from numba, called through ctypes.

numba's own cache is not used, since importing numba takes as long as compressing several photos.
"""

import ctypes
import hashlib
import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import binding as llvm

from eigenpress.kernels.device import log_once
from eigenpress.kernels.lanes import code_cache
from eigenpress.kernels.lanes.memory import aligned
from eigenpress.kernels.lanes.source import Function, Kind, Scratch, fingerprint
from eigenpress.kernels.lanes.threads import share_out

compiling_listeners: list[Callable[[int], None]] = []
"""Each is called with 1 when compiling starts, and with -1 when it ends."""

_COMPILER_SOURCES = ("cpu.py", "cpu_compiler.py", "intrinsics.py")
_loading = threading.Lock()


def launch(function: Function, count: int, arguments: tuple[Any, ...], grain: int) -> None:
    def run(first: int, stop: int) -> None:
        given = [
            aligned(np, (a.size,), a.dtype, zeros=True) if isinstance(a, Scratch) else a
            for a in arguments
        ]
        kinds = tuple(map(_kind_of, given))
        # numba's functions first take room for a result and for an exception, and give a status.
        room = ctypes.c_void_p()
        if _loop_over(function, kinds)(room, room, first, stop, *given) > 0:
            raise RuntimeError(f"the compiled loop {function.__name__} raised an exception")

    share_out(run, count, grain)


def _kind_of(argument: Any) -> Kind:
    if isinstance(argument, np.ndarray):
        return argument.dtype, argument.ndim, argument.flags.c_contiguous
    return type(argument)


@cache
def _loop_over(function: Function, kinds: tuple[Kind, ...]) -> Any:
    with _loading:  # Threads that miss this cache together share one entry in the next.
        return _loaded(function, kinds)


@cache
def _loaded(function: Function, kinds: tuple[Kind, ...]) -> Any:
    facts = repr((fingerprint(function), kinds, _circumstances()))
    name = f"{function.__name__.strip('_')}_{hashlib.sha256(facts.encode()).hexdigest()[:24]}"
    if (code := code_cache.fetch(f"{name}.loop")) is None:
        with _compiling():
            from eigenpress.kernels.lanes.cpu_compiler import optimised_module

            code = _machine().emit_object(optimised_module(function, kinds, name))
        if not code_cache.keep(f"{name}.loop", code):
            log_once("No folder takes the compiled loops; set EIGENPRESS_CACHE.", logging.WARNING)
    engine = _engine()
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    passed = [
        ctypes.py_object if isinstance(kind, tuple) else np.ctypeslib.as_ctypes_type(np.dtype(kind))
        for kind in (int, int, *kinds)
    ]
    room = ctypes.POINTER(ctypes.c_void_p)
    return ctypes.CFUNCTYPE(ctypes.c_int, room, room, *passed)(engine.get_function_address(name))


@cache
def _circumstances() -> str:
    """All that the code depends on, besides its source and the types of its arguments."""
    compiler = b"".join(Path(__file__).with_name(name).read_bytes() for name in _COMPILER_SOURCES)
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    return repr(
        (
            llvm.get_process_triple(),
            _processor(),
            llvm.llvm_version_info,
            object.__basicsize__,
            hashlib.sha256(compiler).hexdigest(),
            settings,
        )
    )


@cache
def _processor() -> tuple[str, str]:
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    reloc = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(*_processor(), opt=3, reloc=reloc, jit=True)


@cache
def _engine() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())


@contextmanager
def _compiling() -> Iterator[None]:
    log_once("Compiling for this machine; later runs start at once.")
    for listener in compiling_listeners:
        listener(1)
    try:
        yield
    finally:
        for listener in compiling_listeners:
            listener(-1)

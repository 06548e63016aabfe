"""Lanes on the CPU: compiled by numba on first use, and cached on disk."""

import ast
import hashlib
import inspect
import logging
from contextlib import suppress
from functools import cache
from types import CodeType, FunctionType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.compiler import Compiler

from eigenpress.kernels.lanes.intrinsics import INTRINSICS
from eigenpress.kernels.lanes.memory import aligned
from eigenpress.kernels.lanes.source import (
    Function,
    Scratch,
    globals_used,
    is_loose,
    routines_called,
)
from eigenpress.kernels.lanes.threads import share_out

# Lanes allocate nothing and raise nothing, so they need no reference counts or error checks.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def launch(function: Function, count: int, arguments: tuple[Any, ...], grain: int) -> None:
    loop = _loop_over(function)

    def run(first: int, stop: int) -> None:
        given = [
            aligned(np, (a.size,), a.dtype, zeros=True) if isinstance(a, Scratch) else a
            for a in arguments
        ]
        loop(first, stop, *given)

    share_out(run, count, grain)


def _loop(first: int, stop: int, *arguments: Any) -> None:
    for lane in range(first, stop):
        body(lane, *arguments)  # type: ignore[name-defined]  # noqa: F821


@cache
def _loop_over(function: Function) -> Any:
    """`_loop` with `function` as its body, under a name that changes with the source."""
    namespace: dict[str, Any] = {"__name__": function.__module__}
    loop = FunctionType(_loop.__code__, namespace)
    loop.__qualname__ = f"{function.__name__}_{_fingerprint(function)}"

    class OnCacheMiss(Compiler):  # type: ignore[misc]
        def compile_extra(self, compiled: Function) -> Any:
            _announce_compiling()
            namespace["body"] = _compiled(function)
            return super().compile_extra(compiled)

    dispatcher = numba.njit(nogil=True, pipeline_class=OnCacheMiss, **_OPTIONS)(loop)
    with suppress(RuntimeError):  # No folder can be written, so each process compiles.
        dispatcher._cache = _QuickCache(loop)
    return dispatcher


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Loads without first setting up numba's compiler, which takes half a second."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            loaded = self._load_overload(signature, context)
            # Processes that compile different types at once can cross the index's entries.
            return loaded if loaded and _flat(loaded.signature.args) == _flat(signature) else None


def _flat(types: Any) -> list[Any]:
    """numba bundles a function's `*arguments` into one tuple type."""
    return [part for each in types for part in getattr(each, "types", [each])]


@cache
def _fingerprint(function: Function) -> str:
    """Changes with the function, the routines that it calls, and the constants that they use."""
    code: CodeType = function.__code__
    constants = [v for v in globals_used(function).values() if np.isscalar(v)]
    callees = [_fingerprint(callee) for callee in routines_called(function).values()]
    facts = code.co_code, code.co_consts, code.co_names, is_loose(function), constants, callees
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]


@cache
def _announce_compiling() -> None:
    logging.getLogger("eigenpress").info("Compiling for this machine; later runs start at once.")


class _NoOverlap(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Function) -> Any:
        self.state.flags.noalias = True
        return super().compile_extra(function)


class _UnsignedIndices(ast.NodeTransformer):
    """numba tests a signed index for wrap-around at each access, which stops vectorising."""

    def visit_Subscript(self, node: ast.Subscript) -> ast.Subscript:
        self.generic_visit(node)
        if isinstance(node.slice, ast.Tuple):
            node.slice.elts = [self._unsigned(index) for index in node.slice.elts]
        else:
            node.slice = self._unsigned(node.slice)
        return node

    @staticmethod
    def _unsigned(index: ast.expr) -> ast.expr:
        if isinstance(index, ast.Constant):
            return index
        return ast.Call(ast.Name("_unsigned", ast.Load()), [index], [])


@cache
def _compiled(function: Function) -> Any:
    if function in INTRINSICS:
        return INTRINSICS[function]
    lines, first_line = inspect.getsourcelines(function)
    tree = ast.increment_lineno(ast.parse("".join(lines)), first_line - 1)
    (definition,) = tree.body
    assert isinstance(definition, ast.FunctionDef)
    definition.decorator_list = []
    definition.body = [_UnsignedIndices().visit(statement) for statement in definition.body]
    callees = {name: _compiled(callee) for name, callee in routines_called(function).items()}
    # numba's own int() keeps a narrow type as it is.
    namespace = function.__globals__ | callees | {"_unsigned": np.uintp, "int": np.int64}
    exec(compile(ast.fix_missing_locations(tree), inspect.getfile(function), "exec"), namespace)
    return numba.njit(
        forceinline=True,
        no_cpython_wrapper=True,
        fastmath=is_loose(function),
        pipeline_class=_NoOverlap,
        **_OPTIONS,
    )(namespace[function.__name__])

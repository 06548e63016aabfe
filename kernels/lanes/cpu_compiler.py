"""From a lane's source to LLVM's code for a loop over lanes, by numba."""

import ast
import inspect
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import binding as llvm
from numba import types
from numba.core.compiler import Compiler

from eigenpress.kernels.lanes.intrinsics import INTRINSICS, array_reader
from eigenpress.kernels.lanes.source import Function, Kind, is_loose, routines_called

# Lanes allocate nothing and raise nothing, so they need no reference counts or error checks.
_OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
}

_LOOP = """\
def loop(first, stop, {parameters}):
    {arguments}, = {readings},
    for lane in range(first, stop):
        body(lane, {arguments})
"""


def optimised_module(function: Function, kinds: tuple[Kind, ...], name: str) -> Any:
    """Its one public function, `name`, takes each array as the address of the numpy object."""
    namespace = {"__name__": function.__module__, "body": _compiled(function)}
    signature, readings = [types.int64, types.int64], []
    for n, kind in enumerate(kinds):
        if isinstance(kind, tuple):
            namespace[f"read{n}"] = array_reader(*kind)
            signature.append(types.voidptr)
            readings.append(f"read{n}(given{n})")
        else:
            signature.append(numba.from_dtype(np.dtype(kind)))
            readings.append(f"given{n}")
    source = _LOOP.format(
        parameters=", ".join(f"given{n}" for n in range(len(kinds))),
        arguments=", ".join(f"argument{n}" for n in range(len(kinds))),
        readings=", ".join(readings),
    )
    exec(source, namespace)
    (loop,) = numba.njit(tuple(signature), **_OPTIONS)(namespace["loop"]).overloads.values()

    module = llvm.parse_assembly(loop.library.get_llvm_str())
    module.get_function(loop.fndesc.llvm_func_name).name = name
    for symbol in (*module.functions, *module.global_variables):
        if symbol.is_declaration and symbol.name.lower().startswith(("numba", "nrt", "__svml")):
            raise TypeError(f"{function.__name__} needs {symbol.name}, which only numba can load")
        if not symbol.is_declaration and symbol.name != name:
            symbol.linkage = "internal"
    return module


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
        fastmath=is_loose(function),
        pipeline_class=_NoOverlap,
        **_OPTIONS,
    )(namespace[function.__name__])

"""The marks on lane source that both compilers read."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike

Function: TypeAlias = Callable[..., Any]
Kind: TypeAlias = type | tuple[np.dtype[Any], int, bool]
"""Of an argument: a number's class, or an array's type, axes, and whether it is contiguous."""
_F = TypeVar("_F", bound=Function)

_routines: set[Function] = set()
_loose: set[Function] = set()


@dataclass(frozen=True)
class Scratch:
    """Stands for an array that is private to a lane while it runs.

    It starts as zeros, and then holds whatever the thread's last lane left in it.
    """

    size: int
    dtype: DTypeLike


def routine(function: _F) -> _F:
    """Let lanes call this function. Plain Python can still call it too."""
    _routines.add(function)
    return function


def loose(function: _F) -> _F:
    """Let the compiler reorder this function's float arithmetic. Never on the decoder's path."""
    _loose.add(function)
    return function


def is_loose(function: Function) -> bool:
    return function in _loose


def globals_used(function: Function) -> dict[str, Any]:
    known = function.__globals__
    names = [name for name in function.__code__.co_names if name != function.__name__]
    return {name: known[name] for name in names if name in known}


def routines_called(function: Function) -> dict[str, Function]:
    used = globals_used(function).items()
    return {name: value for name, value in used if callable(value) and value in _routines}


@cache
def fingerprint(function: Function) -> str:
    """Changes with the function, the routines that it calls, and the constants that they use."""
    code = function.__code__
    constants = [v for v in globals_used(function).values() if np.isscalar(v)]
    callees = [fingerprint(callee) for callee in routines_called(function).values()]
    facts = code.co_code, code.co_consts, code.co_names, is_loose(function), constants, callees
    return hashlib.sha256(repr(facts).encode()).hexdigest()

"""Questions to the real CuPy package, which imports without a driver."""

import ast
import inspect
import re
from functools import cache

try:
    import cupy
except ImportError:  # CuPy has no build for macOS, so there the stand-in goes unchecked.
    cupy = None

UFUNC_KEYWORDS = {"out", "dtype", "casting"}


def has_gpu():
    return cupy is not None and cupy.cuda.is_available()


@cache
def look_up(path):
    """The real object at a dotted path under `cupy`. Raises AttributeError if there is none."""
    found = cupy
    for name in path.split(".") if cupy else ():
        found = getattr(found, name)
    return found


def check_call(path, arguments, keywords):
    """Raise TypeError unless the real function takes these arguments."""
    if cupy is None:
        return
    if isinstance(look_up(path), cupy.ufunc):
        if unknown := keywords.keys() - UFUNC_KEYWORDS:
            raise TypeError(f"cupy.{path} takes no keyword {unknown.pop()!r}")
    elif signature := _signature(path):
        try:
            signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise TypeError(f"cupy.{path}{signature}: {error}") from None


@cache
def _signature(path):
    function = look_up(path)
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):
        return _documented_signature(function.__doc__ or "")


def _documented_signature(documentation):
    """Cython gives a method's parameters, with C types, only in its docstring's first line."""
    if not (match := re.match(r"[\w.]+\((.*)\)", documentation)):
        return None
    untyped = re.sub(r"\b\w+ (?=\w+\b)", "", match[1])
    names = ast.parse(f"def f({untyped}): pass").body[0].args
    kind = inspect.Parameter
    parameters = [kind(a.arg, kind.POSITIONAL_OR_KEYWORD, default=None) for a in names.args]
    parameters += [kind("more", kind.VAR_POSITIONAL)] if names.vararg else []
    parameters += [kind(a.arg, kind.KEYWORD_ONLY, default=None) for a in names.kwonlyargs]
    return inspect.Signature(parameters)

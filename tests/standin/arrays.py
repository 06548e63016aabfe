"""The stand-in's array type, and the rules for what may go into and out of a device call."""

import operator

import numpy as np

from tests.standin import real
from tests.standin.ledger import LEDGER

# The host has to wait for these, to learn the size of the result.
SIZED_BY_VALUES = {
    "argwhere", "bincount", "compress", "extract", "flatnonzero", "histogram", "nonzero", "unique",
}  # fmt: skip


def host_buffer(array):
    """The numpy array that holds a stand-in array's values. Anything else is passed through."""
    return array._values if isinstance(array, ndarray) else array


def from_device(value):
    """The numpy form of an argument to a device call."""
    if isinstance(value, np.ndarray):
        raise TypeError("Unsupported type numpy.ndarray: a host array was mixed with the device's")
    if type(value) in (list, tuple):
        return type(value)(map(from_device, value))
    return host_buffer(value)


def to_device(value, inputs=()):
    """The device form of what numpy gave. Whatever shares no memory with `inputs` is new."""
    if isinstance(value, list | tuple):
        return tuple(to_device(part, inputs) for part in value)
    if not isinstance(value, np.ndarray | np.generic):
        return value
    values = np.asarray(value)
    if values.dtype.kind not in "biufc" or not values.dtype.isnative:
        raise ValueError(f"Unsupported dtype {values.dtype}")
    if not any(isinstance(i, np.ndarray) and np.may_share_memory(values, i) for i in inputs):
        LEDGER.allocate(values.base if isinstance(values.base, np.ndarray) else values)
        LEDGER.launches += 1
    array = object.__new__(ndarray)
    array._values = values
    return array


def device_call(path, function):
    """`function` of numpy as CuPy's function at `path`."""
    name = path.rpartition(".")[2]

    def call(*arguments, **keywords):
        real.check_call(path, arguments, keywords)
        repeated = name == "repeat" and any(isinstance(a, ndarray) for a in arguments[1:])
        if name in SIZED_BY_VALUES or repeated or (name == "where" and len(arguments) == 1):
            LEDGER.synchronise()
        arguments = from_device(arguments)
        keywords = {key: from_device(value) for key, value in keywords.items()}
        with np.errstate(all="ignore"):
            return to_device(function(*arguments, **keywords), (*arguments, *keywords.values()))

    return call


def _index(key):
    """CuPy takes host arrays and lists as indices, and uploads them."""
    if isinstance(key, tuple):
        return tuple(map(_index, key))
    if isinstance(key, slice):
        return slice(
            *(int(e) if isinstance(e, ndarray) else e for e in (key.start, key.stop, key.step))
        )
    if isinstance(key, list | np.ndarray):
        key = np.asarray(key)
        LEDGER.upload(key.nbytes)
    key = host_buffer(key)
    if isinstance(key, np.ndarray) and key.dtype == bool:
        LEDGER.synchronise()
    return key


class ndarray:
    __slots__ = ("__weakref__", "_values")
    __hash__ = None
    __array_ufunc__ = None

    def __array__(self, *arguments, **keywords):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Use `.get()`.")

    def __array_function__(self, function, *rest):
        raise TypeError(f"numpy.{function.__name__} was given a device array")

    def __getattr__(self, name):
        if name.startswith("_") or name in ("data", "base", "flat"):
            raise AttributeError(name)
        real.look_up(f"ndarray.{name}")
        found = getattr(self._values, name)
        if not callable(found):
            return to_device(found, [self._values]) if isinstance(found, np.ndarray) else found
        if name in ("item", "tobytes", "tolist"):
            return getattr(self.get(), name)
        call = device_call(f"ndarray.{name}", getattr(np.ndarray, name))
        return lambda *arguments, **keywords: call(self, *arguments, **keywords)

    def get(self, stream=None, order="C", out=None, blocking=True):
        LEDGER.download(self._values.nbytes)
        if out is None:
            return self._values.copy(order)
        out[...] = self._values
        return out

    def set(self, arr, stream=None):
        if (arr.shape, arr.dtype) != (self.shape, self.dtype):
            raise ValueError("the host array differs in shape or type")
        LEDGER.upload(arr.nbytes)
        self._values[...] = arr

    def __getitem__(self, key):
        return to_device(self._values[_index(key)], [self._values])

    def __setitem__(self, key, value):
        if isinstance(value, list | tuple):
            raise TypeError("a host sequence cannot be assigned to a device array")
        LEDGER.launches += 1
        self._values[_index(key)] = from_device(value)

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        return (self[index] for index in range(len(self)))

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __repr__(self):
        return f"device {self._values!r}"


def _operator(function, swapped=False):
    def apply(*operands):
        if any(isinstance(operand, list | tuple) for operand in operands):
            raise TypeError("Unsupported type: a host sequence was mixed with a device array")
        operands = from_device(operands[::-1] if swapped else operands)
        with np.errstate(all="ignore"):
            return to_device(function(*operands), operands)

    return apply


for _name in "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift".split():  # noqa: SIM905
    setattr(ndarray, f"__{_name}__", _operator(getattr(operator, f"__{_name}__")))
    setattr(ndarray, f"__r{_name}__", _operator(getattr(operator, f"__{_name}__"), swapped=True))
    setattr(ndarray, f"__i{_name}__", _operator(getattr(operator, f"__i{_name}__")))
for _name in ("eq", "ne", "lt", "le", "gt", "ge", "neg", "pos", "abs", "invert"):
    setattr(ndarray, f"__{_name}__", _operator(getattr(operator, _name)))

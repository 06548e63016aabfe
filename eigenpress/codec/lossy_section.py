"""The section that holds a lossy method's payload, and the methods that it may name."""

import importlib
from types import ModuleType

import numpy as np

from eigenpress.codec.container import Page, needs_later_release
from eigenpress.codec.method import Layout
from eigenpress.codec.wire import little_endian, read_rest, read_samples
from eigenpress.kernels.entropy.fields import FieldReader, damaged

_METHODS = {1: "plane", 2: "patch", 3: "palette"}
_NUMBERS = {name: number for number, name in _METHODS.items()}
_HAS_BOUNDS = 0x80


def method_named(name: str) -> ModuleType:
    """The method's module. It is imported only now, since a run seldom needs all of them."""
    return importlib.import_module(f"eigenpress.codec.{name}")


def layout_of(page: Page, low: float, high: float) -> Layout:
    frames, height, width, channels = page.shape
    return Layout(frames, height, width, channels - page.has_alpha, page.dtype, low, high)


def prefix(method: str, layout: Layout) -> bytes:
    """What stands before the payload."""
    if layout.dtype == np.uint8 and (layout.low, layout.high) == (0, 255):
        return bytes([_NUMBERS[method]])
    bounds = np.array([layout.low, layout.high], layout.dtype)
    return bytes([_NUMBERS[method] | _HAS_BOUNDS]) + little_endian(bounds)


def parse(body: bytes, page: Page) -> tuple[str, Layout, bytes]:
    """The method's name, the layout and the payload."""
    reader = FieldReader(body)
    has_bounds, number = divmod(reader.take(1)[0], _HAS_BOUNDS)
    if number not in _METHODS:
        raise needs_later_release(f"method {number}")
    low, high = read_samples(reader, 2, page.dtype).tolist() if has_bounds else (0, 255)
    if not -np.inf < low <= high < np.inf or not (has_bounds or page.dtype == np.uint8):
        raise damaged("its samples have no possible range")
    return _METHODS[number], layout_of(page, low, high), read_rest(reader)

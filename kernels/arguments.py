"""Checks on what users pass to `truncated_svd` and `pca`."""

from numbers import Integral
from typing import Any

import numpy as np

from eigenpress.errors import OptionError
from eigenpress.kernels.device import Array, namespace_of


def real_array(value: Any, name: str, shape: str, least_dimensions: int = 2) -> Array:
    """`value` as an array of real numbers. `shape` describes it in the message."""
    if isinstance(value, np.ma.MaskedArray) and value.mask.any():
        raise OptionError(f"{name} has masked entries; fill them or leave them out first")
    try:
        array = namespace_of(value).asarray(value)
    except (TypeError, ValueError) as error:
        raise OptionError(f"{name} must be an array of shape {shape}: {error}") from error
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        raise OptionError(f"{name} must hold real numbers of up to 64 bits, not {array.dtype}")
    if array.ndim < least_dimensions or 0 in array.shape[-least_dimensions:]:
        raise OptionError(f"{name} must have shape {shape} with no side of 0, not {array.shape}")
    return array


def count_up_to(value: Any, most: int, name: str, reason: str) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or not 1 <= int(value) <= most:
        raise OptionError(
            f"{name} must be a whole number from 1 to {most} ({reason}), not {value!r}"
        )
    return int(value)


def working_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """float32 if it holds every value of `dtype` exactly, else float64."""
    return np.promote_types(dtype, np.float32)


def not_finite(name: str) -> OptionError:
    return OptionError(f"{name} holds NaN or infinity; fill those entries or leave them out first")

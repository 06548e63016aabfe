"""Batched principal component analysis."""

from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from eigenpress.errors import OptionError
from eigenpress.kernels.arguments import count_up_to, not_finite, real_array, working_type
from eigenpress.kernels.covariance import centred, mean_and_covariance
from eigenpress.kernels.device import Array, namespace_of, redo, to_host
from eigenpress.kernels.gram import leading_signs, principal_axes, row_energies, transposed
from eigenpress.kernels.svd import truncated_svd
from eigenpress.kernels.triplets import is_solved_directly

# Past this side an exact answer takes seconds, so a few components are found by iteration.
_LARGE_SIDE, _ITERATION_TOLERANCE = 1000, 1e-8
# By item size: the share of the largest variance below which a covariance matrix blurs the others.
_COVARIANCE_RESOLUTION = {4: 1e-4, 8: 1e-9}


@dataclass(frozen=True, eq=False)
class PCA:
    """The principal components of (..., observations, features) data, on that data's device."""

    mean: Array
    """(..., features)"""
    components: Array
    """(..., k, features): orthonormal rows, each with its largest entry positive."""
    variances: Array
    """(..., k), falling, dividing by one less than the number of observations."""
    explained: Array
    """(..., k): each component's share of the whole variance."""
    _covariance: Array | None = field(repr=False)
    _centred: Array | None = field(repr=False)
    """Kept in place of a covariance matrix that would be larger, or slow to find."""

    @cached_property
    def covariance(self) -> Array:
        """(..., features, features): that of the data, whatever the number of components."""
        matrix = (
            self._covariance if self._centred is None else mean_and_covariance(self._centred)[1]
        )
        assert matrix is not None
        return matrix.astype(self.mean.dtype).reshape(*self.mean.shape, self.mean.shape[-1])

    def transform(self, observations: Any) -> Array:
        """(..., n, features) observations, or a single one, as coordinates on the components."""
        rows, is_single = self._rows(observations, "observations", self.mean.shape[-1])
        scores = (rows - self.mean[..., None, :]) @ transposed(self.components)
        return scores[..., 0, :] if is_single else scores

    def inverse_transform(self, scores: Any) -> Array:
        """The observations that (..., n, k) coordinates, or a single row of them, stand for."""
        rows, is_single = self._rows(scores, "scores", self.components.shape[-2])
        observations = rows @ self.components + self.mean[..., None, :]
        return observations[..., 0, :] if is_single else observations

    def _rows(self, value: Any, name: str, columns: int) -> tuple[Array, bool]:
        shape = f"(..., n, {columns})"
        array, xp = real_array(value, name, shape, least_dimensions=1), namespace_of(self.mean)
        if namespace_of(array) not in (np, xp):
            raise OptionError(f"{name} are on a GPU, but the components were fitted on the CPU")
        stacks = zip(array.shape[:-2][::-1], self.mean.shape[:-1][::-1], strict=False)
        if array.shape[-1] != columns or any(
            1 not in pair and len(set(pair)) > 1 for pair in stacks
        ):
            fitted = (*self.mean.shape[:-1], "n", columns)
            raise OptionError(
                f"{name} must have shape ({', '.join(map(str, fitted))}), not {array.shape}"
            )
        return xp.atleast_2d(xp.asarray(array)), array.ndim == 1


def pca(observations: Any, components: int | float | None = None) -> PCA:
    """The principal components of a numpy or CuPy array of (..., observations, features).

    `components` is how many to keep or, as a float up to 1, the share of the variance that they
    must explain in every problem of the stack. By default all are kept.
    """
    array = real_array(observations, "observations", "(..., observations, features)")
    *outer, rows, features = array.shape
    if rows < 2:
        raise OptionError("a variance needs at least two observations, which are the rows")
    count, share = _wanted(components, min(rows, features))
    stack, dtype = array.reshape(-1, rows, features), working_type(array.dtype)
    xp = namespace_of(stack)

    tolerance = _ITERATION_TOLERANCE if min(rows, features) > _LARGE_SIDE else 0
    covariance = data = None
    with np.errstate(over="ignore", invalid="ignore"):
        if rows > features and is_solved_directly(rows, features, count, tolerance):
            mean, covariance = mean_and_covariance(stack)
            total = covariance.diagonal(axis1=1, axis2=2).sum(axis=1)
        else:
            mean, data = centred(stack)
            total = row_energies(data).sum(axis=1, dtype=np.float64) / (rows - 1)
    if not xp.isfinite(total).all():
        if xp.isfinite(stack).all():
            raise OptionError(f"the variance is too large for {dtype}; scale the observations down")
        raise not_finite("observations")

    if covariance is None:
        variances, axes = _by_svd(data, count, tolerance)
    else:
        variances, axes = principal_axes(covariance)
    if share is not None:
        count = _count_explaining(to_host(variances), share, dtype)
    variances, axes = variances[:, :count], axes[:, :count]
    if covariance is not None:
        redo(
            [variances, axes],
            where=_is_blurred(variances, covariance, mean, dtype),
            solve=lambda blurred: _by_svd(centred(stack[blurred])[1], count, 0),
        )
    parts = mean, axes, variances, variances / xp.where(total > 0, total, 1)[:, None]
    mean, axes, variances, explained = (
        part.astype(dtype, order="C").reshape((*outer, *part.shape[1:])) for part in parts
    )
    return PCA(mean, axes, variances, explained, covariance, data)


def _wanted(components: Any, most: int) -> tuple[int, float | None]:
    """How many components to find, and the share that then picks among them."""
    if components is None:
        return most, None
    if isinstance(components, Real) and not isinstance(components, Integral):
        if not 0 < float(components) <= 1:
            raise OptionError(
                f"components must be a count, or a share above 0 and up to 1, not {components}"
            )
        return most, float(components)
    return count_up_to(components, most, "components", "the shorter side of the data"), None


def _count_explaining(variances: Any, share: float, dtype: Any) -> int:
    sums = variances.cumsum(axis=1)
    falls_short = sums < sums[:, -1:] * (share - 8 * float(np.finfo(dtype).eps))
    return int(falls_short.sum(axis=1).max(initial=0)) + 1


def _is_blurred(variances: Array, covariance: Array, mean: Array, dtype: Any) -> Array:
    """Whether the smallest variance is lost in rounding. A constant feature's 0 is not."""
    xp = namespace_of(variances)
    varies = covariance.diagonal(axis1=1, axis2=2) > (float(np.finfo(dtype).eps) * mean) ** 2
    is_clear = variances > variances[:, :1] * _COVARIANCE_RESOLUTION[dtype.itemsize]
    return is_clear.sum(axis=1) < xp.minimum(varies.sum(axis=1), variances.shape[1])


def _by_svd(data: Array, count: int, tolerance: float) -> tuple[Array, Array]:
    xp, rows = namespace_of(data), data.shape[1]
    _, s, axes, _ = truncated_svd(data, min(count, rows - 1), tolerance=tolerance)
    variances = s.astype(np.float64) ** 2 / (rows - 1)
    if count < rows:
        return variances, axes
    # Centring used up a dimension, so the last component is any direction that is left.
    last = xp.asarray(np.random.default_rng(0).standard_normal((1, data.shape[2])))
    for _ in range(2):
        last = last - last @ transposed(axes) @ axes
    last *= leading_signs(last) / xp.sqrt(row_energies(last))[..., None]
    return xp.pad(variances, ((0, 0), (0, 1))), xp.concatenate([axes, last], axis=1)

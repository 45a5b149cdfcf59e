"""Medians, quantiles, covariances and correlations."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from dy2st.numpy_api.conversion import as_array
from dy2st.numpy_api.functions.arguments import axis_from
from dy2st.numpy_api.probing import delegate, operand, shape_of
from dy2st.numpy_api.registry import Composite, implements
from dy2st.numpy_api.traced import ArrayLike
from dy2st_ops.sizes import Size


def _ranked(
    function: Callable[..., Any], a: ArrayLike, *q: Any, axis: Any, keepdims: Any, **options: Any
) -> Any:
    a, keepdims = as_array(a), bool(keepdims)
    axes = tuple(range(a.ndim))
    if isinstance(axis, tuple | list):
        axis = axes = tuple(axis_from(each, a.ndim) for each in axis)
    elif axis is not None:
        axis = axis_from(axis, a.ndim)
        axes = (axis,)
    kept = [i for i in range(a.ndim) if keepdims or i not in axes]
    shape = (*(shape_of(*q) if q else ()), *(1 if i in axes else shape_of(a)[i] for i in kept))
    return delegate(function, a, *q, axis=axis, keepdims=keepdims, **options, shapes=[shape])


def _median(function: Callable[..., Any]) -> Composite:
    def median(a: ArrayLike, axis: Any = None, *, keepdims: Any = False) -> Any:
        return _ranked(function, a, axis=axis, keepdims=keepdims)

    return median


def _quantile(function: Callable[..., Any]) -> Composite:
    def quantile(
        a: ArrayLike,
        q: ArrayLike,
        axis: Any = None,
        *,
        method: str = "linear",
        keepdims: Any = False,
        weights: ArrayLike = None,
    ) -> Any:
        options = {"method": method, "weights": operand(weights)}
        return _ranked(function, a, operand(q), axis=axis, keepdims=keepdims, **options)

    return quantile


implements(np.median)(_median(np.median))
implements(np.nanmedian)(_median(np.nanmedian))
for _function in (np.percentile, np.quantile, np.nanpercentile, np.nanquantile):
    implements(_function)(_quantile(_function))


def _pairwise(
    function: Callable[..., Any], x: ArrayLike, y: ArrayLike, rowvar: Any, **options: Any
) -> Any:
    """A matrix with a row and a column for each variable, or no axes for a lone variable."""
    rowvar = bool(rowvar)
    samples = [as_array(sample) for sample in (x, y) if sample is not None]
    variables: Size = 0
    for sample in samples:
        variables = variables + (shape_of(sample)[0 if rowvar else 1] if sample.ndim == 2 else 1)
    shape, size = ((), 1) if variables == 1 else ((variables, variables), 2)
    return delegate(function, *samples, rowvar=rowvar, **options, shapes=[shape], probe_size=size)


@implements(np.cov)
def cov(
    m: ArrayLike,
    y: ArrayLike = None,
    rowvar: Any = True,
    bias: Any = False,
    ddof: Any = None,
    fweights: ArrayLike = None,
    aweights: ArrayLike = None,
    *,
    dtype: Any = None,
) -> Any:
    weights = {"fweights": operand(fweights), "aweights": operand(aweights)}
    return _pairwise(np.cov, m, y, rowvar, bias=bias, ddof=ddof, dtype=dtype, **weights)


@implements(np.corrcoef)
def corrcoef(x: ArrayLike, y: ArrayLike = None, rowvar: Any = True, *, dtype: Any = None) -> Any:
    return _pairwise(np.corrcoef, x, y, rowvar, dtype=dtype)

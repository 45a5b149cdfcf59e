"""Means and variances, with and without regard for NaN."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_dtype, as_operand, cast
from dy2st.numpy_api.functions.arguments import (
    array_method,
    axes_from,
    axes_from_tuple,
    require_equal_shapes,
    sizes,
)
from dy2st.numpy_api.functions.attributes import ndim
from dy2st.numpy_api.functions.blocks import choice, copied, delivered, filled, stretched, unshared
from dy2st.numpy_api.functions.complex_parts import imag, real
from dy2st.numpy_api.functions.reductions import (
    accumulate_with,
    checked_mask,
    count_along,
    position_of_extreme,
    reduce_with,
)
from dy2st.numpy_api.indexing import transposed
from dy2st.numpy_api.registry import Composite, implements
from dy2st.numpy_api.traced import ArrayLike, IntLike, check, class_of, from_size, require
from dy2st.numpy_api.ufuncs import all_of, call_ufunc
from dy2st_ops.relations import at_least
from dy2st_ops.sizes import product_of
from dy2st_ops.types import DType

_FLOAT32 = np.dtype(np.float32)
_FLOAT64 = np.dtype(np.float64)
_INT64 = np.dtype(np.int64)


def inexact(dtype: DType) -> DType:
    return dtype if dtype.kind in "fc" else _FLOAT64


def _count(x: Any, axes: tuple[int, ...], keepdims: Any, where: ArrayLike) -> Any:
    if where is True:
        return from_size(count_along(x, axes))
    counted = stretched(checked_mask(where, x), sizes(x))
    return reduce_with(np.add, counted, axes, keepdims=keepdims)


def _divided(total: Any, count: Any) -> Any:
    """The quotient in the dtype of `total`, even one that is too narrow to hold the count."""
    # NumPy always divides in double precision, which makes no difference to a float32.
    working = total.dtype if total.dtype == np.float32 else np.promote_types(total.dtype, _FLOAT64)
    count = cast(count, working)
    quotient = call_ufunc(np.true_divide, cast(total, working), count)
    if count.ndim > 1:  # it divides in place, so the counts have no say in the order
        return filled(np.empty_like(total), quotient)
    return cast(quotient, total.dtype)


def squared_magnitude(x: Any) -> Any:
    if x.dtype.kind == "c":
        return np.square(real(x)) + np.square(imag(x))
    return np.square(x)


@array_method("mean", np.mean)
def mean(
    a: ArrayLike,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    *,
    where: ArrayLike = True,
) -> Any:
    x = as_operand(a)
    axes = axes_from_tuple(axis, x.ndim)
    result_dtype = working = inexact(x.dtype) if dtype is None else as_dtype(dtype)
    if dtype is None and out is None and x.dtype == np.float16:  # `out` would hold the sum too
        working = _FLOAT32
    total = reduce_with(np.add, x, axes, working, keepdims=keepdims, where=where)
    return delivered(cast(_divided(total, _count(x, axes, keepdims, where)), result_dtype), out)


_mean = mean  # `var` has a parameter of that name


def _spread(
    root: bool,
    a: ArrayLike,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: Any = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike = None,
    correction: Any = None,
) -> Any:
    """The variance, or its root."""
    x = as_operand(a)
    axes = axes_from_tuple(axis, x.ndim)
    if correction is not None:
        check(ddof == 0, "ddof and correction can't be provided simultaneously.")
        ddof = correction
    if ndim(ddof) or issubclass(class_of(ddof), complex | np.complexfloating):
        raise Unsupported("`ddof=` is an array, or complex")
    if mean is not None and ndim(mean) > x.ndim:
        raise Unsupported("`mean=` has more axes than the array")
    if dtype is None and x.dtype.kind in "biu":
        dtype = _FLOAT64
    if mean is None:
        mean = _mean(x, axes, dtype or x.dtype, keepdims=len(axes) < x.ndim, where=where)
    deviations = call_ufunc(np.subtract, x, mean)
    if where is not True:  # before the square, through which a NaN would reach the gradient
        deviations = choice(checked_mask(where, deviations), deviations, 0, deviations.dtype)
    total = reduce_with(np.add, squared_magnitude(deviations), axes, dtype, keepdims=keepdims)
    count = cast(_count(x, axes, keepdims, where), _INT64)  # no Python int, which would be weak
    freedom = call_ufunc(np.maximum, count - ddof, 0)
    variance = _divided(total, freedom)
    if root and variance.dtype.kind not in "fc":
        raise Unsupported("a standard deviation in an integer dtype")
    return delivered(call_ufunc(np.sqrt, variance) if root else variance, out)


array_method("var", np.var)(functools.partial(_spread, False))
array_method("std", np.std)(functools.partial(_spread, True))


@implements(np.average)
def average(
    a: ArrayLike,
    axis: Any = None,
    weights: ArrayLike = None,
    returned: Any = False,
    *,
    keepdims: Any = False,
) -> Any:
    x = as_operand(a)
    axes = axes_from(axis, x.ndim)
    if weights is None:
        result = mean(x, axes, keepdims=keepdims)
        has_elements = at_least(product_of(sizes(result)), 1, "division by zero")
        require(replace(has_elements, error=ZeroDivisionError))
        scale = cast(from_size(count_along(x, axes)), result.dtype)
    else:
        weights = _aligned_weights(as_operand(weights), x, axes)
        dtype = np.promote_types(x.dtype, weights.dtype)
        dtype = dtype if x.dtype.kind in "fc" else np.promote_types(dtype, _FLOAT64)
        scale = reduce_with(np.add, weights, axes, dtype, keepdims=keepdims)
        check(all_of(scale != 0), "Weights sum to zero, can't be normalized", ZeroDivisionError)
        weighted = call_ufunc(np.multiply, x, weights, dtype=dtype)
        result = reduce_with(np.add, weighted, axes, keepdims=keepdims) / scale
    if not returned:
        return result
    return result, copied(stretched(scale, sizes(result)), "C") if result.ndim else scale


def _aligned_weights(weights: Any, x: Any, axes: tuple[int, ...]) -> Any:
    message = "Shape of weights must be consistent with shape of a along specified axis."
    if weights.ndim == x.ndim:
        require_equal_shapes(sizes(weights), sizes(x), message)
        return weights
    require_equal_shapes(sizes(weights), tuple(sizes(x)[axis] for axis in axes), message)
    return transposed(weights, [axes.index(a) if a in axes else None for a in range(x.ndim)])


def _copied_if_inexact(a: ArrayLike) -> Any:
    """NumPy replaces NaN in a copy, whose memory order the result follows."""
    x = as_operand(a)
    return unshared(x) if x.dtype.kind in "fc" else x


def _without_nan(a: ArrayLike, replacement: float) -> Any:
    x = _copied_if_inexact(a)
    return choice(np.isnan(x), replacement, x, x.dtype) if x.dtype.kind in "fc" else x


def _skipping_nan(
    fold: Composite, ufunc: np.ufunc, /, a: ArrayLike, *arguments: Any, **keywords: Any
) -> Any:
    neutral: Any = ufunc.identity
    return fold(ufunc, _without_nan(a, neutral), *arguments, **keywords)


implements(np.nansum)(functools.partial(_skipping_nan, reduce_with, np.add))
implements(np.nanprod)(functools.partial(_skipping_nan, reduce_with, np.multiply))
implements(np.nancumsum)(functools.partial(_skipping_nan, accumulate_with, np.add))
implements(np.nancumprod)(functools.partial(_skipping_nan, accumulate_with, np.multiply))


@implements(np.nanmean)
def nanmean(
    a: ArrayLike,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    *,
    where: ArrayLike = True,
) -> Any:
    x = _copied_if_inexact(a)
    counted = x == x if where is True else (x == x) & checked_mask(where, x)
    if dtype is None and x.dtype == np.float16:
        dtype = x.dtype  # unlike `mean`, it rounds the sum before it divides
    return mean(x, axis, _able_to_hold_nan(x, dtype), out, keepdims, where=counted)


def _able_to_hold_nan(x: Any, dtype: Any) -> Any:
    if dtype is not None and x.dtype.kind in "fc" and np.dtype(dtype).kind not in "fc":
        raise TypeError("If a is inexact, then dtype must be inexact")
    return dtype


def _nan_spread(
    root: bool,
    a: ArrayLike,
    axis: Any = None,
    dtype: Any = None,
    *,
    ddof: Any = 0,
    keepdims: Any = False,
) -> Any:
    x = _copied_if_inexact(a)
    if x.dtype.kind not in "fc":
        return _spread(root, x, axis, dtype, ddof=ddof, keepdims=keepdims)
    is_known = x == x
    dtype = _able_to_hold_nan(x, dtype)
    result = _spread(root, x, axis, dtype, ddof=ddof, keepdims=keepdims, where=is_known)
    has_freedom = reduce_with(np.add, is_known, axis, keepdims=keepdims) > ddof
    return choice(has_freedom, result, np.nan, result.dtype)


implements(np.nanvar)(functools.partial(_nan_spread, False))
implements(np.nanstd)(functools.partial(_nan_spread, True))


def _position_skipping_nan(
    largest: bool, a: ArrayLike, axis: IntLike = None, *, keepdims: Any = False
) -> Any:
    x = as_operand(a)
    check(all_of(reduce_with(np.logical_or, x == x, axis)), "All-NaN slice encountered")
    known = _without_nan(x, -np.inf if largest else np.inf)
    return position_of_extreme(largest, known, axis, keepdims=keepdims)


implements(np.nanargmax)(functools.partial(_position_skipping_nan, True))
implements(np.nanargmin)(functools.partial(_position_skipping_nan, False))

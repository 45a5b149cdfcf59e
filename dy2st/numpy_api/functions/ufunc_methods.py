"""The methods that every ufunc has."""

from __future__ import annotations

from typing import Any

import numpy as np

from dy2st.numpy_api import releases
from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array, as_dtype, as_operand, cast
from dy2st.numpy_api.functions.arguments import axis_from, sizes
from dy2st.numpy_api.functions.blocks import delivered
from dy2st.numpy_api.functions.reductions import (
    accumulate_with,
    reduce_with,
    reduced_axes,
    reduced_shape,
    reduction_dtype,
)
from dy2st.numpy_api.host import array_of, host, numeric_of
from dy2st.numpy_api.indexing import parse_key, scatter, select, transposed
from dy2st.numpy_api.registry import method
from dy2st.numpy_api.traced import ArrayLike, IntLike, TracedArray, class_of
from dy2st.numpy_api.ufuncs import call_ufunc, result_dtype, weak_or_operand
from dy2st_ops.library.host import Effect
from dy2st_ops.library.views import spliced
from dy2st_ops.types import DType

# These may combine their operands in any order. NumPy does the work for all others.
_ARITHMETIC = (np.add, np.multiply, np.maximum, np.minimum, np.fmax, np.fmin)
_LOGICAL = (np.logical_and, np.logical_or, np.logical_xor)
_REORDERABLE = (*_ARITHMETIC, *_LOGICAL, np.bitwise_and, np.bitwise_or, np.bitwise_xor)


def _result_dtype(ufunc: np.ufunc, x: Any, requested: Any) -> DType:
    return reduction_dtype(ufunc, x.dtype, None if requested is None else as_dtype(requested))


@method("reduce", np.ufunc)
def reduce(
    ufunc: np.ufunc,
    /,
    array: ArrayLike,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    **options: Any,
) -> Any:
    if ufunc in _REORDERABLE:
        return reduce_with(ufunc, array, axis, dtype, out, keepdims, **options)
    x = as_array(array)
    axes, keepdims = reduced_axes(axis, x.ndim), bool(keepdims)
    result = numeric_of(_result_dtype(ufunc, x, dtype), reduced_shape(sizes(x), axes, keepdims))
    arguments = [ufunc, x, axes, dtype, None, keepdims]
    return delivered(host(np.ufunc.reduce, arguments, options, returns=result), out)


@method("accumulate", np.ufunc)
def accumulate(
    ufunc: np.ufunc, /, array: ArrayLike, axis: IntLike = 0, dtype: Any = None, out: Any = None
) -> Any:
    x = as_array(array)
    axis = axis_from(0 if axis is None and x.ndim == 1 else axis, x.ndim)
    if ufunc in _REORDERABLE:
        return accumulate_with(ufunc, x, axis, dtype, out)
    result = array_of(_result_dtype(ufunc, x, dtype), sizes(x))
    return delivered(host(np.ufunc.accumulate, [ufunc, x, axis, dtype], returns=result), out)


@method("reduceat", np.ufunc)
def reduceat(
    ufunc: np.ufunc,
    /,
    array: ArrayLike,
    indices: ArrayLike,
    axis: IntLike = 0,
    dtype: Any = None,
    out: Any = None,
) -> Any:
    x = as_array(array)
    axis = axis_from(axis, x.ndim)
    [count] = sizes(as_array(indices))
    result = array_of(_result_dtype(ufunc, x, dtype), spliced(sizes(x), axis, count))
    arguments = [ufunc, x, indices, axis, dtype]
    return delivered(host(np.ufunc.reduceat, arguments, returns=result), out)


@method("outer", np.ufunc)
def outer(
    ufunc: np.ufunc, a: ArrayLike, b: ArrayLike, /, *, out: Any = None, dtype: Any = None
) -> Any:
    if ufunc.nin != 2 or ufunc.signature:
        raise ValueError("outer product only supported for binary functions")
    left, right = map(weak_or_operand if releases.OUTER_KEEPS_NUMBERS_WEAK else as_operand, (a, b))
    if isinstance(left, TracedArray) and isinstance(right, TracedArray):
        left = transposed(left, [*range(left.ndim), *[None] * right.ndim])
    return call_ufunc(ufunc, left, right, out=out, dtype=dtype)


@method("at", np.ufunc)
def at(ufunc: np.ufunc, a: Any, indices: Any, /, *operands: ArrayLike) -> None:
    if not isinstance(a, TracedArray):
        raise TypeError("first operand must be array")
    if a.value.type.read_only:
        raise Unsupported("`ufunc.at` on a read-only array")
    if len(operands) == 1 and _computes_in(a, ufunc, *operands):
        operand = (weak_or_operand if releases.AT_KEEPS_NUMBERS_WEAK else as_operand)(*operands)
        scatter(select(a, parse_key(indices)), cast(operand, a.dtype), ufunc)
    else:
        host(_at, [a, ufunc, indices, *operands], returns=None, effect=Effect.WRITES_FIRST)


def _computes_in(a: TracedArray, ufunc: np.ufunc, operand: ArrayLike) -> bool:
    """Whether casting the operand first gives what `at` does, which casts each result back."""
    if ufunc not in (np.subtract, *_ARITHMETIC) or a.dtype.kind == "b":
        return False
    if releases.AT_KEEPS_NUMBERS_WEAK:
        return bool(result_dtype(a, operand) == a.dtype)
    dtype = as_operand(operand).dtype
    if class_of(operand) is int and ufunc in (np.add, np.subtract) and a.dtype.kind == "i":
        return bool(dtype.kind == "i")  # both wrap around alike
    return np.can_cast(dtype, a.dtype)


def _at(array: Any, ufunc: np.ufunc, indices: Any, *operands: Any) -> None:
    ufunc.at(array, indices, *operands)

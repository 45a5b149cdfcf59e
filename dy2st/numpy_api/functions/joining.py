"""Arrays put side by side: one new array, and a store into each of its parts."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dy2st.numpy_api import releases
from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array, as_dtype, as_operand, cast, joined_at_run_time
from dy2st.numpy_api.functions.arguments import axis_from, require_equal_shapes, sizes
from dy2st.numpy_api.functions.blocks import delivered, filled, flattened, new_array_like, window
from dy2st.numpy_api.functions.shapes import at_least_nd, expand_dims
from dy2st.numpy_api.indexing import transposed
from dy2st.numpy_api.numbers import is_number
from dy2st.numpy_api.overlap import check_apart, check_apart_if_cast
from dy2st.numpy_api.registry import implements
from dy2st.numpy_api.traced import ArrayLike, IntLike, Traced, TracedArray, TracedList, class_of
from dy2st.numpy_api.ufuncs import refuse_strict_casting, result_dtype
from dy2st_ops.library.views import spliced
from dy2st_ops.sizes import Size
from dy2st_ops.types import DType


def joined(
    arrays: Sequence[Any],
    axis: IntLike,
    dtype: Any = None,
    casting: Any = "same_kind",
    out: Any = None,
) -> Any:
    if not arrays:
        raise ValueError("need at least one array to concatenate")
    axis = axis_from(axis, arrays[0].ndim)
    dtype = _joint_dtype(arrays, dtype, out)
    across = spliced(sizes(arrays[0]), axis, 0)
    for x in arrays:
        if x.ndim != len(across):
            raise ValueError("all the input arrays must have same number of dimensions")
        if not np.can_cast(x.dtype, dtype, casting):
            raise TypeError(f"Cannot cast array data from {x.dtype} to {dtype}")
        message = "the arrays must match on every axis but the one that they are joined along"
        require_equal_shapes(across, spliced(sizes(x), axis, 0), message)
    lengths = [sizes(x)[axis] for x in arrays]
    shape = spliced(across, axis, sum(lengths))
    result = new_array_like(arrays, shape, dtype) if out is None else out
    require_equal_shapes(sizes(result), shape, "Output array is the wrong shape")
    for x in arrays:
        check_apart_if_cast(result, x)
    start: Size = 0
    for x, length in zip(arrays, lengths, strict=True):
        filled(window(result, axis, start, length), x)
        start = start + length
    return result


def _joint_dtype(arrays: Sequence[Any], dtype: Any, out: Any) -> DType:
    if out is not None:
        if dtype is not None or not isinstance(out, TracedArray):
            raise TypeError("`out` must be an array, and cannot be given with `dtype`")
        dtype = out.dtype
    return as_dtype(result_dtype(*arrays) if dtype is None else dtype)


def _is_counted(arrays: Any) -> bool:
    """Whether capture knows how many arrays there are."""
    if not isinstance(arrays, list | tuple | TracedList | TracedArray):
        raise Unsupported("the arrays to join are not in a list or a tuple")
    return isinstance(arrays, list | tuple)


def _joined_by_numpy(
    function: Callable[..., Any], arrays: Any, out: Any = None, **keywords: Any
) -> Any:
    if keywords.get("axis") is not None:
        keywords["axis"] = operator.index(keywords["axis"])
    check_apart(out, arrays)
    return delivered(joined_at_run_time(function, arrays, **keywords), out)


@implements(np.concatenate)
def concatenate(
    arrays: Any,
    /,
    axis: IntLike = 0,
    out: Any = None,
    *,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> Any:
    if not _is_counted(arrays):
        return _joined_by_numpy(
            np.concatenate, arrays, out, axis=axis, dtype=dtype, casting=casting
        )
    if axis is None:
        check_apart(out, arrays)
        target = _joint_dtype(arrays, dtype, out)
        parts = [flattened(_weakly_cast(x, target, casting)) for x in arrays]
        return joined(parts, 0, dtype, casting, out)
    return joined([as_array(x) for x in arrays], axis, dtype, casting, out)


def _weakly_cast(value: ArrayLike, dtype: DType, casting: Any) -> Any:
    """A Python number takes a dtype of its own kind or above."""
    if not is_number(value) or class_of(value) is bool:
        return value
    refuse_strict_casting(casting)
    dtype = np.result_type(dtype, class_of(value)())
    return cast(value if releases.JOINED_INTS_MUST_FIT else as_operand(value), dtype)


@implements(np.stack)
def stack(
    arrays: Any,
    axis: IntLike = 0,
    out: Any = None,
    *,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> Any:
    if _is_counted(arrays):
        return joined([expand_dims(x, axis) for x in arrays], axis, dtype, casting, out)
    return _joined_by_numpy(np.stack, arrays, out, axis=axis, dtype=dtype, casting=casting)


@implements(np.hstack)
def hstack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    if not _is_counted(tup):
        return _joined_by_numpy(np.hstack, tup, dtype=dtype, casting=casting)
    arrays = [at_least_nd(1, x) for x in tup]
    return joined(arrays, int(any(x.ndim > 1 for x in arrays)), dtype, casting)


@implements(np.vstack)
def vstack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    if not _is_counted(tup):
        return _joined_by_numpy(np.vstack, tup, dtype=dtype, casting=casting)
    return joined([at_least_nd(2, x) for x in tup], 0, dtype, casting)


@implements(np.dstack)
def dstack(tup: Any) -> Any:
    if not _is_counted(tup):
        return _joined_by_numpy(np.dstack, tup)
    return joined([at_least_nd(3, x) for x in tup], 2)


def as_columns(value: ArrayLike) -> Any:
    x = at_least_nd(1, value)
    return transposed(x, (0, None)) if x.ndim == 1 else x


@implements(np.column_stack)
def column_stack(tup: Any) -> Any:
    if not _is_counted(tup):
        return _joined_by_numpy(np.column_stack, tup)
    return joined([as_columns(x) for x in tup], 1)


@implements(np.append)
def append(arr: ArrayLike, values: ArrayLike, axis: IntLike = None) -> Any:
    parts = [as_array(arr), as_array(values)]
    if axis is None:
        releases.pass_on_deprecations(np.append, *map(_example, (arr, values), parts))
    return concatenate(parts, axis)


def _example(given: ArrayLike, array: Any) -> Any:
    if not is_number(given):
        return np.empty(0, array.dtype)
    return given.cls() if isinstance(given, Traced) else given

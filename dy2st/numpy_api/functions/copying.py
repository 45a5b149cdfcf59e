"""Conversions to an array or a scalar of some dtype and order, which copy or may not."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from dy2st.numpy_api import releases
from dy2st.numpy_api.conversion import as_array, as_dtype, as_numeric, cast, from_sequence
from dy2st.numpy_api.functions.arguments import array_method, is_sequence, order_from
from dy2st.numpy_api.functions.blocks import (
    copied,
    is_contiguous,
    is_fortran,
    reversed_axes,
    with_rank,
)
from dy2st.numpy_api.host import host, numeric_of
from dy2st.numpy_api.numbers import is_number
from dy2st.numpy_api.registry import implements
from dy2st.numpy_api.traced import ArrayLike, TracedArray, check, class_of
from dy2st_ops.types import DTYPES, DType


@implements(np.array)
def array(
    object: ArrayLike,
    dtype: Any = None,
    *,
    copy: Any = True,
    order: Any = "K",
    subok: Any = False,
    ndmin: Any = 0,
) -> Any:
    dtype = None if dtype is None else as_dtype(dtype)
    order = order_from(order, "CFAK", "K")
    is_array = isinstance(object, TracedArray)
    if is_array and not copy and _serves_as_it_is(object, dtype, order):
        result = object
    elif copy is not None and not copy:
        raise ValueError("Unable to avoid copy while creating an array as requested.")
    elif is_array:
        result = _converted(object, dtype, "K" if order == "A" and not copy else order)
    elif is_sequence(object):
        result = from_sequence(object, dtype)
        result = copied(result, "F") if order == "F" else result
    else:
        result = as_array(object if dtype is None else cast(object, dtype))
    return with_rank(result, operator.index(ndmin))


@implements(np.asarray, np.asanyarray)
def asarray(a: ArrayLike, dtype: Any = None, order: Any = None, *, copy: Any = None) -> Any:
    return array(a, dtype, copy=copy, order=order)


@implements(np.ascontiguousarray)
def ascontiguousarray(a: ArrayLike, dtype: Any = None) -> Any:
    return array(a, dtype, copy=None, order="C", ndmin=1)


@implements(np.asfortranarray)
def asfortranarray(a: ArrayLike, dtype: Any = None) -> Any:
    return array(a, dtype, copy=None, order="F", ndmin=1)


@implements(np.copy)
def copy(a: ArrayLike, order: Any = "K", subok: Any = False) -> Any:
    return array(a, order=order)


@array_method("copy")
def copy_method(x: Any, /, order: Any = "C") -> Any:
    return copied(x, order_from(order, "CFAK", "C")) if isinstance(x, TracedArray) else x


@array_method("astype")
def astype_method(
    x: Any,
    /,
    dtype: Any,
    order: Any = "K",
    casting: Any = "unsafe",
    subok: Any = True,
    copy: Any = True,
) -> Any:
    dtype = as_dtype(dtype)
    order = order_from(order, "CFAK", "K")
    if not np.can_cast(x.dtype, dtype, casting):
        raise TypeError(f"Cannot cast array data from {x.dtype} to {dtype}")
    if not isinstance(x, TracedArray):
        return cast(x, dtype)
    if order == "A":
        order = "F" if is_fortran(x) else "C"
    return x if not copy and _serves_as_it_is(x, dtype, order) else _converted(x, dtype, order)


@implements(np.astype)
def astype(x: Any, dtype: Any, /, *, copy: Any = True) -> Any:
    if is_number(x) or isinstance(x, list | tuple):
        raise TypeError("Input should be a NumPy array or scalar.")
    return astype_method(as_numeric(x), dtype, copy=copy)


def _serves_as_it_is(x: Any, dtype: DType | None, order: str) -> bool:
    if dtype is not None and dtype != x.dtype:
        return False
    return order in "AK" or bool(is_contiguous(x if order == "C" else reversed_axes(x)))


def _converted(x: Any, dtype: DType | None, order: str) -> Any:
    result = copied(x, order)
    return result if dtype is None or dtype == x.dtype else as_array(cast(result, dtype))


def _construct_scalar(dtype: DType, value: ArrayLike = 0, /) -> Any:
    """`np.float32(value)` and its kin, which make an array of a value that has axes."""
    if class_of(value) is str:
        return host(dtype.type, [value], returns=numeric_of(dtype, ()))
    if not is_sequence(value):
        return cast(value, dtype)
    if isinstance(value, TracedArray) and releases.unwraps_one_element(dtype):
        check(value.size != 1, "an array of one element becomes a scalar")
    return asarray(value, dtype)


for _dtype in DTYPES:
    implements(_dtype.type)(functools.partial(_construct_scalar, _dtype))

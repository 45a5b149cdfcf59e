"""Arrays that hold one value, or none yet."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from dy2st.numpy_api.conversion import as_array, as_dtype, as_numeric
from dy2st.numpy_api.functions.arguments import order_from, shape_from, sizes
from dy2st.numpy_api.functions.blocks import filled, is_fortran, new_array, new_array_like
from dy2st.numpy_api.registry import implements
from dy2st.numpy_api.traced import ArrayLike


@implements(np.empty)
def empty(shape: Any, dtype: Any = None, order: Any = "C") -> Any:
    return new_array(shape_from(shape), as_dtype(dtype), order_from(order, "CF", "C"))


@implements(np.full)
def full(shape: Any, fill_value: ArrayLike, dtype: Any = None, order: Any = "C") -> Any:
    if dtype is None:
        fill_value = as_numeric(fill_value)
        dtype = fill_value.dtype
    return filled(empty(shape, dtype, order), fill_value)


@implements(np.empty_like)
def empty_like(
    prototype: ArrayLike, dtype: Any = None, order: Any = "K", subok: Any = True, shape: Any = None
) -> Any:
    like = as_array(prototype)
    dtype = like.dtype if dtype is None else as_dtype(dtype)
    wanted = sizes(like) if shape is None else shape_from(shape)
    order = order_from(order, "CFAK", "K")
    if order == "K" and len(wanted) == like.ndim:
        return new_array_like([like], wanted, dtype)
    is_f = order == "F" or (order == "A" and is_fortran(like))
    return new_array(wanted, dtype, "F" if is_f else "C")


@implements(np.full_like)
def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: Any = None,
    order: Any = "K",
    subok: Any = True,
    shape: Any = None,
) -> Any:
    return filled(empty_like(a, dtype, order, subok, shape), fill_value)


def _constant(value: int, shape: Any, dtype: Any = None, order: Any = "C") -> Any:
    return filled(empty(shape, dtype, order), value)


def _constant_like(
    value: int,
    a: ArrayLike,
    dtype: Any = None,
    order: Any = "K",
    subok: Any = True,
    shape: Any = None,
) -> Any:
    return full_like(a, value, dtype, order, subok, shape)


implements(np.zeros)(functools.partial(_constant, 0))
implements(np.ones)(functools.partial(_constant, 1))
implements(np.zeros_like)(functools.partial(_constant_like, 0))
implements(np.ones_like)(functools.partial(_constant_like, 1))

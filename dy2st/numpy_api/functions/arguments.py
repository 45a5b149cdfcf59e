"""Reading the arguments that many of NumPy's functions share: axes, shapes and orders."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.numbers import as_index
from dy2st.numpy_api.registry import Composite, implements, method
from dy2st.numpy_api.traced import SEQUENCES, IntLike, TracedArray, class_of, require, size_of
from dy2st_ops.relations import equal
from dy2st_ops.sizes import Shape, Size

_Composite = TypeVar("_Composite", bound=Composite)

ABSENT: Any = object()  # the default of a parameter for which None has a meaning


def array_method(name: str, *functions: object) -> Callable[[_Composite], _Composite]:
    """Register a method of arrays and scalars, and the functions that take the same arguments."""

    def register(composite: _Composite) -> _Composite:
        return method(name, np.ndarray, np.generic)(implements(*functions)(composite))

    return register


def sizes(x: Any) -> Shape:
    """The symbolic shape of a scalar or an array. Unlike `x.shape`, it adds no ops."""
    shape: Shape = x.value.type.shape if isinstance(x, TracedArray) else ()
    return shape


def size_from(number: IntLike) -> Size:
    return size_of(as_index(number))


def is_sequence(value: Any) -> bool:
    if isinstance(value, TracedArray | np.ndarray):
        return value.ndim > 0
    return isinstance(value, SEQUENCES)


def is_integer(value: Any) -> bool:
    """Whether it is one integer: a Python int, a NumPy scalar or a 0-d array."""
    if class_of(value) is int:
        return True
    return hasattr(value, "ndim") and not value.ndim and value.dtype.kind in "iu"


def items_of(value: Any) -> list[Any]:
    """The items of a sequence, or the one value that stands in place of a sequence."""
    return list(value) if is_sequence(value) else [value]


def shape_from(shape: Any) -> Shape:
    return tuple(map(size_from, items_of(shape)))


def axis_from(axis: IntLike, ndim: int) -> int:
    return normalize_axis_index(operator.index(axis), ndim)


def axes_from(axes: Any, ndim: int) -> tuple[int, ...]:
    """Distinct axes, in the order given. None means all of them."""
    if axes is None:
        return tuple(range(ndim))
    return normalize_axis_tuple([operator.index(axis) for axis in items_of(axes)], ndim)


def order_from(order: Any, allowed: str, default: str) -> str:
    if order is None:
        return default
    if not isinstance(order, str) or len(order) != 1 or order.upper() not in allowed:
        raise Unsupported(f"`order={order!r}` is not supported here")
    return order.upper()


def require_equal_shapes(left: Shape, right: Shape, message: str) -> None:
    if len(left) != len(right):
        raise ValueError(message)
    for size, other in zip(left, right, strict=True):
        require(equal(size, other, message))

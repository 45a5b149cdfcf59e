"""Reading the arguments that many of NumPy's functions share: axes, shapes and orders."""

from __future__ import annotations

import functools
import inspect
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
        method(name, np.ndarray, np.generic)(array_function(*functions)(composite))
        return composite

    return register


def array_function(*functions: object) -> Callable[[Composite], Composite]:
    """Register functions that hand a scalar to its method."""
    return lambda composite: implements(*functions)(_without_scalar_out(composite))


def _without_scalar_out(composite: Composite) -> Composite:
    """The methods of NumPy's scalars give back a copy of their `out`."""

    @functools.wraps(composite)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        if arguments and issubclass(class_of(arguments[0]), np.generic):
            try:
                given = inspect.signature(composite).bind(*arguments, **keywords).arguments
            except TypeError:
                raise Unsupported(
                    "a scalar's method is not supported with these arguments"
                ) from None
            if given.get("out") is not None:
                raise Unsupported("`out=` for a NumPy scalar", "assign the result to it")
        return composite(*arguments, **keywords)

    return checked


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
    return tuple(size_from(_no_bool(size)) for size in items_of(shape))


def refuse_narrow(*numbers: Any) -> None:
    """For those that NumPy's own Python code adds or negates, which it does in their dtype."""
    if any(issubclass(class_of(number), float | np.floating) for number in numbers):
        raise Unsupported("a size or an offset is a float", "convert it with `int`")
    for dtype in (number.dtype for number in numbers if hasattr(number, "dtype")):
        if dtype.kind == "u" or (dtype.kind == "i" and dtype.itemsize < 4):
            raise Unsupported(f"a size or an offset is a {dtype}", "convert it with `int`")


def refuse_all_but_arrays(*values: Any) -> None:
    """For those that NumPy's own Python code does not convert, or not in every release."""
    for value in values:
        if not isinstance(value, TracedArray):
            cause = f"a `{class_of(value).__name__}` stands in place of an array"
            raise Unsupported(cause, "convert it with `np.asarray`")


def _no_bool(number: IntLike) -> IntLike:
    """Only some of NumPy's functions take one."""
    if class_of(number) is bool:
        raise Unsupported("a bool is used as an axis or a size", "convert it with `int`")
    return number


def axis_from(axis: IntLike, ndim: int) -> int:
    return normalize_axis_index(operator.index(_no_bool(axis)), ndim)


def axes_from(axes: Any, ndim: int) -> tuple[int, ...]:
    """Distinct axes, in the order given. None means all of them."""
    if axes is None:
        return tuple(range(ndim))
    return normalize_axis_tuple([axis_from(axis, ndim) for axis in items_of(axes)], ndim)


def axes_from_tuple(axes: Any, ndim: int) -> tuple[int, ...]:
    """For the functions that take no other sequence."""
    if is_sequence(axes) and not isinstance(axes, tuple):
        raise TypeError(f"'{class_of(axes).__name__}' object cannot be interpreted as an integer")
    return axes_from(axes, ndim)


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

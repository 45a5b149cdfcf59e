"""The same elements under other axes: reshapes, transposes, flips and broadcasts."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array, as_operand
from dy2st.numpy_api.functions.arguments import (
    array_method,
    axes_from,
    axes_from_tuple,
    axis_from,
    items_of,
    order_from,
    shape_from,
    sizes,
)
from dy2st.numpy_api.functions.blocks import (
    copied,
    flattened,
    is_contiguous,
    is_fortran,
    permuted,
    reversed_axes,
    stretched,
)
from dy2st.numpy_api.host import array_of, host
from dy2st.numpy_api.indexing import transposed
from dy2st.numpy_api.registry import attribute, implements
from dy2st.numpy_api.traced import (
    ArrayLike,
    IntLike,
    apply,
    class_of,
    from_size,
    require,
)
from dy2st_ops.library.elementwise import broadcast_shapes, shapes_broadcast
from dy2st_ops.library.host import Effect
from dy2st_ops.library.views import Index, Reshape, sizes_are_valid, spliced
from dy2st_ops.relations import at_least, equal
from dy2st_ops.sizes import (
    Shape,
    Size,
    as_symbol,
    at_most,
    floordiv,
    if_negative,
    maximum,
    product_of,
    symbols_of,
)

_CANNOT_RESHAPE = "cannot reshape the array into a shape of another size"


def _is_scalar(value: Any) -> bool:
    return issubclass(class_of(value), np.generic)


@implements(np.reshape)
def reshape(a: ArrayLike, /, shape: Any, order: Any = "C", *, copy: Any = None) -> Any:
    if shape is None or not (copy is None or copy):
        raise Unsupported("`reshape` without a shape, or with `copy=False`")
    x = as_array(a)
    wanted = _completed(shape_from(shape), product_of(sizes(x)))
    order = order_from(order, "CFA", "C")
    is_f = order == "F" or (order == "A" and is_fortran(x))
    if is_f:
        x, wanted = reversed_axes(x), wanted[::-1]
    result = apply(Reshape(), copied(x, "C") if copy else x, *map(from_size, wanted))
    if is_f:
        result = reversed_axes(result)
    return as_operand(result) if _is_scalar(a) else result


@array_method("reshape")
def reshape_method(
    x: Any, shape: Any, /, *more: IntLike, order: Any = "C", copy: Any = None
) -> Any:
    return reshape(x, (shape, *more) if more else shape, order, copy=copy)


def _completed(shape: Shape, count: Size) -> Shape:
    """The shape with its negative size worked out from the number of elements."""
    unknown = [axis for axis, size in enumerate(shape) if at_most(size, -1)]
    if len(unknown) > 1:
        raise ValueError("can only specify one unknown dimension")
    candidates = unknown or [axis for axis in range(len(shape)) if _may_be_unknown(shape, axis)]
    completed = list(shape)
    for axis in candidates:
        others = spliced(shape, axis)
        rest = product_of(others if unknown else (maximum(size, 0) for size in others))
        require(at_least(if_negative(shape[axis], rest, 1), 1, _CANNOT_RESHAPE))
        completed[axis] = if_negative(shape[axis], floordiv(count, rest), shape[axis])
    return tuple(completed)


def _may_be_unknown(shape: Shape, axis: int) -> bool:
    """An int that is passed in may be -1. One that is computed with is checked to be a size."""
    name = as_symbol(shape[axis])
    if name is None or at_most(0, shape[axis]):
        return False
    return not any(name in symbols_of(size) for size in spliced(shape, axis))


@array_method("ravel", np.ravel)
def ravel(a: ArrayLike, order: Any = "C") -> Any:
    x = as_array(a)
    order = order_from(order, "CFAK", "C")
    if order == "K" and x.ndim:
        result = array_of(x.dtype, [product_of(sizes(x))])
        return host(np.ravel, [x, "K"], returns=result, effect=Effect.SHARES)
    x = _read_in_order(x, order)
    dense = x if is_contiguous(x) else copied(x, "C")
    return apply(Reshape(), dense, from_size(product_of(sizes(x))))


@array_method("flatten")
def flatten(x: Any, /, order: Any = "C") -> Any:
    order = order_from(order, "CFAK", "C")
    if order == "K":
        return copied(ravel(x, order))
    return flattened(copied(_read_in_order(as_array(x), order), "C"))


def _read_in_order(x: Any, order: str) -> Any:
    return reversed_axes(x) if order == "F" or (order == "A" and is_fortran(x)) else x


@implements(np.transpose)
@attribute("T", np.ndarray, np.generic)
def transpose(a: ArrayLike, axes: Any = None) -> Any:
    x = as_array(a)
    order = range(x.ndim)[::-1] if axes is None else axes_from(axes, x.ndim)
    if len(order) != x.ndim:
        raise ValueError("axes don't match array")
    return a if _is_scalar(a) else permuted(x, order)


@array_method("transpose")
def transpose_method(x: Any, /, *axes: Any) -> Any:
    return transpose(x, axes[0] if len(axes) == 1 else axes or None)


@array_method("swapaxes", np.swapaxes)
def swapaxes(a: ArrayLike, axis1: IntLike, axis2: IntLike) -> Any:
    x = as_array(a)
    first, second = axis_from(axis1, x.ndim), axis_from(axis2, x.ndim)
    return permuted(x, [{first: second, second: first}.get(axis, axis) for axis in range(x.ndim)])


@implements(np.matrix_transpose, np.linalg.matrix_transpose)
@attribute("mT", np.ndarray)
def matrix_transpose(x: ArrayLike, /) -> Any:
    return swapaxes(x, -1, -2)


@implements(np.moveaxis)
def moveaxis(a: ArrayLike, source: Any, destination: Any) -> Any:
    x = as_array(a)
    places = (axes_from(items_of(axes), x.ndim) for axes in (destination, source))
    moved = dict(zip(*places, strict=True))
    others = (axis for axis in range(x.ndim) if axis not in moved.values())
    return transpose(
        a, [moved[place] if place in moved else next(others) for place in range(x.ndim)]
    )


@implements(np.rollaxis)
def rollaxis(a: ArrayLike, axis: IntLike, start: IntLike = 0) -> Any:
    x = as_array(a)
    axis = axis_from(axis, x.ndim)
    before = x.ndim if operator.index(start) == x.ndim else axis_from(start, x.ndim)
    return moveaxis(x, axis, before - (axis < before))


@array_method("squeeze", np.squeeze)
def squeeze(a: ArrayLike, axis: Any = None) -> Any:
    if _is_scalar(a) and axis is None:
        return a
    x = as_array(a)
    if axis is None:
        dropped = [position for position, size in enumerate(x.shape) if size == 1]
    elif x.ndim:
        dropped = sorted(axes_from_tuple(axis, x.ndim))
        for position in dropped:
            require(equal(sizes(x)[position], 1, "cannot squeeze an axis whose size is not one"))
    else:
        raise Unsupported("`squeeze` of an axis of a single value")
    for position in reversed(dropped):
        x = apply(Index(position), x, 0)
    return x


@implements(np.expand_dims)
def expand_dims(a: ArrayLike, axis: Any) -> Any:
    x = as_array(a)
    axes = axis if isinstance(axis, tuple | list) else (axis,)
    ndim = x.ndim + len(axes)
    new = axes_from(axes, ndim)
    own = iter(range(x.ndim))
    return permuted(x, [None if position in new else next(own) for position in range(ndim)])


def at_least_nd(ndim: int, value: ArrayLike) -> Any:
    x = as_array(value)
    if x.ndim >= ndim:
        return x
    # New axes go in front, except that a third goes behind.
    axes = [*[None] * (min(ndim, 2) - x.ndim), *range(x.ndim), *[None] * (ndim - 2)]
    return transposed(x, axes)


def _each_at_least_nd(ndim: int, /, *values: ArrayLike) -> Any:
    arrays = tuple(at_least_nd(ndim, value) for value in values)
    return arrays[0] if len(arrays) == 1 else arrays


for _ndim, _function in enumerate((np.atleast_1d, np.atleast_2d, np.atleast_3d), start=1):
    implements(_function)(functools.partial(_each_at_least_nd, _ndim))


@implements(np.broadcast_to)
def broadcast_to(array: ArrayLike, shape: Any, subok: Any = False) -> Any:
    return stretched(array, shape_from(shape))


def joint_shape(shapes: Sequence[Shape]) -> Shape:
    """The shape that all of these broadcast to, behind the checks that they do."""
    for requirement in shapes_broadcast(*shapes):
        require(requirement)
    return broadcast_shapes((), *shapes)


@implements(np.broadcast_shapes)
def broadcast_shapes_of(*shapes: Any) -> Any:
    given = [shape_from(shape) for shape in shapes]
    for requirement in sizes_are_valid(sum(given, ())):
        require(requirement)
    return tuple(map(from_size, joint_shape(given)))


@implements(np.flip)
def flip(m: ArrayLike, axis: Any = None) -> Any:
    x = as_array(m)
    axes = axes_from(axis, x.ndim)
    return x[tuple(slice(None, None, -1 if a in axes else None) for a in range(x.ndim))]


@implements(np.flipud)
def flipud(m: ArrayLike) -> Any:
    return flip(m, 0)


@implements(np.fliplr)
def fliplr(m: ArrayLike) -> Any:
    return flip(m, 1)


@implements(np.rot90)
def rot90(m: ArrayLike, k: IntLike = 1, axes: Any = (0, 1)) -> Any:
    x = as_array(m)
    first, second = axes_from(items_of(axes), x.ndim)
    turns = operator.index(k) % 4
    flipped = flip(x, [(), (second,), (first, second), (first,)][turns])
    return swapaxes(flipped, first, second) if turns % 2 else flipped

"""What composites are built from: new arrays, simple views and casts, in symbolic sizes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array, as_operand, forced, promoted
from dy2st.numpy_api.functions.arguments import require_equal_shapes, sizes
from dy2st.numpy_api.indexing import transposed, without_leading_axes
from dy2st.numpy_api.traced import ArrayLike, TracedArray, apply, from_size
from dy2st.numpy_api.ufuncs import store_result
from dy2st_ops.library.elementwise import Copy, Iota, Select
from dy2st_ops.library.memory import Arrange, Empty, EmptyLike, IsContiguous, Store
from dy2st_ops.library.views import BroadcastTo, Reshape, Slice, Transpose
from dy2st_ops.sizes import Shape, Size, product_of
from dy2st_ops.types import DType


def new_array(shape: Shape, dtype: DType, order: str = "C") -> Any:
    if order == "F":
        return reversed_axes(new_array(shape[::-1], dtype))
    return apply(Empty(dtype), *map(from_size, shape))


def new_array_like(prototypes: Sequence[Any], shape: Shape, dtype: DType) -> Any:
    """A new array in the memory order that arrays of the same rank agree on, and else in C's."""
    if len(shape) < 2 or (len(prototypes) == 1 and _is_new_in_c_order(*prototypes)):
        return new_array(shape, dtype)
    return apply(EmptyLike(dtype), *prototypes, *map(from_size, shape))


def filled(array: Any, value: ArrayLike) -> Any:
    """`array`, after `value` is cast and broadcast into it."""
    apply(Store(), array, without_leading_axes(forced(value, array.dtype), array.ndim))
    return array


def copied(value: ArrayLike, order: str = "K") -> Any:
    """A new array with the same elements, which is 0-d for a scalar."""
    x = as_operand(value)
    if not x.ndim:
        return as_array(x)
    if order == "A":
        order = "F" if is_fortran(x) else "C"
    if order == "F":
        return reversed_axes(apply(Copy("C"), reversed_axes(x)))
    return apply(Copy("K" if order == "K" else "C"), x)


def arranged_by(walked: Sequence[Any], result: Any) -> Any:
    """A new result, laid out as if one pass over `walked` had made it along the leading axes."""
    if result.ndim < 2:
        return result
    arrays = [x for x in walked if sizes(x)]
    ndim = max(x.ndim for x in arrays)
    return apply(Arrange(), result, *(with_rank(x, ndim) for x in arrays))


def interleaved(arrays: Sequence[Any]) -> tuple[Any, ...]:
    """New arrays of one type, as the columns of one table. So NumPy hands out positions."""
    first = arrays[0]
    if len(arrays) == 1 or not first.ndim:
        return tuple(arrays)
    table = new_array((*sizes(first), len(arrays)), first.dtype)
    for column, x in enumerate(arrays):
        filled(table[..., column], x)
    if first.ndim > 1:
        table = arranged_by([first[..., None]], table)
    return tuple(table[..., column] for column in range(len(arrays)))


def unshared(x: Any) -> Any:
    """A copy of an array that has axes. A scalar is a value already."""
    return copied(x) if x.ndim else x


def iota(count: Size) -> Any:
    return apply(Iota(), from_size(count))


def cycled(vector: Any, count: Size) -> Any:
    """`count` elements of a vector, which starts again whenever it runs out."""
    [length] = sizes(vector)
    return vector if length == count else vector[iota(count) % from_size(length)]


def choice(condition: Any, chosen: Any, other: Any, dtype: DType) -> Any:
    return apply(Select(), condition, promoted(chosen, dtype), promoted(other, dtype))


def delivered(result: Any, out: Any, casting: str | None = None) -> Any:
    """`result`, or `out` once it holds the result, which must have its very shape.

    NumPy's functions differ in what they do with an `out` of another dtype. `casting` is for
    those that convert the finished result.
    """
    if out is None:
        return result
    if not isinstance(out, TracedArray) or (out.dtype != result.dtype and casting is None):
        raise Unsupported("`out=` is no array of the result's dtype", "assign the result to it")
    if out.ndim != result.ndim:  # which only some of NumPy's functions refuse
        raise Unsupported("`out=` has other axes than the result", "assign the result to it")
    require_equal_shapes(sizes(out), sizes(result), "the output has the wrong shape")
    return store_result(out, result, casting=casting or "no")


def reshaped(x: Any, shape: Shape) -> Any:
    """`x` in another shape, or `x` itself if it has that shape."""
    return x if sizes(x) == shape else apply(Reshape(), as_array(x), *map(from_size, shape))


def flattened(value: ArrayLike) -> Any:
    """The elements in C order, for reading only: this may or may not be a view."""
    x = as_array(value)
    return reshaped(x, (product_of(sizes(x)),))


def stretched(x: Any, shape: Shape) -> Any:
    """A read-only view of `x`, broadcast to a shape."""
    return apply(BroadcastTo(), as_array(x), *map(from_size, shape))


def window(x: Any, axis: int, start: Size, length: Size) -> Any:
    """A part of one axis that is known to lie inside it."""
    return apply(Slice(axis), x, from_size(start), from_size(length), 1)


def along(axis: int, item: Any) -> tuple[Any, ...]:
    """The subscript that applies `item` to one axis."""
    return (*[slice(None)] * axis, item)


def permuted(x: Any, axes: Sequence[int | None]) -> Any:
    """Always a new view, as the user's transpose is even if no axis moves."""
    return apply(Transpose(tuple(axes)), x)


def reversed_axes(x: Any) -> Any:
    return transposed(x, range(x.ndim)[::-1])


def with_rank(x: Any, ndim: int) -> Any:
    """An array with enough new leading axes to have `ndim`."""
    return transposed(x, [*[None] * (ndim - x.ndim), *range(x.ndim)])


def on_axis(vector: Any, axis: int, ndim: int) -> Any:
    """A 1-d array that runs along `axis`, among other axes of size 1."""
    return transposed(vector, [0 if position == axis else None for position in range(ndim)])


def is_contiguous(x: Any) -> Any:
    """Whether an array is C-contiguous. Taking the truth of this may fork the capture."""
    return not x.ndim or _is_new_in_c_order(x) or apply(IsContiguous(), x)


def is_fortran(x: Any) -> bool:
    """Whether an array is F-contiguous and not C-contiguous. This may fork the capture."""
    return x.ndim > 1 and not is_contiguous(x) and bool(is_contiguous(reversed_axes(x)))


def _is_new_in_c_order(x: Any) -> bool:
    node = x.value.node
    prototypes = node and node.op.prototypes(*node.operand_types)
    return prototypes is not None and (x.ndim == 1 or not prototypes)

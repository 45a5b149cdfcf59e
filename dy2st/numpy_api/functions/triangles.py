"""Diagonals and triangles of matrices."""

from __future__ import annotations

from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array, as_dtype, cast, cast_as_array
from dy2st.numpy_api.functions.arguments import (
    array_method,
    is_integer,
    order_from,
    refuse_narrow,
    shape_from,
    size_from,
    sizes,
)
from dy2st.numpy_api.functions.blocks import (
    choice,
    cycled,
    filled,
    flattened,
    iota,
    new_array,
    on_axis,
    window,
)
from dy2st.numpy_api.functions.reductions import reduce_with
from dy2st.numpy_api.functions.shapes import moveaxis
from dy2st.numpy_api.host import host
from dy2st.numpy_api.numbers import to_int
from dy2st.numpy_api.overlap import check_apart
from dy2st.numpy_api.registry import implements
from dy2st.numpy_api.traced import (
    ArrayLike,
    IntLike,
    TracedArray,
    apply,
    check,
    class_of,
    from_size,
)
from dy2st_ops.library.host import Effect
from dy2st_ops.library.views import Diagonal, Protect
from dy2st_ops.sizes import Size, maximum, minimum


def _writable_diagonal(x: Any, offset: Size) -> Any:
    """Of the last two axes. A positive offset lies above the main diagonal."""
    for axis, skipped in ((x.ndim - 2, -offset), (x.ndim - 1, offset)):
        length = sizes(x)[axis]
        start = minimum(maximum(skipped, 0), length)
        x = x if start == 0 else window(x, axis, start, length - start)
    return apply(Diagonal(), x)


@array_method("diagonal", np.diagonal)
def diagonal(a: ArrayLike, offset: IntLike = 0, axis1: IntLike = 0, axis2: IntLike = 1) -> Any:
    matrices = moveaxis(as_array(a), (axis1, axis2), (-2, -1))
    return apply(Protect(), _writable_diagonal(matrices, size_from(offset)))


@array_method("trace", np.trace)
def trace(
    a: ArrayLike,
    offset: IntLike = 0,
    axis1: IntLike = 0,
    axis2: IntLike = 1,
    dtype: Any = None,
    out: Any = None,
) -> Any:
    return reduce_with(np.add, diagonal(a, offset, axis1, axis2), -1, dtype, out)


@implements(np.linalg.diagonal)
def diagonal_of_stack(x: ArrayLike, /, *, offset: IntLike = 0) -> Any:
    return diagonal(x, offset, -2, -1)


@implements(np.linalg.trace)
def trace_of_stack(x: ArrayLike, /, *, offset: IntLike = 0, dtype: Any = None) -> Any:
    return trace(x, offset, -2, -1, dtype)


@implements(np.diag)
def diag(v: ArrayLike, k: IntLike = 0) -> Any:
    x = as_array(v)
    if x.ndim == 2:
        return diagonal(x, k)
    [length] = sizes(x)
    refuse_narrow(k)
    offset = size_from(k)
    side = length + maximum(offset, -offset)
    matrix = filled(new_array((side, side), x.dtype), 0)
    filled(_writable_diagonal(matrix, offset), x)
    return matrix


@implements(np.diagflat)
def diagflat(v: ArrayLike, k: IntLike = 0) -> Any:
    return diag(flattened(v), k)


@implements(np.eye)
def eye(N: IntLike, M: IntLike = None, k: IntLike = 0, dtype: Any = float, order: Any = "C") -> Any:
    shape = shape_from((N, N if M is None else M))
    matrix = filled(new_array(shape, as_dtype(dtype), order_from(order, "CF", "C")), 0)
    filled(_writable_diagonal(matrix, size_from(k)), 1)
    return matrix


@implements(np.identity)
def identity(n: IntLike, dtype: Any = None) -> Any:
    return eye(n, dtype=dtype)


@implements(np.fill_diagonal)
def fill_diagonal(a: ArrayLike, val: ArrayLike, wrap: Any = False) -> None:
    if not isinstance(a, TracedArray):
        raise TypeError("the diagonal of anything but an array cannot be filled")
    if a.ndim != 2 or wrap:
        host(np.fill_diagonal, [a, val, wrap], returns=None, effect=Effect.WRITES_FIRST)
        return
    target = _writable_diagonal(a, 0)
    val = cast_as_array(val, a.dtype)
    if val.ndim:
        check_apart(target, val)
        val = cycled(flattened(val), *sizes(target))
    target[...] = val


def _on_or_below(rows: IntLike, columns: IntLike, offset: IntLike) -> Any:
    if not all(map(is_integer, (rows, columns, offset))):
        raise Unsupported("the size or the offset of a triangle is not an integer")
    refuse_narrow(rows, columns, offset)
    if np.int32 in (class_of(columns), class_of(rows), class_of(offset)):
        check(abs(to_int(offset)) < 2**30, "an offset may overflow its dtype", OverflowError)
    last_columns = iota(size_from(rows)) + from_size(size_from(offset))
    return iota(size_from(columns)) <= on_axis(last_columns, 0, 2)


def _lower_triangle(x: Any, offset: IntLike) -> Any:
    """A vector stands for the square matrix that has it in each row."""
    return _on_or_below(x.shape[-min(x.ndim, 2)], x.shape[-1], offset)


@implements(np.tri)
def tri(N: IntLike, M: IntLike = None, k: IntLike = 0, dtype: Any = float) -> Any:
    return cast(_on_or_below(N, N if M is None else M, k), as_dtype(dtype))


@implements(np.tril)
def tril(m: ArrayLike, k: IntLike = 0) -> Any:
    x = as_array(m)
    return choice(_lower_triangle(x, k), x, 0, x.dtype)


@implements(np.triu)
def triu(m: ArrayLike, k: IntLike = 0) -> Any:
    x = as_array(m)
    return choice(_lower_triangle(x, k - 1), 0, x, x.dtype)

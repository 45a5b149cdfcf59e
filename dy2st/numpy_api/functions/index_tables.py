"""Functions that make or convert positions, and `resize`."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array, as_operand, cast
from dy2st.numpy_api.functions.arguments import items_of, refuse_narrow
from dy2st.numpy_api.functions.blocks import interleaved
from dy2st.numpy_api.indexing import positions_by_axis
from dy2st.numpy_api.numbers import as_index
from dy2st.numpy_api.probing import (
    Sampled,
    delegate,
    filled,
    operand,
    shape_of,
    sizes_from,
    symbolic,
)
from dy2st.numpy_api.registry import implements
from dy2st.numpy_api.traced import ArrayLike, IntLike, apply, check, require, size_of
from dy2st.numpy_api.ufuncs import all_of
from dy2st_ops.library.elementwise import Iota, broadcast_shapes
from dy2st_ops.relations import at_least, equal
from dy2st_ops.sizes import Size, floordiv, maximum


@implements(np.unravel_index)
def unravel_index(indices: ArrayLike, shape: Any, order: str = "C") -> Any:
    flat, sizes = as_operand(indices), sizes_from(shape)
    if flat.dtype.kind not in "iu" or not sizes or order not in ("C", "F"):
        raise Unsupported("`unravel_index` needs integers, a shape with axes, and order C or F")
    total = 1
    for size in sizes:
        require(at_least(size_of(size), 1, "cannot unravel an index into an empty shape"))
        total = total * size
    flat = cast(flat, np.dtype(np.int64))
    check(all_of((flat >= 0) & (flat < total)), "index is out of bounds")
    flat = np.positive(flat)  # the results are new, and in a ufunc's order
    direction = 1 if order == "C" else -1
    return interleaved(positions_by_axis(flat, sizes[::direction])[::direction])


@implements(np.ravel_multi_index)
def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: str = "C") -> Any:
    sizes = sizes_from(dims)
    positions = [operand(position) for position in multi_index]
    shape = broadcast_shapes((), *map(shape_of, positions))
    zeros = [Sampled(position, filled(position, 0)) for position in positions]
    return delegate(np.ravel_multi_index, zeros, sizes, mode, order, shapes=[shape])


def _count_below(rows: Size, columns: Size, diagonal: Size) -> Size:
    """How many elements of a matrix lie on or below one of its diagonals."""

    def twice_triangle(side: Size) -> Size:
        return maximum(side, 0) * (maximum(side, 0) + 1)

    # Row i has i + diagonal + 1 of them if it is endless, less those beyond the last column.
    endless = twice_triangle(rows + diagonal) - twice_triangle(diagonal)
    beyond = twice_triangle(rows + diagonal - columns) - twice_triangle(diagonal - columns)
    return floordiv(endless - beyond, 2)


def _triangle_indices(function: Any, n: IntLike, k: IntLike, m: IntLike) -> Any:
    refuse_narrow(n, k, m)
    n, k, m = map(as_index, (n, k, n if m is None else m))
    rows, columns = maximum(size_of(n), 0), maximum(size_of(m), 0)
    if function is np.tril_indices:
        count = _count_below(rows, columns, size_of(k))
    else:
        count = rows * columns - _count_below(rows, columns, size_of(k) - 1)
    shape = (maximum(count, 0),)
    return delegate(function, Sampled(n, 1), k, Sampled(m, 1), shapes=[shape, shape])


@implements(np.tril_indices)
def tril_indices(n: IntLike, k: IntLike = 0, m: IntLike = None) -> Any:
    return _triangle_indices(np.tril_indices, n, k, m)


@implements(np.triu_indices)
def triu_indices(n: IntLike, k: IntLike = 0, m: IntLike = None) -> Any:
    return _triangle_indices(np.triu_indices, n, k, m)


@implements(np.tril_indices_from)
def tril_indices_from(arr: Any, k: IntLike = 0) -> Any:
    rows, columns = arr.shape
    return tril_indices(rows, k, columns)


@implements(np.triu_indices_from)
def triu_indices_from(arr: Any, k: IntLike = 0) -> Any:
    rows, columns = arr.shape
    return triu_indices(rows, k, columns)


@implements(np.diag_indices)
def diag_indices(n: IntLike, ndim: IntLike = 2) -> Any:
    refuse_narrow(n)
    return (apply(Iota(), as_index(n)),) * operator.index(ndim)


@implements(np.diag_indices_from)
def diag_indices_from(arr: Any) -> Any:
    if arr.ndim < 2:
        raise ValueError("input array must be at least 2-d")
    first, *others = symbolic(arr.shape)
    for size in others:
        require(equal(size, first, "All dimensions of input must be of equal length"))
    return diag_indices(arr.shape[0], arr.ndim)


@implements(np.resize)
def resize(a: ArrayLike, new_shape: Any) -> Any:
    refuse_narrow(*items_of(new_shape))
    sizes = sizes_from(new_shape)
    return delegate(np.resize, as_array(a), Sampled(sizes, (1,) * len(sizes)), shapes=[sizes])

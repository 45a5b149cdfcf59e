"""The objects that build an array from a subscript: `np.r_`, `np.mgrid` and their kin."""

from __future__ import annotations

from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array, cast
from dy2st.numpy_api.functions.arguments import items_of, size_from
from dy2st.numpy_api.functions.blocks import iota, on_axis
from dy2st.numpy_api.functions.joining import as_columns, joined
from dy2st.numpy_api.functions.ranges import arange, grid, linspace, step_count
from dy2st.numpy_api.functions.selection import nonzero
from dy2st.numpy_api.functions.shapes import at_least_nd
from dy2st.numpy_api.numbers import is_number, to_int
from dy2st.numpy_api.registry import implements, method
from dy2st.numpy_api.traced import SEQUENCES, ArrayLike, class_of, from_size, require
from dy2st.numpy_api.ufuncs import result_dtype
from dy2st_ops.relations import at_least
from dy2st_ops.sizes import maximum
from dy2st_ops.types import DType


@method("__getitem__", type(np.s_))
def subscript(maker: Any, key: Any, /) -> Any:
    return maker[key]


def _bounds(item: slice) -> tuple[Any, Any, Any]:
    if not isinstance(item, slice) or item.stop is None:
        raise Unsupported("a grid or a range needs slices that have a stop")
    start, step = item.start, item.step
    return 0 if start is None else start, item.stop, 1 if step is None else step


def _is_a_count(step: Any) -> bool:
    """An imaginary step, such as `5j`, gives a number of points."""
    return issubclass(class_of(step), complex | np.complexfloating)


def _spelled_out(item: slice) -> Any:
    start, stop, step = _bounds(item)
    if _is_a_count(step):
        return linspace(start, stop, to_int(abs(step)))
    return arange(start, stop, step)


def _joinable(key: Any) -> tuple[list[Any], DType]:
    items = key if isinstance(key, tuple) else (key,)
    if any(class_of(item) is str for item in items):
        raise Unsupported("a directive in `np.r_` or `np.c_`", "use `np.concatenate`")
    parts = [_spelled_out(item) if isinstance(item, slice) else item for item in items]
    parts = [part if is_number(part) else as_array(part) for part in parts]
    dtype = result_dtype(*parts)
    return [cast(part, dtype) if is_number(part) else part for part in parts], dtype


@method("__getitem__", type(np.r_))
def rows(_: Any, key: Any, /) -> Any:
    parts, dtype = _joinable(key)
    return joined([at_least_nd(1, part) for part in parts], 0, dtype)


@method("__getitem__", type(np.c_))
def columns(_: Any, key: Any, /) -> Any:
    parts, dtype = _joinable(key)
    return joined([as_columns(part) for part in parts], -1, dtype)


@method("__getitem__", type(np.mgrid), type(np.ogrid))
def grid_of_slices(maker: Any, key: Any, /) -> Any:
    if isinstance(key, slice) and not _is_a_count(key.step):
        return _spelled_out(key)
    axes = [_bounds(item) for item in items_of(key)]
    numbers = [
        (start, stop, abs(step) if _is_a_count(step) else step) for start, stop, step in axes
    ]
    dtype = result_dtype(0, *(number for bounds in numbers for number in bounds))
    vectors = [_grid_axis(*bounds, dtype) for bounds in axes]
    return vectors[0] if isinstance(key, slice) else grid(vectors, dtype, sparse=maker.sparse)


def _grid_axis(start: Any, stop: Any, step: Any, dtype: DType) -> Any:
    if _is_a_count(step):
        count = size_from(to_int(abs(step)))
        step = (stop - start) / from_size(maximum(count - 1, 1))
    else:
        count = step_count(start, stop, step)
        require(at_least(count, 0, "negative dimensions are not allowed"))
    return cast(cast(iota(count), dtype) * step + start, dtype)


@implements(np.ix_)
def ix_(*sequences: ArrayLike) -> tuple[Any, ...]:
    vectors = [*map(_as_positions, sequences)]
    if any(vector.ndim != 1 for vector in vectors):
        raise ValueError("Cross index must be 1 dimensional")
    vectors = [nonzero(vector)[0] if vector.dtype == bool else vector[:] for vector in vectors]
    return tuple(on_axis(vector, axis, len(vectors)) for axis, vector in enumerate(vectors))


def _as_positions(sequence: ArrayLike) -> Any:
    """One that has no items has no dtype either."""
    array = as_array(sequence)
    is_untyped = isinstance(sequence, SEQUENCES) and array.dtype != int and array.size == 0
    return array.astype(int) if is_untyped else array

"""Evenly spaced values, and grids of them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from dy2st.numpy_api import releases
from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_dtype, as_operand, cast
from dy2st.numpy_api.functions.arguments import is_integer, shape_from, size_from, sizes
from dy2st.numpy_api.functions.blocks import (
    choice,
    copied,
    filled,
    flattened,
    iota,
    new_array,
    on_axis,
)
from dy2st.numpy_api.functions.shapes import moveaxis
from dy2st.numpy_api.numbers import is_number, to_float, to_int
from dy2st.numpy_api.registry import implements
from dy2st.numpy_api.traced import ArrayLike, IntLike, Traced, check, from_size, require
from dy2st.numpy_api.ufuncs import all_of, call_ufunc, result_dtype
from dy2st_ops.library.views import sizes_are_valid
from dy2st_ops.relations import at_least
from dy2st_ops.sizes import Size, floordiv, if_negative, maximum
from dy2st_ops.types import DType


@implements(np.arange)
def arange(start: Any = None, stop: Any = None, step: Any = None, dtype: Any = None) -> Any:
    if stop is None:
        start, stop = None, start
    if stop is None:
        raise TypeError("arange() requires stop to be specified.")
    given = (0 if start is None else start, stop, 1 if step is None else step)
    start, stop, step = bounds = [x if is_number(x) else as_operand(x) for x in given]
    dtypes = [as_operand(bound).dtype for bound in bounds]
    dtype = as_dtype(np.result_type(np.int64, *dtypes) if dtype is None else dtype)
    if any(map(sizes, bounds)) or {kind.kind for kind in (dtype, *dtypes)} - set("iuf"):
        raise Unsupported("`arange` of anything but real numbers")
    count = step_count(start, stop, step)
    if all(map(is_integer, bounds)):
        _check_is_exact(operator.add, start, step)
        start, stop, step = map(to_int, bounds)
    return _progression(count, cast(start, dtype), cast(start + step, dtype))


def step_count(start: Any, stop: Any, step: Any) -> Size:
    """How many steps it takes to reach `stop`, which is negative if they lead away from it."""
    if all(map(is_integer, (start, stop, step))):
        _check_is_exact(operator.sub, stop, start)
        first, last, stride = map(size_from, (start, stop, step))
        require(at_least(maximum(stride, -stride), 1, "the step cannot be zero"))
        return if_negative(
            stride,
            floordiv(first - last - stride - 1, -stride),
            floordiv(last - first + stride - 1, stride),
        )
    steps = to_float((stop - start) / step)
    check((steps != 0) | (start == stop), "the step is too large to divide by")
    return size_from(to_int(np.ceil(steps)) if isinstance(steps, Traced) else math.ceil(steps))


def _check_is_exact(operation: Callable[[Any, Any], Any], left: Any, right: Any) -> None:
    """NumPy applies it to the bounds as they are, so a dtype other than int64 may wrap."""
    if result_dtype(left, right) != np.int64:
        with np.errstate(over="ignore"):
            is_exact = to_int(operation(left, right)) == operation(to_int(left), to_int(right))
        check(is_exact, "the bounds of a range overflow their dtype", OverflowError)


def _progression(count: Size, first: Any, second: Any) -> Any:
    """NumPy steps by the difference of the first two elements, as rounded to their dtype."""
    dtype = first.dtype
    working = np.dtype(np.float32) if dtype == np.float16 else dtype
    positions = iota(count)
    origin = cast(first, working)
    step = call_ufunc(np.subtract, cast(second, working), origin)
    values = cast(positions, working)
    if isinstance(step, Traced) or step != 1:
        values = values * step
    if isinstance(origin, Traced) or origin != 0 or step < 0:
        values = origin + values
        if dtype.kind == "f":
            values = choice(positions == 1, second, values, working)
    return cast(values, dtype)


@implements(np.linspace)
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: IntLike = 50,
    endpoint: Any = True,
    retstep: Any = False,
    dtype: Any = None,
    axis: IntLike = 0,
) -> Any:
    count = size_from(num)
    require(at_least(count, 0, "the number of samples must be non-negative"))
    working = result_dtype(start, stop, 0.0)
    start, stop = cast(start, working), cast(stop, working)
    gaps = count - 1 if endpoint else count
    if retstep:
        require(at_least(gaps, 1, "the step between fewer than two samples is undefined"))
    divisor = from_size(maximum(gaps, 1))
    span = _span(start, stop)
    step = call_ufunc(np.true_divide, span, divisor)
    check(all_of((step != 0) | (span == 0)), "the step underflows")

    positions = on_axis(iota(count), 0, span.ndim + 1)
    values = cast(positions, working) * step + start
    if endpoint:
        values = choice(positions == divisor, stop, values, working)
    if dtype is not None:
        dtype = as_dtype(dtype)
        values = cast(np.floor(values) if dtype.kind in "iu" else values, dtype)
    if span.ndim or axis != 0:
        values = moveaxis(values, 0, axis)
    return (values, step) if retstep else values


def _span(start: Any, stop: Any) -> Any:
    span = call_ufunc(np.subtract, stop, start)
    if not releases.EQUAL_ENDS_SPAN_NOTHING:
        return span
    zero = choice(np.isfinite(span), span + 0, 0, span.dtype)  # which still has a gradient
    span = choice(start == stop, zero, span, span.dtype)
    return copied(span, "C") if span.ndim > 1 else span


@implements(np.logspace)
def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: IntLike = 50,
    endpoint: Any = True,
    base: ArrayLike = 10.0,
    dtype: Any = None,
    axis: IntLike = 0,
) -> Any:
    if as_operand(base).ndim:
        raise Unsupported("`logspace` with an array of bases")
    powers = call_ufunc(np.power, base, linspace(start, stop, num, endpoint, axis=axis))
    return powers if dtype is None else cast(powers, as_dtype(dtype))


@implements(np.meshgrid)
def meshgrid(
    *vectors: ArrayLike, copy: Any = True, sparse: Any = False, indexing: Any = "xy"
) -> tuple[Any, ...]:
    if indexing not in ("xy", "ij") or not copy:
        raise Unsupported("`meshgrid` without a copy, or with an unknown `indexing`")
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    flat = [flattened(vector) for vector in vectors]
    shape = tuple(sizes(flat[axis])[0] for axis in axes)
    lines = [on_axis(vector, axis, len(axes)) for vector, axis in zip(flat, axes, strict=True)]
    return tuple(filled(new_array(sizes(x) if sparse else shape, x.dtype), x) for x in lines)


@implements(np.indices)
def indices(dimensions: Any, dtype: Any = int, sparse: Any = False) -> Any:
    shape = shape_from(dimensions)
    for requirement in sizes_are_valid(shape):
        require(requirement)
    dtype = as_dtype(dtype)
    if dtype.kind == "b":
        raise Unsupported("`indices` of bools")
    return grid([cast(iota(size), dtype) for size in shape], dtype, sparse=bool(sparse))


def grid(vectors: list[Any], dtype: DType, *, sparse: bool) -> Any:
    """Each vector on an axis of its own: a tuple of them, or one array of all, broadcast."""
    lines = tuple(on_axis(vector, axis, len(vectors)) for axis, vector in enumerate(vectors))
    if sparse:
        return lines
    result = new_array((len(vectors), *(sizes(vector)[0] for vector in vectors)), dtype)
    for position, line in enumerate(lines):
        filled(result[position], line)
    return result

"""Finite differences and sums between neighbours along an axis."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from dy2st.numpy_api.conversion import as_array, as_operand, converted
from dy2st.numpy_api.functions.arguments import ABSENT, axes_from, axis_from, is_sequence, sizes
from dy2st.numpy_api.functions.blocks import (
    along,
    filled,
    new_array_like,
    on_axis,
    stretched,
    window,
)
from dy2st.numpy_api.functions.joining import joined
from dy2st.numpy_api.functions.reductions import reduce_with
from dy2st.numpy_api.host import array_of, host
from dy2st.numpy_api.registry import implements
from dy2st.numpy_api.traced import ArrayLike, IntLike, require
from dy2st_ops.library.views import spliced
from dy2st_ops.relations import at_least


def _neighbours(x: Any, axis: int) -> tuple[Any, Any]:
    """Every element but the first, and the one before each."""
    return x[along(axis, slice(1, None))], x[along(axis, slice(None, -1))]


@implements(np.diff)
def diff(
    a: ArrayLike,
    n: IntLike = 1,
    axis: IntLike = -1,
    prepend: ArrayLike = ABSENT,
    append: ArrayLike = ABSENT,
) -> Any:
    order = operator.index(n)
    if order == 0:
        return a
    if order < 0:
        raise ValueError("order must be non-negative")
    x = as_array(a)
    axis = axis_from(axis, x.ndim)
    parts = [as_array(part) for part in (prepend, x, append) if part is not ABSENT]
    if len(parts) > 1:
        edge = spliced(sizes(x), axis, 1)
        x = joined([part if part.ndim else stretched(part, edge) for part in parts], axis)
    for _ in range(order):
        x = (np.not_equal if x.dtype == bool else np.subtract)(*_neighbours(x, axis))
    return x


@implements(np.gradient)
def gradient(f: ArrayLike, *spacings: ArrayLike, axis: Any = None, edge_order: IntLike = 1) -> Any:
    x = as_array(f)
    if x.dtype.kind in "iu":
        x = as_array(converted(x, np.dtype(np.float64)))
    axes = axes_from(axis, x.ndim)
    edge_order = operator.index(edge_order)
    if edge_order != 1 or any(map(is_sequence, spacings)):
        results = (array_of(x.dtype, sizes(x)),) * len(axes)
        options = {"axis": axes, "edge_order": edge_order}
        slopes = host(np.gradient, [x, *spacings], options, returns=results)
    else:
        steps = spacings if len(spacings) > 1 else (spacings or (1.0,)) * len(axes)
        slopes = tuple(_slope(x, *pair) for pair in zip(axes, steps, strict=True))
    return slopes[0] if len(axes) == 1 else slopes


def _slope(x: Any, axis: int, step: Any) -> Any:
    """Central differences, and one-sided ones at both ends."""
    length = sizes(x)[axis]
    require(at_least(length, 2, "the array is too small for a numerical gradient"))
    result = new_array_like([x], sizes(x), x.dtype)
    stencils = ((1, length - 2, 0, 2), (0, 1, 0, 1), (length - 1, 1, length - 2, 1))
    for start, count, low, distance in stencils:
        rise = window(x, axis, low + distance, count) - window(x, axis, low, count)
        filled(window(result, axis, start, count), rise / (float(distance) * step))
    return result


@implements(np.trapezoid)
def trapezoid(y: ArrayLike, x: ArrayLike = None, dx: ArrayLike = 1.0, axis: IntLike = -1) -> Any:
    heights = as_array(y)
    position = axis_from(axis, heights.ndim)
    if x is None:
        widths = as_operand(dx) if is_sequence(dx) else dx
    elif (x := as_array(x)).ndim == 1:
        widths = on_axis(diff(x), position, heights.ndim)
    else:
        widths = diff(x, axis=axis)
    return reduce_with(np.add, widths * np.add(*_neighbours(heights, position)) / 2.0, axis)

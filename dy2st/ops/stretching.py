"""Operators that repeat values up to a shape, and the one that undoes that."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from dy2st.numpy_api.traced import class_of
from dy2st.ops.arguments import only_element, sizes
from dy2st.ops.modes import array, create, own_composite, run
from dy2st_ops.library.stretching import Expand, ReduceAs, Tile
from dy2st_ops.library.views import BroadcastTo


@own_composite
def expand(x: ArrayLike, shape: Any) -> NDArray[Any]:
    """A copy of `x`, broadcast to `shape`. A size of -1 keeps that of an existing axis."""
    return run(Expand(), array(x), sizes(shape, "shape"))


@own_composite
def expand_as(x: ArrayLike, y: ArrayLike) -> NDArray[Any]:
    """A copy of `x`, broadcast to the shape of `y`."""
    return run(Expand(), array(x), list(array(y).shape))


@own_composite
def broadcast_to(x: ArrayLike, shape: Any) -> NDArray[Any]:
    """A read-only view of `x`, broadcast to `shape`. As in NumPy, -1 is no size."""
    return run(BroadcastTo(), array(x), sizes(shape, "shape"))


@own_composite
def tile(x: ArrayLike, repeat_times: Any) -> NDArray[Any]:
    """`x` repeated along each axis. The shorter of the two shapes gets leading 1s."""
    return run(Tile(), array(x), sizes(repeat_times, "repeat_times"))


@own_composite
def reduce_as(x: ArrayLike, target: ArrayLike) -> NDArray[Any]:
    """Sum `x` down to the shape of `target`, which must broadcast to it.

    A numeric dtype is kept, so small integers wrap. Booleans are counted as int64.
    """
    terms = array(x)
    if terms.dtype == bool:
        terms = terms.astype(np.int64)
    return run(ReduceAs(), terms, list(array(target).shape))


@own_composite
def full(shape: Any, fill_value: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """A new array of one value. As in NumPy, the dtype defaults to that of the value."""
    value: Any = fill_value
    if class_of(value) not in (bool, int, float, complex):
        value = only_element(array(value), "`fill_value`", ValueError)
    return create(np.full, tuple(sizes(shape, "shape")), value, dtype)

"""Counting values into bins."""

from __future__ import annotations

from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array, cast
from dy2st.numpy_api.numbers import as_index, to_int
from dy2st.numpy_api.probing import Sampled, delegate, filled, operand, shape_of
from dy2st.numpy_api.registry import implements
from dy2st.numpy_api.traced import ArrayLike, IntLike, apply, check, from_size, require, size_of
from dy2st.numpy_api.ufuncs import all_of
from dy2st_ops.library.host import Effect, Unknown
from dy2st_ops.library.indexing import Scatter
from dy2st_ops.library.memory import Empty, Store
from dy2st_ops.relations import at_least, equal
from dy2st_ops.sizes import maximum

_INT64 = np.dtype(np.int64)
_MOST_BINS = 2**60  # more than any memory holds, and safe to add to


@implements(np.bincount)
def bincount(x: ArrayLike, /, weights: ArrayLike = None, minlength: IntLike = 0) -> Any:
    x = as_array(x)
    if x.ndim != 1 or not np.can_cast(x.dtype, _INT64):
        raise Unsupported(f"`bincount` of {x.dtype} with {x.ndim} axes", "pass a vector of ints")
    x, least = cast(x, _INT64), size_of(as_index(minlength))
    require(at_least(least, 0, "'minlength' must not be negative"))
    check(all_of((x >= 0) & (x < _MOST_BINS)), "'list' argument must have no negative elements")
    increments = np.int64(1) if weights is None else _weights_for(x, as_array(weights))
    bins = maximum(size_of(to_int(x.max(initial=-1))) + 1, least)
    counts = apply(Empty(increments.dtype), from_size(bins))
    apply(Store(), counts, increments.dtype.type(0))
    apply(Scatter(np.add), counts, increments, x)
    return counts


def _weights_for(x: Any, weights: Any) -> Any:
    [length] = shape_of(x)
    if weights.ndim != 1 or weights.dtype.kind == "c" or length == 0:
        raise Unsupported("the weights of `bincount` are not a vector of real numbers")
    require(equal(shape_of(weights)[0], length, "The weights and list don't have the same length."))
    require(at_least(length, 1, "the weighted counts of nothing are integers"))
    return cast(weights, np.dtype(np.float64))


def _binned(
    function: Any, a: ArrayLike, bins: Any, limits: Any, weights: ArrayLike, **options: Any
) -> Any:
    effect = Effect.NONE
    shapes: list[tuple[Any, ...]]
    if isinstance(bins, str):
        shapes = [(Unknown(0),), (Unknown(1),)]
    elif shape_of(bins := operand(bins)):
        edges = shape_of(bins)[0]
        shapes = [(maximum(edges - 1, 0),), (edges,)]
        effect = Effect.SHARES  # the edges that come back are those that went in
    else:
        bins = as_index(bins)
        shapes = [(size_of(bins),), (size_of(bins) + 1,)]
        bins = Sampled(bins, 1)
    if limits is not None:
        limits = [Sampled(limit, filled(limit)) for limit in limits]
    if function is np.histogram_bin_edges:
        shapes = shapes[1:]
    options["weights"] = operand(weights)
    return delegate(function, as_array(a), bins, limits, **options, shapes=shapes, effect=effect)


@implements(np.histogram)
def histogram(
    a: ArrayLike, bins: Any = 10, range: Any = None, density: Any = None, weights: ArrayLike = None
) -> Any:
    return _binned(np.histogram, a, bins, range, weights, density=bool(density))


@implements(np.histogram_bin_edges)
def histogram_bin_edges(
    a: ArrayLike, bins: Any = 10, range: Any = None, weights: ArrayLike = None
) -> Any:
    return _binned(np.histogram_bin_edges, a, bins, range, weights)

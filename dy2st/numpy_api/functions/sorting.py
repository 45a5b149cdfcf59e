"""Sorting, searching and sets."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from dy2st.numpy_api.conversion import as_array
from dy2st.numpy_api.functions.arguments import axis_from
from dy2st.numpy_api.probing import Sampled, delegate, filled, operand, shape_of
from dy2st.numpy_api.registry import Composite, implements, method
from dy2st.numpy_api.traced import ArrayLike, IntLike
from dy2st_ops.library.host import Effect, Unknown
from dy2st_ops.library.views import spliced
from dy2st_ops.sizes import Shape, product_of

_FOUND: Any = Unknown(0)  # how many distinct values there are


def _positions(positions: ArrayLike) -> Sampled | None:
    """Positions in an array, of which the probe has only position 0."""
    if positions is None:
        return None
    positions = operand(positions)
    return Sampled(positions, filled(positions, 0))


def _rearranged(
    function: Callable[..., Any], a: ArrayLike, *kth: Any, axis: IntLike, **options: Any
) -> Any:
    a = as_array(a)
    flat = axis is None or not a.ndim
    shape = (product_of(shape_of(a)),) if flat else shape_of(a)
    axis = axis if flat else axis_from(axis, a.ndim)
    # The methods of `ndarray` work in place, and the functions on a copy.
    effect = Effect.WRITES_FIRST if hasattr(function, "__objclass__") else Effect.NONE
    return delegate(function, a, *kth, axis=axis, **options, shapes=[shape], effect=effect)


def _sort(function: Callable[..., Any]) -> Composite:
    def sort(a: ArrayLike, axis: IntLike = -1, kind: Any = None, *, stable: Any = None) -> Any:
        return _rearranged(function, a, axis=axis, kind=kind, stable=stable)

    return sort


def _partition(function: Callable[..., Any]) -> Composite:
    def partition(a: ArrayLike, kth: Any, axis: IntLike = -1, kind: str = "introselect") -> Any:
        return _rearranged(function, a, _positions(kth), axis=axis, kind=kind)

    return partition


implements(np.sort)(_sort(np.sort))
implements(np.partition)(_partition(np.partition))
method("sort", np.ndarray)(_sort(np.ndarray.sort))
method("partition", np.ndarray)(_partition(np.ndarray.partition))
implements(np.argsort)(method("argsort", np.ndarray)(_sort(np.argsort)))
implements(np.argpartition)(method("argpartition", np.ndarray)(_partition(np.argpartition)))


@implements(np.lexsort)
def lexsort(keys: Any, axis: IntLike = -1) -> Any:
    if isinstance(keys, list | tuple) and keys:
        keys = [as_array(key) for key in keys]  # each keeps its own dtype
        shape = shape_of(keys[0])
    else:
        keys = as_array(keys)
        shape = shape_of(keys)[1:]
    return delegate(np.lexsort, keys, axis_from(axis, max(len(shape), 1)), shapes=[shape])


@implements(np.searchsorted)
@method("searchsorted", np.ndarray)
def searchsorted(a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike = None) -> Any:
    v = operand(v)
    return delegate(np.searchsorted, as_array(a), v, side, _positions(sorter), shapes=[shape_of(v)])


@implements(np.digitize)
def digitize(x: ArrayLike, bins: ArrayLike, right: Any = False) -> Any:
    x = operand(x)
    return delegate(np.digitize, x, as_array(bins), right, shapes=[shape_of(x)])


@implements(np.unique)
def unique(
    ar: ArrayLike,
    return_index: Any = False,
    return_inverse: Any = False,
    return_counts: Any = False,
    axis: IntLike = None,
    **options: Any,
) -> Any:
    ar = as_array(ar)
    values: Shape = (_FOUND,)
    inverse = shape_of(ar)
    if axis is not None:
        axis = axis_from(axis, ar.ndim)
        values, inverse = spliced(shape_of(ar), axis, _FOUND), (shape_of(ar)[axis],)
    wanted = [bool(flag) for flag in (return_index, return_inverse, return_counts)]
    extras = zip([(_FOUND,), inverse, (_FOUND,)], wanted, strict=True)
    shapes = [values, *(shape for shape, is_wanted in extras if is_wanted)]
    return delegate(np.unique, ar, *wanted, axis, **options, shapes=shapes)


def _unique_with(function: Callable[..., Any], *fields: str) -> Composite:
    def unique_fields(x: ArrayLike, /) -> Any:
        x = as_array(x)
        shapes = [shape_of(x) if field == "inverse" else (_FOUND,) for field in fields]
        return delegate(function, x, shapes=shapes)

    return unique_fields


implements(np.unique_values)(_unique_with(np.unique_values, "values"))
implements(np.unique_counts)(_unique_with(np.unique_counts, "values", "counts"))
implements(np.unique_inverse)(_unique_with(np.unique_inverse, "values", "inverse"))
implements(np.unique_all)(_unique_with(np.unique_all, "values", "indices", "inverse", "counts"))


@implements(np.isin)
def isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: Any = False,
    invert: Any = False,
    *,
    kind: Any = None,
) -> Any:
    arguments = as_array(element), as_array(test_elements), assume_unique, invert
    return delegate(np.isin, *arguments, kind=kind, shapes=[shape_of(arguments[0])])


def _set_operation(function: Callable[..., Any]) -> Composite:
    def combine(ar1: ArrayLike, ar2: ArrayLike, *flags: Any, **named: Any) -> Any:
        flags = tuple(map(bool, flags))
        named = {name: bool(flag) for name, flag in named.items()}
        shapes = [(_FOUND,)] * 3  # `intersect1d` may add the positions in each operand
        return delegate(function, operand(ar1), operand(ar2), *flags, **named, shapes=shapes)

    return combine


for _function in (np.union1d, np.intersect1d, np.setdiff1d, np.setxor1d):
    implements(_function)(_set_operation(_function))

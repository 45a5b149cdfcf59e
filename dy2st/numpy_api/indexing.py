"""Subscripts: slices and integers make views, and index arrays and masks gather and scatter."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import (
    as_array,
    cast,
    cast_as_array,
    cast_for_assignment,
    from_sequence,
    store_sequence,
)
from dy2st.numpy_api.host import host
from dy2st.numpy_api.numbers import as_index
from dy2st.numpy_api.overlap import check_apart_if_cast, check_apart_or_same
from dy2st.numpy_api.registry import METHODS, find, implements
from dy2st.numpy_api.traced import (
    SEQUENCES,
    ArrayLike,
    IntLike,
    Traced,
    TracedArray,
    TracedList,
    TracedObject,
    apply,
    check,
    class_of,
    from_size,
    require,
    size_of,
)
from dy2st.numpy_api.ufuncs import all_of
from dy2st_ops.library.elementwise import Copy, Select
from dy2st_ops.library.indexing import Gather, Nonzero, Scatter
from dy2st_ops.library.memory import Load, Store, StoreElement
from dy2st_ops.library.views import Index, Reshape, Slice, Transpose
from dy2st_ops.relations import at_least, equal
from dy2st_ops.sizes import Size, ceiling, if_negative, maximum, minimum

_INT64 = np.dtype(np.int64)
_EVERYTHING = slice(None)


@implements(len)
def length(x: Any, /) -> IntLike:
    if isinstance(x, TracedObject):
        return from_size(maximum(size_of(host(len, [x], returns=int)), 0))
    if isinstance(x, Traced) and not (isinstance(x, TracedArray) and x.ndim):
        raise TypeError("len() of unsized object")
    return from_size(x.value.type.shape[0]) if isinstance(x, Traced) else len(x)


@implements(operator.getitem)
def getitem(x: Any, key: Any, /) -> Any:
    if class_of(x) is str:
        return host(operator.getitem, [x, key], returns=str)
    if composite := find(METHODS, class_of(x), "__getitem__"):
        return composite(x, key)
    if not isinstance(x, TracedArray):
        if x is None:
            raise TypeError("'NoneType' object is not subscriptable")
        if not issubclass(class_of(x), np.generic):
            raise Unsupported(f"a subscript of a `{class_of(x).__name__}` is not supported")
        x = as_array(x)
    items = parse_key(key)
    if _is_one_element(x, items):
        return apply(Load(), x, *map(as_index, items))
    if _is_whole_mask(x, items) and x.ndim > 1:
        # Flat positions save the divisions that would split them up by axis.
        _require_mask_fits(items[0], x.shape)
        x, *items = (_flat(array) for array in (x, *items))
    selection = select(x, items)
    if not selection.indices:
        copies = any(isinstance(item, TracedArray) for item in items)  # a 0-d index array
        return apply(Copy("K"), selection.view) if copies else selection.view
    gathered = apply(Gather(), selection.view, *selection.indices)
    return transposed(gathered, selection.result_axes())


@implements(operator.setitem)
def setitem(x: Any, key: Any, value: ArrayLike, /) -> None:
    if composite := find(METHODS, class_of(x), "__setitem__"):
        composite(x, key, value)
        return
    if not isinstance(x, TracedArray):
        raise TypeError(f"'{class_of(x).__name__}' object does not support item assignment")
    items = parse_key(key)
    if isinstance(value, SEQUENCES) and _makes_a_view(x, items):
        store_sequence(select(x, items).view, value)
        return
    convert = cast_for_assignment if _is_basic(items) else cast_as_array
    given, value = value, convert(value, x.dtype)
    if _is_whole_mask(x, items):
        check_apart_or_same(x, *items, given)
    if _is_one_element(x, items):
        if value.ndim:
            raise Unsupported("an array is assigned to one element", "index the array first")
        apply(StoreElement(), x, value, *map(as_index, items))
    elif len(items) == 1 and _is_mask(items[0]) and items[0].ndim and not value.ndim:
        _require_mask_fits(items[0], x.shape)
        mask = transposed(items[0], [*range(items[0].ndim), *[None] * (x.ndim - items[0].ndim)])
        apply(Store(), x, apply(Select(), mask, value, x))
    elif _is_whole_mask(x, items) and value.ndim > 1:
        raise TypeError("boolean array indexing assignment requires a 0 or 1-dimensional input")
    else:
        selection = select(x, items)
        check_apart_if_cast(selection.view, given)
        scatter(selection, value)


@dataclass
class Selection:
    """A view with the indexed axes in front, and where their joint axes go in the result."""

    view: Any
    indices: list[Any]
    place: int

    def result_axes(self) -> list[int]:
        joint = max((index.ndim for index in self.indices), default=0)
        rest = range(joint, joint + self.view.ndim - len(self.indices))
        return [*rest[: self.place], *range(joint), *rest[self.place :]]


def scatter(selection: Selection, value: Any, combine: np.ufunc | None = None) -> None:
    """Assign an operand of the array's dtype to a selection, or combine it as `ufunc.at` does."""
    axes = selection.result_axes()
    if combine and value.ndim > len(axes):  # only an assignment drops leading axes of size 1
        raise ValueError("array is not broadcastable to correct shape")
    value = without_leading_axes(value, len(axes))
    if not selection.indices:
        apply(Store(), selection.view, combine(selection.view, value) if combine else value)
        return
    if value.ndim:
        padded = [*[None] * (len(axes) - value.ndim), *range(value.ndim)]
        value = transposed(value, [padded[axes.index(axis)] for axis in range(len(axes))])
    apply(Scatter(combine), selection.view, value, *selection.indices)


def select(x: Any, key: Sequence[Any]) -> Selection:
    """Apply the basic items of a parsed key, and check the bounds of the others."""
    items = _with_ellipsis_filled(x.ndim, key)
    view, axis = x, 0
    indices: list[Any] = []
    indexed_axes: list[int] = []
    place = None
    for item in items:
        if place is None and _is_advanced(item):
            place = axis
        if item is None or (_is_mask(item) and not item.ndim):
            view = apply(Transpose((*range(axis), None, *range(axis, view.ndim))), view)
            item = item if item is None else apply(Reshape(), item, 1)
        if item is None:
            axis += 1
        elif isinstance(item, slice):
            view = _sliced(view, axis, item)
            axis += 1
        elif not isinstance(item, TracedArray) or not item.ndim:
            view = apply(Index(axis), view, as_index(item))
        else:
            found = _index_arrays(item, view.shape[axis:])
            indices += found
            indexed_axes += range(axis, axis + len(found))
            axis += len(found)
    if not indices:
        return Selection(apply(Transpose(tuple(range(x.ndim))), x) if view is x else view, [], 0)
    advanced = [position for position, item in enumerate(key) if _is_advanced(item)]
    together = advanced[-1] - advanced[0] + 1 == len(advanced)
    others = [axis for axis in range(view.ndim) if axis not in indexed_axes]
    return Selection(transposed(view, indexed_axes + others), indices, together * (place or 0))


def transposed(x: Any, axes: Sequence[int | None]) -> Any:
    """`x` with its axes moved, or `x` itself if none moves."""
    return x if list(axes) == list(range(x.ndim)) else apply(Transpose(tuple(axes)), x)


def _flat(x: Any) -> Any:
    return x if x.ndim == 1 else apply(Reshape(), x, from_size(x.value.type.size))


def nonzero_positions(mask: Any) -> list[Any]:
    """For each axis of a boolean array, where its true elements are."""
    return positions_by_axis(apply(Nonzero(), _flat(mask)), mask.shape)


def positions_by_axis(flat: Any, shape: Sequence[IntLike]) -> list[Any]:
    """Valid positions in C order, split up into one for each axis."""
    positions = []
    for size in reversed(shape[1:]):
        outer = flat // size
        positions.append(flat - outer * size)
        flat = outer
    return [flat, *reversed(positions)]


def slice_bounds(item: slice, size: Size) -> tuple[Size, Size, Size]:
    """The start, the length and the step of a slice of `size` elements."""
    start, stop = (None if end is None else _modest(end) for end in (item.start, item.stop))
    step = 1 if item.step is None else _modest(item.step)
    require(at_least(maximum(step, -step), 1, "slice step cannot be zero"))
    first, length = _forward_bounds(start, stop, step, size)
    if not isinstance(step, int) or step < 0:
        # Walking backwards is walking forwards from the other end, where position p is -1 - p.
        start, stop = (None if end is None else -1 - end for end in (start, stop))
        back_first, back_length = _forward_bounds(start, stop, -step, size)
        first = if_negative(step, size - 1 - back_first, first)
        length = if_negative(step, back_length, length)
    return first, length, step


def _modest(bound: Any) -> Size:
    """A constant beyond every array's length says no more than one that sums can hold."""
    size = size_of(as_index(bound))
    return min(max(size, -(2**62)), 2**62) if isinstance(size, int) else size


def _forward_bounds(
    start: Size | None, stop: Size | None, step: Size, size: Size
) -> tuple[Size, Size]:
    def clamped(end: Size) -> Size:
        return if_negative(end, maximum(end + size, 0), minimum(end, size))

    first = 0 if start is None else clamped(start)
    low = 0 if start is None else if_negative(start, first, start)  # it may lie beyond the end
    high = size if stop is None else clamped(stop)
    return first, ceiling(maximum(high - low, 0), step)


def _sliced(x: Any, axis: int, item: slice) -> Any:
    if item.start is None and item.stop is None and item.step is None:
        return x
    size = x.value.type.shape[axis]
    return apply(Slice(axis), x, *map(from_size, slice_bounds(item, size)))


def parse_key(key: Any) -> list[Any]:
    return [_parse_item(item) for item in (key if isinstance(key, tuple) else (key,))]


def _parse_item(item: Any) -> Any:
    if item is None or item is ... or isinstance(item, slice):
        return item
    if isinstance(item, TracedList):
        kinds = {getattr(kind, "dtype", np.dtype(object)).kind for kind in item.kinds}
        item = from_sequence(item, _INT64 if kinds <= {"i", "u"} else None)
    elif class_of(item) is range:
        item = from_sequence(item, _INT64)
    elif isinstance(item, list | tuple | np.ndarray):
        item = from_sequence(item, None if len(item) else _INT64)
    elif class_of(item) in (bool, np.bool_):
        item = as_array(item)
    if isinstance(item, TracedArray):
        if item.dtype.kind not in "biu":
            raise IndexError("arrays used as indices must be of integer (or boolean) type")
        return item
    return as_index(item)


def _is_mask(item: Any) -> bool:
    return isinstance(item, TracedArray) and item.dtype == bool


def _is_whole_mask(x: Any, items: Sequence[Any]) -> bool:
    return len(items) == 1 and _is_mask(items[0]) and items[0].ndim == x.ndim


def _is_advanced(item: Any) -> bool:
    return not (item is None or item is ... or isinstance(item, slice))


def _is_integer(item: Any) -> bool:
    if isinstance(item, TracedArray):
        return not item.ndim and not _is_mask(item)
    return _is_advanced(item)


def _is_one_element(x: Any, items: Sequence[Any]) -> bool:
    return len(items) == x.ndim and all(map(_is_integer, items))


def _is_basic(items: Sequence[Any]) -> bool:
    return all(map(_is_integer, filter(_is_advanced, items)))


def _makes_a_view(x: Any, items: Sequence[Any]) -> bool:
    return _is_basic(items) and not _is_one_element(x, items)


def _with_ellipsis_filled(ndim: int, items: Sequence[Any]) -> list[Any]:
    used = sum(i.ndim if _is_mask(i) else i is not None and i is not ... for i in items)
    if used > ndim or sum(item is ... for item in items) > 1:
        raise IndexError("too many indices for array")
    filled = []
    for item in items:
        filled += [_EVERYTHING] * (ndim - used) if item is ... else [item]
    return filled


def _require_mask_fits(mask: Any, shape: Sequence[IntLike]) -> None:
    for size, wanted in zip(mask.shape, shape[: mask.ndim], strict=True):
        fits = equal(size_of(size), size_of(wanted), "boolean index did not match indexed array")
        require(replace(fits, error=IndexError))


def _index_arrays(item: Any, shape: Sequence[IntLike]) -> list[Any]:
    if _is_mask(item):
        _require_mask_fits(item, shape)
        return nonzero_positions(item)
    index, size = cast(item, _INT64), shape[0]
    check(all_of((index >= -size) & (index < size)), "index is out of bounds", IndexError)
    return [index]


def without_leading_axes(value: Any, ndim: int) -> Any:
    """An assigned value may have extra leading axes of size 1."""
    while value.ndim > ndim:
        require(equal(size_of(value.shape[0]), 1, "could not broadcast the input array"))
        value = apply(Index(0), value, 0) if value.ndim > 1 else apply(Load(), value, 0)
    return value

"""New arrays made of copies of an array's parts: tile, repeat, roll and pad."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from dy2st.numpy_api import releases
from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array, as_numeric, cast, cast_for_assignment
from dy2st.numpy_api.functions.arguments import (
    array_method,
    axis_from,
    is_integer,
    is_sequence,
    items_of,
    refuse_narrow,
    shape_from,
    size_from,
    sizes,
)
from dy2st.numpy_api.functions.blocks import (
    along,
    copied,
    filled,
    flattened,
    iota,
    is_fortran,
    new_array,
    new_array_like,
    on_axis,
    reshaped,
    window,
    with_rank,
)
from dy2st.numpy_api.functions.shapes import expand_dims
from dy2st.numpy_api.host import array_of, host
from dy2st.numpy_api.indexing import transposed
from dy2st.numpy_api.registry import implements
from dy2st.numpy_api.traced import ArrayLike, IntLike, TracedArray, apply, check, from_size, require
from dy2st_ops.library.host import Unknown, leaves
from dy2st_ops.library.indexing import Gather
from dy2st_ops.library.stretching import Tile
from dy2st_ops.library.views import spliced
from dy2st_ops.relations import at_least
from dy2st_ops.sizes import Size, maximum, minimum, mod

_NATIVE_PAD_MODES = ("constant", "edge", "wrap", "reflect", "symmetric")


@implements(np.tile)
def tile(A: ArrayLike, reps: Any) -> Any:
    refuse_narrow(*items_of(reps))
    x, repeats = as_array(A), shape_from(reps)
    if all(repeat == 1 for repeat in repeats):
        return with_rank(copied(x), len(repeats))
    if x.value.type.read_only:
        check(x.size != 0, "NumPy tiles an empty array by a view, which stays read-only")
    return apply(Tile(), x, *map(from_size, repeats))


@array_method("repeat", np.repeat)
def repeat(a: ArrayLike, repeats: Any, axis: IntLike = None) -> Any:
    x = as_array(a)
    if axis is None or not x.ndim:
        x = flattened(x)
    axis = 0 if axis is None else axis_from(axis, x.ndim)
    is_unsigned_array = isinstance(repeats, TracedArray) and repeats.dtype == np.uint64
    if not is_integer(repeats) or (is_unsigned_array and not releases.REPEATS_MAY_BE_UINT64):
        shape: Any = spliced(sizes(x), axis, Unknown(0))
        return host(np.repeat, [x, repeats, axis], returns=array_of(x.dtype, shape))
    length, count = sizes(x)[axis], size_from(repeats)
    runs = new_array(spliced(sizes(x), axis, length, count), x.dtype)
    filled(runs, expand_dims(x, axis + 1))
    return reshaped(runs, spliced(sizes(x), axis, length * count))


@implements(np.roll)
def roll(a: ArrayLike, shift: Any, axis: Any = None) -> Any:
    x = as_array(a)
    if axis is None:
        return reshaped(roll(flattened(x), shift, 0), sizes(x))
    shifts, axes = items_of(shift), items_of(axis)
    if not all(map(is_integer, shifts)):
        raise Unsupported("a shift of `roll` is not an integer")
    totals: dict[int, Size] = {}
    for which, where in np.broadcast(range(len(shifts)), range(len(axes))):
        position = axis_from(axes[where], x.ndim)
        totals[position] = totals.get(position, 0) + size_from(shifts[which])

    if not totals:
        return copied(x)
    # A gather fuses into what uses it. A negative position counts from the end.
    positions = [
        on_axis(iota(size) - from_size(mod(by, maximum(size, 1))), place, len(totals))
        for place, (size, by) in enumerate((sizes(x)[a], by) for a, by in totals.items())
    ]
    order = [*totals, *(position for position in range(x.ndim) if position not in totals)]
    moved = apply(Gather(), transposed(x, order), *positions)
    result = new_array_like([x], sizes(x), x.dtype)
    return filled(result, transposed(moved, [*map(order.index, range(x.ndim))]))


@implements(np.pad)
def pad(array: ArrayLike, pad_width: Any, mode: Any = "constant", **options: Any) -> Any:
    x = as_array(array)
    if not isinstance(mode, str) or isinstance(pad_width, dict) or not x.ndim:
        raise Unsupported("`pad` with a function or a dict, or of a single value")
    refuse_narrow(*leaves(pad_width))
    widths = [shape_from(pair) for pair in _pair_for_each_axis(pad_width, x.ndim)]
    for width in itertools.chain(*widths):
        require(at_least(width, 0, "index can't contain negative values"))
    shape = tuple(size + sum(pair) for size, pair in zip(sizes(x), widths, strict=True))
    allowed = {"constant_values"} if mode == "constant" else set()
    if mode not in _NATIVE_PAD_MODES or not options.keys() <= allowed:
        return host(np.pad, [x, pad_width, mode], options, returns=array_of(x.dtype, shape))

    values = _constants_for(x, options.get("constant_values", 0))
    # Each view is padded on one axis more than the one before it, so corners come out last.
    views = [new_array(shape, x.dtype, "F" if is_fortran(x) else "C")]
    for axis in reversed(range(x.ndim)):
        views.insert(0, window(views[0], axis, widths[axis][0], sizes(x)[axis]))
    filled(views[0], x)
    for axis, outer in enumerate(views[1:]):
        before, after = widths[axis]
        borders = ((-before, before), (sizes(x)[axis], after))
        for (start, width), value in zip(borders, values[axis], strict=True):
            if width == 0:
                continue
            if mode != "constant":
                # From `x` alone, so that a back end is free never to copy the middle.
                value = _continued(x, axis, start, width, mode)
                for earlier in range(axis):
                    if widths[earlier] != (0, 0):
                        value = _continued(
                            value, earlier, -widths[earlier][0], shape[earlier], mode
                        )
            window(outer, axis, before + start, width)[...] = value
    return views[-1]


def _constants_for(x: Any, given: Any) -> list[list[Any]]:
    """NumPy makes one array of them, and assigns each even to a border that has no width."""
    joined = as_array(given)
    has_rows = joined.ndim == 2 and joined.shape[0] > 1  # which it turns into Python's numbers

    def stored(value: Any) -> Any:
        scalar = cast(as_numeric(value), joined.dtype)
        return cast_for_assignment(scalar.item() if has_rows else scalar, x.dtype)

    return [[*map(stored, pair)] for pair in _pair_for_each_axis(given, x.ndim)]


def _pair_for_each_axis(given: Any, ndim: int) -> list[list[Any]]:
    """`given`, broadcast to the shape `(ndim, 2)`."""
    rows = items_of(given)
    if not any(map(is_sequence, rows)):
        rows = [rows]
    pairs = [items_of(row) for row in rows]
    [columns] = set(map(len, pairs))
    if len(pairs) not in (1, ndim) or columns not in (1, 2):
        raise ValueError("could not broadcast to one pair for each axis")
    return [pair * (2 // columns) for pair in pairs] * (ndim // len(pairs))


def _continued(x: Any, axis: int, start: Size, count: Size, mode: str) -> Any:
    """What lies at `count` positions from `start`, if `x` goes on beyond its ends."""
    length = sizes(x)[axis]
    require(at_least(length, minimum(count, 1), "can't extend an empty axis"))
    last = from_size(length - 1)
    positions = iota(count) + from_size(start)
    if mode == "edge":
        positions = np.minimum(np.maximum(positions, 0), last)
    elif mode == "wrap":
        positions = positions % from_size(length)
    else:
        mirror = 2 * length - (2 if mode == "reflect" else 1)
        period = maximum(mirror, 1) if mode == "reflect" else mirror + 1
        positions = positions % from_size(period)
        positions = np.minimum(positions, from_size(mirror) - positions)
    return x[along(axis, positions)]

"""Reading and writing the elements that indices or conditions select."""

from __future__ import annotations

from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import (
    as_array,
    as_numeric,
    as_operand,
    cast,
    forced,
    from_sequence,
    promoted,
)
from dy2st.numpy_api.functions.arguments import (
    ABSENT,
    array_method,
    axis_from,
    refuse_all_but_arrays,
    sizes,
)
from dy2st.numpy_api.functions.blocks import (
    along,
    choice,
    copied,
    delivered,
    flattened,
    interleaved,
    iota,
    on_axis,
)
from dy2st.numpy_api.functions.joining import stack
from dy2st.numpy_api.indexing import nonzero_positions, transposed, without_leading_axes
from dy2st.numpy_api.overlap import check_apart, check_apart_if_cast, check_apart_or_same
from dy2st.numpy_api.registry import implements
from dy2st.numpy_api.traced import (
    SEQUENCES,
    ArrayLike,
    IntLike,
    TracedArray,
    class_of,
    require,
)
from dy2st.numpy_api.ufuncs import (
    call_ufunc,
    refuse_strict_casting,
    result_dtype,
    store_result,
    weak_or_operand,
)
from dy2st_ops.relations import at_least

_BOOL = np.dtype(np.bool_)
_INT64 = np.dtype(np.int64)


@implements(np.where)
def where(condition: ArrayLike, x: ArrayLike = ABSENT, y: ArrayLike = ABSENT, /) -> Any:
    if x is ABSENT:
        return nonzero(condition)
    if y is ABSENT:
        raise ValueError("either both or neither of x and y should be given")
    x, y = weak_or_operand(x), weak_or_operand(y)
    dtype = result_dtype(x, y)
    # Whether an int that does not fit wraps or is refused depends on the version of NumPy.
    x, y = (np.where(True, v, dtype.type())[()] if type(v) is int else v for v in (x, y))
    return as_array(choice(promoted(condition, _BOOL), x, y, dtype))


@implements(np.select)
def select(condlist: Any, choicelist: Any, default: ArrayLike = 0) -> Any:
    conditions = [as_operand(condition) for condition in condlist]
    choices = [weak_or_operand(value) for value in choicelist]
    if not conditions or any(condition.dtype != bool for condition in conditions):
        raise TypeError("the conditions must be boolean arrays")
    dtype = result_dtype(*choices, default)
    # Python's numbers are weak only for the dtype. Then they are cast as arrays are.
    result = as_operand(default)
    for condition, value in reversed(list(zip(conditions, map(as_operand, choices), strict=True))):
        if not np.can_cast(value.dtype, dtype, "same_kind"):
            raise TypeError(f"a choice cannot be cast from {value.dtype} to {dtype}")
        result = choice(condition, value, result, dtype)
    return copied(result, "C")


@array_method("nonzero", np.nonzero)
def nonzero(a: ArrayLike) -> tuple[Any, ...]:
    return interleaved(_true_positions(a))


def _true_positions(a: ArrayLike) -> list[Any]:
    mask = cast(a, _BOOL)
    if not mask.ndim:
        raise Unsupported("the nonzero positions of a single value", "use `np.atleast_1d`")
    return nonzero_positions(mask)


@implements(np.flatnonzero)
def flatnonzero(a: ArrayLike) -> Any:
    return nonzero(flattened(cast(a, _BOOL)))[0]


@implements(np.argwhere)
def argwhere(a: ArrayLike) -> Any:
    return transposed(stack(_true_positions(a)), (1, 0))


def _as_positions(indices: ArrayLike) -> Any:
    if isinstance(indices, SEQUENCES):
        return from_sequence(indices, _INT64)
    positions = as_operand(indices)
    if positions.dtype.kind not in "biu":
        raise Unsupported("the indices are not integers")
    return cast(positions, _INT64)


@array_method("take", np.take)
def take(
    a: ArrayLike, indices: ArrayLike, axis: IntLike = None, out: Any = None, mode: Any = "raise"
) -> Any:
    x = as_array(a)
    if axis is None or not x.ndim:
        x = flattened(x)
    axis = 0 if axis is None else axis_from(axis, x.ndim)
    positions, length = _as_positions(indices), x.shape[axis]
    if mode == "wrap":
        require(at_least(sizes(x)[axis], 1, "cannot do a non-empty take from an empty axes"))
        positions = call_ufunc(np.remainder, positions, length)
    elif mode == "clip":
        positions = call_ufunc(np.maximum, call_ufunc(np.minimum, positions, length - 1), 0)
    elif mode != "raise":
        raise Unsupported(f"`mode={mode!r}` is not supported")
    if mode != "raise":  # the one mode in which NumPy has a buffer
        check_apart(out, indices)
    taken = x[along(axis, positions)]
    is_new_in_c_order = not taken.ndim or (x.ndim == 1 and positions.ndim == 1)
    return delivered(taken if is_new_in_c_order else copied(taken, "C"), out)


@implements(np.compress)
def compress(condition: ArrayLike, a: ArrayLike, axis: IntLike = None, out: Any = None) -> Any:
    [positions] = nonzero(condition)
    return take(a, positions, axis, out)


@array_method("compress")
def compress_method(a: Any, /, condition: ArrayLike, axis: IntLike = None, out: Any = None) -> Any:
    return compress(condition, a, axis, out)


@implements(np.extract)
def extract(condition: ArrayLike, arr: ArrayLike) -> Any:
    return take(arr, flatnonzero(condition))


def _key_along(x: Any, indices: Any, axis: int) -> tuple[Any, ...]:
    if indices.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if indices.ndim != x.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    return tuple(
        indices if position == axis else on_axis(iota(length), position, x.ndim)
        for position, length in enumerate(sizes(x))
    )


@implements(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: IntLike = -1) -> Any:
    refuse_all_but_arrays(arr, indices)
    x = flattened(arr) if axis is None else arr
    return x[_key_along(x, indices, 0 if axis is None else axis_from(axis, x.ndim))]


@implements(np.put_along_axis)
def put_along_axis(arr: Any, indices: Any, values: ArrayLike, axis: IntLike) -> None:
    if axis is None:
        raise Unsupported("`put_along_axis` without an axis")
    refuse_all_but_arrays(arr, indices)
    arr[_key_along(arr, indices, axis_from(axis, arr.ndim))] = values


@implements(np.copyto)
def copyto(dst: Any, src: ArrayLike, casting: Any = "same_kind", where: ArrayLike = True) -> None:
    if not isinstance(dst, TracedArray):
        raise TypeError("copyto() argument 1 must be a numpy.ndarray")
    if as_numeric(where).ndim > dst.ndim:  # NumPy overlooks it if there is nothing to copy
        raise Unsupported("`where=` has more axes than the destination")
    source = weak_or_operand(src)
    if class_of(source) in (int, float, complex):
        refuse_strict_casting(casting)
        fits = casting == "unsafe" or result_dtype(dst, source) == dst.dtype
        source = forced(source, dst.dtype) if fits else as_operand(source)
    check_apart_if_cast(dst, source)
    if where is not True:  # NumPy copies a source that overlaps, but for a vector
        check_apart_or_same(dst, where, source if dst.ndim == 1 else None)
    store_result(dst, without_leading_axes(source, dst.ndim), where, casting)

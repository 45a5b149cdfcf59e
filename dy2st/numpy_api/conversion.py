"""How numbers, scalars and nested sequences become arrays, and arrays other dtypes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from dy2st.numpy_api import registry
from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.host import array_of, host
from dy2st.numpy_api.numbers import is_number, to_int
from dy2st.numpy_api.overlap import check_apart, may_overlap
from dy2st.numpy_api.traced import (
    SEQUENCES,
    ArrayLike,
    Traced,
    TracedArray,
    TracedList,
    TracedNumber,
    TracedNumeric,
    TracedRange,
    apply,
    class_of,
    lift,
    require,
    size_of,
    wrap,
)
from dy2st_ops.library.elementwise import Cast, Copy, Promote
from dy2st_ops.library.host import Unknown, leaves
from dy2st_ops.library.memory import Empty, Load, Store, StoreElement
from dy2st_ops.library.numbers import ToScalar
from dy2st_ops.library.views import Index
from dy2st_ops.relations import equal
from dy2st_ops.types import NUMBER_DTYPES, DType, is_supported


def as_dtype(dtype: Any) -> DType:
    # NumPy would take a stand-in's `dtype`, and not an array's.
    if any(isinstance(part, TracedArray) for part in leaves(dtype)):
        raise TypeError("an array is not a dtype")
    resolved: DType = np.dtype(dtype)
    if not is_supported(resolved):
        raise Unsupported(f"the dtype {resolved} is not supported", "use a numeric dtype")
    return resolved


def as_numeric(value: ArrayLike) -> Any:
    """A scalar or an array, as NumPy would take `value`. It has `dtype`, `ndim` and `shape`."""
    if isinstance(value, TracedNumeric):
        return value
    if isinstance(value, TracedNumber):
        return cast(value, NUMBER_DTYPES[value.cls])
    if type(value) is int and 2**63 <= value < 2**64:
        return np.uint64(value)  # and not the `ulonglong` that NumPy would make of it
    if isinstance(value, np.generic) or is_number(value):
        return wrap(lift(np.asarray(value)[()]))
    return from_sequence(value)


def as_array(value: ArrayLike) -> Any:
    """`np.asarray(value)`: a `TracedArray`, which is 0-d for a scalar."""
    value = as_numeric(value)
    if isinstance(value, TracedArray):
        return value
    array = apply(Empty(value.dtype))
    apply(StoreElement(), array, value)
    return array


def as_operand(value: ArrayLike) -> Any:
    """A scalar, or an array that has axes: what a pointwise op takes."""
    value = as_numeric(value)
    return apply(Load(), value) if isinstance(value, TracedArray) and not value.ndim else value


def cast(value: ArrayLike, dtype: DType) -> Any:
    """An operand of the given dtype: `value` itself if it is one. A Python number must fit."""
    if is_number(value):
        if class_of(value) is complex and dtype.kind not in "cb":
            raise TypeError("a complex number cannot be converted to a real one")
        if isinstance(value, Traced):
            return apply(ToScalar(dtype), value)
        with np.errstate(all="ignore"):
            return ToScalar(dtype).kernel(value)
    value = as_operand(value)
    if _drops_imaginary_parts(value.dtype, dtype):
        # NumPy does it, since it warns of the imaginary parts that it drops.
        return as_operand(host(np.asarray, [value, dtype], returns=array_of(dtype, value.shape)))
    return value if value.dtype == dtype else apply(Cast(dtype), value)


def forced(value: ArrayLike, dtype: DType) -> Any:
    """An unsafe cast that is only read. Of Python's numbers, only an int has to fit."""
    is_inexact = class_of(value) is complex or (class_of(value) is float and dtype.kind != "f")
    return promoted(as_numeric(value) if is_inexact else value, dtype)


def promoted(value: ArrayLike, dtype: DType) -> Any:
    """A cast that NumPy makes as it reads, and that so has no memory order of its own."""
    if not _has_an_order(value) or _drops_imaginary_parts(value.dtype, dtype):
        return cast(value, dtype)
    return value if value.dtype == dtype else apply(Promote(dtype), value)


def converted(value: ArrayLike, dtype: DType) -> Any:
    """A cast that NumPy makes by `astype`, for which a broadcast axis is the fastest."""
    if _has_an_order(value) and value.dtype != dtype:
        value = apply(Copy("K"), value)
    return cast(value, dtype)


def _has_an_order(value: ArrayLike) -> bool:
    return isinstance(value, TracedArray) and value.ndim > 1


def _drops_imaginary_parts(source: DType, target: DType) -> bool:
    return source.kind == "c" and target.kind not in "cb"


def cast_for_assignment(value: ArrayLike, dtype: DType) -> Any:
    """What `array[...] = value` stores. Unlike a cast, a scalar must fit a signed integer dtype."""
    is_scalar = issubclass(class_of(value), np.generic)
    if is_scalar and dtype.kind == "i" and not np.can_cast(value.dtype, dtype):
        value = to_int(value)
    return cast_as_array(value, dtype)


def cast_as_array(value: ArrayLike, dtype: DType) -> Any:
    """As `np.asarray(value, dtype)` does, and a store through an advanced index or `flat`."""
    return from_sequence(value, dtype) if isinstance(value, SEQUENCES) else cast(value, dtype)


def from_sequence(items: Any, dtype: DType | None = None) -> Any:
    """A new C-ordered array from nested lists and tuples."""
    if isinstance(items, TracedList):
        return _from_run_time_list(items, dtype)
    if isinstance(items, TracedRange):
        return _from_run_time_range(items, dtype)
    if not isinstance(items, list | tuple | range | np.ndarray):
        raise Unsupported(f"a `{class_of(items).__name__}` is used as an array")
    if not any(isinstance(leaf, Traced) for leaf in leaves(items)):
        return wrap(lift(np.array(items, dtype, order="C")))
    nested: list[tuple[tuple[int, ...], Any]] = []
    shape = _nest_shape(items, (), nested)
    if dtype is None:
        voting = [leaf for _, leaf in nested if not _is_empty(leaf)]
        dtype = np.result_type(*[as_numeric(leaf).dtype for leaf in voting] or [float])
    array = apply(Empty(dtype), *shape)
    for position, leaf in nested:
        _store_at(array, position, cast_for_assignment(leaf, dtype))
    return array


def store_sequence(target: Any, items: Any) -> None:
    """NumPy stores a nest of the target's own shape leaf by leaf, and each sees those before it."""
    nested: list[tuple[tuple[int, ...], Any]] = []
    is_known = isinstance(items, list | tuple)
    shape = _nest_shape(items, (), nested) if is_known and may_overlap(target, items) else ()
    if nested and len(shape) == target.ndim and shape == target.shape:
        # A failed check has NumPy start again, so all that can fail comes before the first store.
        values = [(position, cast_for_assignment(leaf, target.dtype)) for position, leaf in nested]
        read_early = (leaf for leaf in leaves(items) if not _needs_no_cast(leaf, target.dtype))
        check_apart(target, *read_early)
        for position, value in values:
            _store_at(target, position, value)
        return
    whole = from_sequence(items, target.dtype)
    if whole.ndim > target.ndim:
        raise ValueError("a sequence is nested deeper than the view that it is assigned to")
    if not is_known and whole.ndim == target.ndim:
        check_apart(target, items)
    apply(Store(), target, whole)


def _needs_no_cast(leaf: Any, dtype: DType) -> bool:
    return isinstance(leaf, TracedArray) and leaf.ndim > 0 and leaf.dtype == dtype


def _store_at(array: Any, position: tuple[int, ...], value: Any) -> None:
    if len(position) == array.ndim:
        apply(StoreElement(), array, value, *position)
    else:
        part = functools.reduce(lambda view, i: apply(Index(0), view, i), position, array)
        apply(Store(), part, value)


def _nest_shape(items: Any, position: tuple[int, ...], found: list[Any]) -> tuple[Any, ...]:
    """The shape of a nest, whose leaves go into `found` with their positions."""
    if is_number(items) or _is_empty(items):
        found.append((position, items))
        return (0,) if _is_empty(items) else ()
    if not isinstance(items, list | tuple):
        leaf = as_numeric(items)
        is_empty = isinstance(items, SEQUENCES) and leaf.value.type.shape == (0,)
        found.append((position, [] if is_empty else leaf))
        return tuple(leaf.shape)
    first, *others = (_nest_shape(item, (*position, i), found) for i, item in enumerate(items))
    for shape in others:
        for size, other in zip(first, shape, strict=True):
            require(equal(size_of(size), size_of(other), "the sequence is inhomogeneous"))
    return (len(items), *first)


def _is_empty(items: Any) -> bool:
    return isinstance(items, list | tuple) and not items


def _from_run_time_range(numbers: TracedRange, dtype: DType | None) -> Any:
    if dtype is not None and not np.can_cast(np.int64, dtype):
        return host(np.array, [numbers, dtype], returns=array_of(dtype, [Unknown(0)]))
    array = registry.FUNCTIONS[np.arange](*numbers.bounds)
    if dtype is None and array.shape[0] == 0:
        return from_sequence([])
    return array if dtype is None else cast(array, dtype)


def _from_run_time_list(items: TracedList, dtype: DType | None) -> Any:
    if not items.kinds or not host(len, [items], returns=int):
        return apply(Empty(np.dtype(float) if dtype is None else dtype), 0)
    return joined_at_run_time(np.array, items, dtype, order="C")


def joined_at_run_time(join: Callable[..., Any], items: Any, *options: Any, **keywords: Any) -> Any:
    """What NumPy makes of a list, or of an array's rows, of a length unknown to capture."""
    is_list = isinstance(items, TracedList)
    try:
        example = join(_example_of(items.kinds if is_list else items), *options, **keywords)
    except ValueError as error:
        if is_list and _has_several(items.kinds):  # the real one may hold those that agree
            raise Unsupported(
                "a list that grew at run time holds items of several ranks"
            ) from error
        raise
    result = array_of(example.dtype, [Unknown(axis) for axis in range(example.ndim)])
    return host(join, [items, *options], keywords, returns=result)


def _has_several(kinds: Any) -> bool:
    return isinstance(kinds, tuple) and (len(kinds) > 1 or any(map(_has_several, kinds)))


def _example_of(kind: Any) -> Any:
    """A real value of the dtype and rank of a kind of item."""
    if kind is None:
        raise Unsupported("a list that grew at run time holds more than numbers and arrays")
    if isinstance(kind, tuple):
        return [_example_of(item) for item in kind]
    return np.zeros([1] * len(kind.shape), kind.dtype)

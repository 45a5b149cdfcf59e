"""The functions of NumPy that call back into Python, or that iterate."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from dy2st.trace.polyfills.containers import left_to_python
from dy2st.trace.polyfills.iterators import BuiltinIterator
from dy2st.trace.polyfills.registry import polyfills

_NUMBERS = (int, float, complex, np.number, np.bool_)


def _is_plain(value: Any) -> bool:
    return type(value) in (np.ndarray, list, tuple) or isinstance(value, _NUMBERS)


def _position(count: int, shape: tuple[int, ...]) -> tuple[int, ...]:
    """The index that comes at place `count` in C order."""
    position: tuple[int, ...] = ()
    for size in shape[:0:-1]:
        position, count = (count % size, *position), count // size
    return (count, *position) if shape else ()


@polyfills(np.ndindex)
class Positions(BuiltinIterator):
    __slots__ = ("counts", "shape")

    def __init__(self, *sizes: Any) -> None:
        shape = sizes[0] if len(sizes) == 1 and isinstance(sizes[0], tuple) else sizes
        for size in shape:
            if not isinstance(size, int | np.integer | np.ndarray) or np.ndim(size):
                left_to_python(lambda: np.ndindex(*sizes))  # its error differs by release
        self.shape = tuple([operator.index(size) for size in shape])
        if min((0, *self.shape)) < 0:
            raise ValueError("negative dimensions are not allowed")
        self.counts = iter(range(math.prod(self.shape)))

    def __next__(self) -> tuple[int, ...]:
        return _position(next(self.counts), self.shape)


@polyfills(np.ndenumerate)
class Elements(BuiltinIterator):
    __slots__ = ("array", "positions")

    def __init__(self, arr: Any) -> None:
        self.array = np.asarray(arr)
        self.positions = Positions(self.array.shape)

    def __next__(self) -> tuple[tuple[int, ...], Any]:
        position = next(self.positions)
        return position, self.array[position]


@polyfills(np.fromfunction)
def from_function(function: Any, shape: Any, *, dtype: Any = float, **keywords: Any) -> Any:
    if "like" in keywords:
        return left_to_python(lambda: np.fromfunction(function, shape, dtype=dtype, **keywords))
    return function(*np.indices(shape, dtype), **keywords)


@polyfills(np.fromiter)
def from_iterable(iter: Iterable[Any], dtype: Any, count: int = -1, **keywords: Any) -> Any:
    if keywords or not np.can_cast(dtype, complex):
        return left_to_python(lambda: np.fromiter(iter, dtype, count, **keywords))
    items = list(iter) if count < 0 else [item for _, item in zip(range(count), iter, strict=False)]
    array = np.array(items, dtype)
    if array.ndim > 1:
        return left_to_python(lambda: np.fromiter(items, dtype, count))
    if len(array) < count:
        raise ValueError("iterator too short")
    return array


@polyfills(np.apply_along_axis)
def apply_along_axis(func1d: Any, axis: int, arr: Any, *extra: Any, **keywords: Any) -> Any:
    if not _is_plain(arr):
        return left_to_python(lambda: np.apply_along_axis(func1d, axis, arr, *extra, **keywords))
    array = np.asarray(arr)
    if not -array.ndim <= axis < array.ndim:
        raise np.exceptions.AxisError(axis, array.ndim)
    lines: Any = np.moveaxis(array, axis, -1)
    outer = lines.shape[:-1]
    if not math.prod(outer):
        raise ValueError("Cannot apply_along_axis when any iteration dimensions are 0")
    first = np.asanyarray(func1d(lines[(*_position(0, outer), ...)], *extra, **keywords))
    results: Any = np.zeros_like(first, shape=outer + first.shape)
    results[(*_position(0, outer), ...)] = first
    for count in range(1, math.prod(outer)):
        line = (*_position(count, outer), ...)
        results[line] = np.asanyarray(func1d(lines[line], *extra, **keywords))
    axes, place = tuple(range(results.ndim)), axis % lines.ndim
    return results.transpose(axes[:place] + axes[len(outer) :] + axes[place : len(outer)])


@polyfills(np.apply_over_axes)
def apply_over_axes(func: Any, a: Any, axes: Any) -> Any:
    if type(a) is not np.ndarray:
        return left_to_python(lambda: np.apply_over_axes(func, a, axes))
    result = a
    for given in axes if np.ndim(axes) else (axes,):
        axis = given + a.ndim if given < 0 else given
        result = func(result, axis)
        if result.ndim != a.ndim:
            result = np.expand_dims(result, axis)
        if result.ndim != a.ndim:
            raise ValueError("function is not returning an array of the correct shape")
    return result


@polyfills(np.piecewise)
def piecewise(x: Any, condlist: Any, funclist: Any, *extra: Any, **keywords: Any) -> Any:
    is_usual = type(condlist) is list and len(funclist) - len(condlist) in (0, 1)
    if not (is_usual and condlist and all(type(mask) is np.ndarray for mask in (x, *condlist))):
        return left_to_python(lambda: np.piecewise(x, condlist, funclist, *extra, **keywords))
    masks = np.array(condlist, bool)
    result = np.zeros_like(x)
    for number, piece in enumerate(funclist):
        mask = masks[number] if number < len(condlist) else ~masks.any(0)
        if not callable(piece):
            result[mask] = piece
        elif (chosen := x[mask]).size:
            result[mask] = piece(chosen, *extra, **keywords)
    return result


def call_vectorized(function: Any, otypes: str | None, /, *arguments: Any, **keywords: Any) -> Any:
    if keywords or not arguments or not all(map(_is_walked_in_c_order, arguments)):
        return left_to_python(lambda: np.vectorize(function, otypes)(*arguments, **keywords))
    arrays = [np.asarray(argument) for argument in arguments]
    dtypes = _result_dtypes(function, arrays) if otypes is None else otypes
    if len(dtypes) > 1 or not np.can_cast(dtypes[0], complex):
        return left_to_python(lambda: np.vectorize(function, dtypes)(*arguments))
    shape = np.broadcast_shapes(*[array.shape for array in arrays])
    sources = [np.broadcast_to(array, shape).reshape(-1) for array in arrays]
    results = np.empty(math.prod(shape), dtypes[0])
    for position in range(len(results)):
        results[position] = function(*[source[position].item() for source in sources])
    return results.reshape(shape)


def _result_dtypes(function: Any, arrays: list[Any]) -> list[Any]:
    if any(array.size == 0 for array in arrays):
        raise ValueError("cannot call `vectorize` on size 0 inputs unless `otypes` is set")
    example = function(*[array[(0,) * array.ndim] for array in arrays])
    examples = example if isinstance(example, tuple) else (example,)
    return [np.asarray(each).dtype for each in examples]


def _is_walked_in_c_order(argument: Any) -> bool:
    if type(argument) is not np.ndarray:
        return isinstance(argument, _NUMBERS)
    return argument.ndim < 2 or argument.flags.c_contiguous

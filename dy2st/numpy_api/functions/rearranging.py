"""Functions that move elements about, for which NumPy does the work inside the program."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array
from dy2st.numpy_api.functions.arguments import (
    array_method,
    axis_from,
    is_integer,
    items_of,
    shape_from,
    sizes,
)
from dy2st.numpy_api.functions.blocks import flattened
from dy2st.numpy_api.functions.shapes import joint_shape
from dy2st.numpy_api.host import array_of, host, numeric_of
from dy2st.numpy_api.registry import implements, method
from dy2st.numpy_api.traced import ArrayLike, IntLike, TracedArray, TracedList
from dy2st.numpy_api.ufuncs import result_dtype
from dy2st_ops.library.host import Effect, Unknown, leaves
from dy2st_ops.library.views import spliced
from dy2st_ops.sizes import Shape, maximum
from dy2st_ops.types import Array, Number


def _with_axis(arr: ArrayLike, axis: IntLike) -> tuple[Any, int]:
    x = flattened(arr) if axis is None else as_array(arr)
    return x, 0 if axis is None else axis_from(axis, x.ndim)


@implements(np.delete)
def delete(arr: ArrayLike, obj: Any, axis: IntLike = None) -> Any:
    x, axis = _with_axis(arr, axis)
    length: Any = maximum(sizes(x)[axis] - 1, 0) if is_integer(obj) else Unknown(0)
    result = array_of(x.dtype, spliced(sizes(x), axis, length))
    return host(np.delete, [x, obj, axis], returns=result)


@implements(np.insert)
def insert(arr: ArrayLike, obj: Any, values: ArrayLike, axis: IntLike = None) -> Any:
    x, axis = _with_axis(arr, axis)
    length: Any = Unknown(0)
    result = array_of(x.dtype, spliced(sizes(x), axis, length))
    return host(np.insert, [x, obj, values, axis], returns=result)


@implements(np.block)
def block(arrays: Any) -> Any:
    if any(isinstance(leaf, TracedList) for leaf in leaves(arrays)):
        raise Unsupported("`block` of a list that grew at run time")
    parts = [as_array(leaf) for leaf in leaves(arrays)]
    ndim = max(_depth(arrays), *(part.ndim for part in parts))
    result = array_of(result_dtype(*parts), [Unknown(axis) for axis in range(ndim)])
    return host(np.block, [arrays], returns=result)


def _depth(blocks: Any) -> int:
    return 1 + _depth(blocks[0]) if isinstance(blocks, list) else 0


@array_method("choose", np.choose)
def choose(a: ArrayLike, choices: Any, *, mode: Any = "raise") -> Any:
    if isinstance(choices, list | tuple):
        shapes, dtype = [sizes(as_array(x)) for x in choices], result_dtype(*choices)
    elif isinstance(choices, TracedList) and any(isinstance(k, Number) for k in choices.kinds):
        raise Unsupported("`choose` from a list of Python numbers that grew at run time")
    else:
        choices = as_array(choices)
        shapes, dtype = [sizes(choices)[1:]], choices.dtype
    result = numeric_of(dtype, joint_shape([sizes(as_array(a)), *shapes]))
    return host(np.choose, [a, choices], {"mode": mode}, returns=result)


def _write(function: Any, target: Any, *arguments: Any) -> None:
    if not isinstance(target, TracedArray):
        raise TypeError("argument 1 must be numpy.ndarray")
    host(function, [target, *arguments], returns=None, effect=Effect.WRITES_FIRST)


@implements(np.put)
@method("put", np.ndarray)
def put(a: Any, ind: ArrayLike, v: ArrayLike, mode: Any = "raise") -> None:
    _write(np.put, a, ind, v, mode)


@implements(np.putmask)
def putmask(a: Any, /, mask: ArrayLike, values: ArrayLike) -> None:
    _write(np.putmask, a, mask, values)


@implements(np.place)
def place(arr: Any, mask: ArrayLike, vals: ArrayLike) -> None:
    _write(np.place, arr, mask, vals)


def _view_type(x: Any, shape: Shape, writeable: bool = True) -> Array:
    return replace(array_of(x.dtype, shape), read_only=x.value.type.read_only or not writeable)


@implements(np.broadcast_arrays)
def broadcast_arrays(*args: ArrayLike, subok: Any = False) -> Any:
    arrays = [as_array(value) for value in args]
    shape = joint_shape([sizes(x) for x in arrays])
    results = tuple(_view_type(x, shape) for x in arrays)
    return host(np.broadcast_arrays, arrays, returns=results, effect=Effect.SHARES)


@implements(sliding_window_view)
def sliding_windows(x: ArrayLike, window_shape: Any, axis: Any = None) -> Any:
    array, lengths = as_array(x), shape_from(window_shape)
    given = range(array.ndim) if axis is None else items_of(axis)
    axes = tuple(axis_from(position, array.ndim) for position in given)
    starts = list(sizes(array))
    for position, length in zip(axes, lengths, strict=True):
        starts[position] = starts[position] - length + 1
    result = _view_type(array, (*starts, *lengths), writeable=False)
    arguments = [array, window_shape, axes]
    return host(sliding_window_view, arguments, returns=result, effect=Effect.SHARES)


@implements(as_strided)
def strided(x: ArrayLike, shape: Any, strides: Any, *, writeable: Any = True) -> Any:
    array, writeable = as_array(x), bool(writeable)
    result = _view_type(array, shape_from(shape), writeable)
    options = {"shape": shape, "strides": strides, "writeable": writeable}
    return host(as_strided, [array], options, returns=result, effect=Effect.SHARES)

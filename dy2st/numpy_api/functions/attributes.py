"""What an array or a scalar says about itself, and the Python values that it turns into."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from dy2st.numpy_api import releases
from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array, as_dtype, as_numeric, as_operand
from dy2st.numpy_api.functions.arguments import (
    array_method,
    axes_from,
    is_sequence,
    refuse_all_but_arrays,
    sizes,
)
from dy2st.numpy_api.functions.blocks import flattened, is_contiguous, permuted, reversed_axes
from dy2st.numpy_api.host import array_of, host
from dy2st.numpy_api.numbers import as_index, is_number, only_element, to_number
from dy2st.numpy_api.registry import Composite, attribute, implements, method
from dy2st.numpy_api.traced import (
    ArrayLike,
    IntLike,
    TracedArray,
    TracedList,
    apply,
    class_of,
    from_size,
)
from dy2st_ops.library.host import Effect
from dy2st_ops.library.memory import Load, StrideOf
from dy2st_ops.library.views import Reinterpret
from dy2st_ops.sizes import floordiv, product_of
from dy2st_ops.types import DType, number

_Flags = type(np.empty(0).flags)
_FLAG_NAMES = ("c_contiguous", "f_contiguous", "contiguous", "fortran", "fnc", "forc", "writeable")
_MOST_UNPACKED_ELEMENTS = 64


def _attribute(name: str) -> Callable[[Composite], Composite]:
    return attribute(name, np.ndarray, np.generic)


@implements(np.shape)
@_attribute("shape")
def shape(a: ArrayLike) -> Any:
    return () if is_number(a) else as_numeric(a).shape


@implements(np.ndim)
@_attribute("ndim")
def ndim(a: ArrayLike) -> Any:
    return 0 if is_number(a) else as_numeric(a).ndim


@implements(np.size)
@_attribute("size")
def size(a: ArrayLike, axis: Any = None) -> IntLike:
    own = () if is_number(a) else sizes(as_numeric(a))
    return from_size(product_of(own[position] for position in axes_from(axis, len(own))))


@_attribute("dtype")
def dtype(x: Any) -> Any:
    return x.dtype


@_attribute("itemsize")
def itemsize(x: Any) -> Any:
    return x.dtype.itemsize


@_attribute("nbytes")
def nbytes(x: Any) -> IntLike:
    return from_size(product_of(sizes(x)) * x.dtype.itemsize)


@_attribute("strides")
def strides(x: Any) -> Any:
    return tuple(apply(StrideOf(axis), x) for axis in range(x.ndim))


@attribute("flags", np.ndarray)
def flags(x: Any) -> Any:
    return host(getattr, [x, "flags"], returns=_Flags, effect=Effect.SHARES)


@method("__getitem__", _Flags)
def flag_by_key(flags: Any, key: Any, /) -> Any:
    if not isinstance(key, str) or key.lower() not in (*_FLAG_NAMES, "c", "f", "w"):
        raise Unsupported(f"the flag {key!r} is not supported")
    return host(_Flags.__getitem__, [flags, key], returns=bool)


def _flag(name: str, flags: Any) -> Any:
    return host(getattr, [flags, name], returns=bool)


for _name in _FLAG_NAMES:
    attribute(_name, _Flags)(functools.partial(_flag, _name))


def _overlap(question: Callable[..., bool], a: ArrayLike, b: ArrayLike, /) -> Any:
    return host(question, [as_array(a), as_array(b)], returns=bool, effect=Effect.SHARES)


for _question in (np.shares_memory, np.may_share_memory):
    implements(_question)(functools.partial(_overlap, _question))


@_attribute("device")
def device(x: Any) -> str:
    return "cpu"


@implements(np.isfortran)
def isfortran(a: ArrayLike) -> Any:
    refuse_all_but_arrays(a)
    releases.pass_on_deprecations(np.isfortran, np.empty(0))
    return (is_contiguous(a) ^ True) & is_contiguous(reversed_axes(a))


def _python_kind(dtype: DType) -> type:
    return type(dtype.type().item())


@array_method("item")
def item(x: Any, /, *positions: Any) -> Any:
    if len(positions) == 1 and isinstance(positions[0], tuple):
        positions = positions[0]
    if not positions:
        element = only_element(x) if isinstance(x, TracedArray) else x
    else:
        if bool in map(class_of, positions):
            raise Unsupported("a bool is used as a position", "convert it with `int`")
        array = flattened(x) if len(positions) == 1 else as_array(x)
        element = apply(Load(), array, *map(as_index, positions))
    return to_number(_python_kind(x.dtype), element)


@array_method("tolist")
def tolist(x: Any, /) -> Any:
    if not x.ndim:
        return item(x)
    count = product_of(sizes(x))
    if isinstance(count, int) and 0 < count <= _MOST_UNPACKED_ELEMENTS:
        return [tolist(row) for row in x]
    items = host(np.ndarray.tolist, [x], returns=list)
    return TracedList(items.value, (number(_python_kind(x.dtype)) if x.ndim == 1 else None,))


@method("fill", np.ndarray)
def fill(x: Any, value: ArrayLike, /) -> None:
    if is_sequence(value):
        raise Unsupported("`fill` with a sequence", "assign it to `x[...]`")
    x[...] = value


@array_method("view")
def view(x: Any, /, dtype: Any = np.ndarray) -> Any:
    if isinstance(dtype, type) and issubclass(dtype, np.ndarray):
        if dtype is not np.ndarray or not isinstance(x, TracedArray):
            raise Unsupported("a view as another class")
        return permuted(x, range(x.ndim))
    dtype = as_dtype(dtype)
    if dtype.itemsize == x.dtype.itemsize:
        viewed = apply(Reinterpret(dtype), as_array(x))
        return viewed if isinstance(x, TracedArray) else as_operand(viewed)
    if not x.ndim:
        raise Unsupported("a view of a single value as a dtype of another size")
    *outer, last = sizes(x)
    result = array_of(dtype, [*outer, floordiv(last * x.dtype.itemsize, dtype.itemsize)])
    result = replace(result, read_only=x.value.type.read_only)
    return host(np.ndarray.view, [x, dtype], returns=result, effect=Effect.SHARES)

"""`x.flat`, read and written by subscripts. Iterating over it is a graph break."""

from __future__ import annotations

from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import cast_as_array
from dy2st.numpy_api.functions.arguments import is_integer, sizes
from dy2st.numpy_api.functions.blocks import copied, cycled, flattened, iota
from dy2st.numpy_api.host import host
from dy2st.numpy_api.indexing import positions_by_axis
from dy2st.numpy_api.overlap import check_apart
from dy2st.numpy_api.registry import attribute, method, setter
from dy2st.numpy_api.traced import ArrayLike, TracedArray, class_of, wrap
from dy2st_ops.library.host import Effect, Host
from dy2st_ops.sizes import product_of


@attribute("flat", np.ndarray)
def flat(x: Any) -> Any:
    return host(getattr, [x, "flat"], returns=np.flatiter, effect=Effect.SHARES)


def _array_behind(iterator: Any, key: Any) -> Any:
    if not isinstance(iterator.value.op, Host):
        raise Unsupported("`flat` of one of several arrays", "index `x.flat` directly")
    if key is None or issubclass(class_of(key), tuple | bool | np.bool_ | float | np.inexact):
        raise Unsupported(f"`flat` is indexed by a `{class_of(key).__name__}`")
    return wrap(*iterator.value.node.operands)


@method("__getitem__", np.flatiter)
def read(iterator: Any, key: Any, /) -> Any:
    selected = flattened(_array_behind(iterator, key))[key]
    return copied(selected) if key is ... or isinstance(key, slice) else selected


@method("__setitem__", np.flatiter)
def write(iterator: Any, key: Any, value: ArrayLike, /) -> None:
    x = _array_behind(iterator, key)
    if is_integer(key) or not x.ndim:
        host(np.flatiter.__setitem__, [iterator, key, value], returns=None, effect=Effect.ORDERED)
    else:
        check_apart(x, key if isinstance(key, TracedArray) else None)
        _fill(x, flattened(iota(product_of(sizes(x)))[key]), value)


@setter("flat", np.ndarray)
def write_all(x: Any, value: ArrayLike) -> None:
    write(flat(x), ..., value)


def _fill(x: Any, positions: Any, value: ArrayLike) -> None:
    values = cast_as_array(value, x.dtype)
    if values.ndim:
        check_apart(x, values)
        values = cycled(flattened(values), *sizes(positions))
    x[tuple(positions_by_axis(positions, x.shape))] = values

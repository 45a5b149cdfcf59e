"""Norms of vectors and matrices. NumPy computes those that need singular values."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from dy2st.numpy_api.conversion import as_operand, cast, converted
from dy2st.numpy_api.functions.arguments import axes_from_tuple, is_integer, sizes
from dy2st.numpy_api.functions.moments import inexact, squared_magnitude
from dy2st.numpy_api.functions.reductions import reduce_with, reduced_shape
from dy2st.numpy_api.host import host, numeric_of
from dy2st.numpy_api.registry import implements
from dy2st.numpy_api.traced import ArrayLike, Traced


@implements(np.linalg.norm)
def norm(x: ArrayLike, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    ndim = as_operand(x).ndim
    if ord is None and axis is None:
        return vector_norm(x, keepdims=keepdims)
    axes = axes_from_tuple(axis, ndim)
    if len(axes) not in (1, 2):
        raise ValueError("Improper number of dimensions to norm.")
    if len(axes) == 1:
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)
    if ord is None or (isinstance(ord, str) and ord == "fro"):
        return vector_norm(x, axis=axes, keepdims=keepdims)
    return _by_numpy(np.linalg.norm, x, ord, axes, keepdims)


@implements(np.linalg.matrix_norm)
def matrix_norm(x: ArrayLike, /, *, keepdims: Any = False, ord: Any = "fro") -> Any:
    return norm(x, ord, (-2, -1), keepdims)


@implements(np.linalg.vector_norm)
def vector_norm(x: ArrayLike, /, *, axis: Any = None, keepdims: Any = False, ord: Any = 2) -> Any:
    values = as_operand(x)
    values = converted(values, inexact(values.dtype))
    axes = axes_from_tuple(axis, values.ndim)
    if isinstance(ord, Traced) and is_integer(ord):
        ord = operator.index(ord)
    if isinstance(ord, Traced | str):
        return _by_numpy(np.linalg.vector_norm, values, ord, axes, keepdims)

    def reduced(ufunc: np.ufunc, terms: Any) -> Any:
        return reduce_with(ufunc, terms, axes, keepdims=keepdims)

    if ord is None or ord == 2:
        return np.sqrt(reduced(np.add, squared_magnitude(values)))
    magnitudes = np.abs(values)
    dtype = magnitudes.dtype
    if abs(ord) == np.inf:
        return reduced(np.maximum if ord > 0 else np.minimum, magnitudes)
    if ord in (0, 1):
        return reduced(np.add, magnitudes if ord else cast(magnitudes != 0, dtype))
    return reduced(np.add, magnitudes ** dtype.type(ord)) ** np.reciprocal(ord, dtype=dtype)


def _by_numpy(function: Any, x: ArrayLike, order: Any, axes: tuple[int, ...], keepdims: Any) -> Any:
    values, keepdims = as_operand(x), bool(keepdims)
    dtype = np.finfo(inexact(values.dtype)).dtype
    result = numeric_of(dtype, reduced_shape(sizes(values), axes, keepdims))
    options = {"ord": order, "axis": axes, "keepdims": keepdims}
    return host(function, [values], options, returns=result)

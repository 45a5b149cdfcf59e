"""Operators that look values up by integer indices."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dy2st.autodiff.marking import with_gradient, with_sparse_gradient
from dy2st.numpy_api.numbers import as_index
from dy2st.numpy_api.traced import class_of, from_size, size_of
from dy2st.ops.arguments import indices, integer
from dy2st.ops.modes import array, create, expect, expect_size, own_composite
from dy2st_ops.sizes import if_negative


@own_composite
def gather(x: ArrayLike, index: ArrayLike, axis: Any = 0) -> NDArray[Any]:
    """The slices of `x` at `index`, which is `[K]` or `[K, 1]`; a 0-d index removes the axis."""
    return _take(array(x), indices(index, "index"), axis, IndexError)


@own_composite
def index_select(x: ArrayLike, index: ArrayLike, axis: Any = 0) -> NDArray[Any]:
    """The slices of `x` at `index`, which is `[K]` or `[K, 1]`."""
    positions = indices(index, "index")
    if not positions.ndim:
        raise ValueError("`index` must have shape [K] or [K, 1], and has no axes")
    return _take(array(x), positions, axis, ValueError)


def _take(x: Any, index: Any, axis: Any, out_of_range: type[Exception]) -> NDArray[Any]:
    if not x.ndim:
        raise ValueError("`x` must have an axis to select from")
    axis = _axis_of(x, axis)
    if index.ndim > 2:
        raise ValueError(f"`index` must have shape [K] or [K, 1], and has {index.ndim} axes")
    if index.ndim == 2:
        expect_size(index.shape[1], 1, "`index` must have shape [K] or [K, 1]")
        index = index[:, 0]
    size = x.shape[axis]
    inside = np.all((index >= -size) & (index < size))
    expect(inside, f"`index` holds a position outside axis {axis} of `x`", out_of_range)
    return array(np.take(x, index, axis=axis))


def _axis_of(x: Any, given: Any) -> int:
    axis = integer(given, "`axis`")
    if class_of(given) is not np.ndarray:
        axis = operator.index(axis)
    inside = (axis >= -x.ndim) & (axis < x.ndim)
    expect(inside, f"`axis` is out of range for an array with {x.ndim} axes", IndexError)
    # An axis that an array holds cannot be guarded, so the program has a path for each.
    return next((each for each in range(1, x.ndim) if axis % x.ndim == each), 0)


@own_composite
def one_hot(x: ArrayLike, num_classes: Any = -1) -> NDArray[np.float32]:
    """For each label a row of zeros with a 1 at that place. -1 classes are `max(x) + 1`."""
    labels, classes = indices(x, "x"), integer(num_classes, "`num_classes`")
    expect(classes >= -1, "`num_classes` must be -1, or 0 or more")
    if not isinstance(classes, int) or classes == -1:
        needed = as_index(np.max(labels, initial=-1)) + 1
        classes = from_size(if_negative(size_of(classes), size_of(needed), size_of(classes)))
    expect(np.all((labels >= 0) & (labels < classes)), "a label lies outside [0, num_classes)")
    return array(labels[..., None] == create(np.arange, classes)).astype(np.float32)


@own_composite
def embedding(
    ids: ArrayLike,
    weight: ArrayLike,
    padding_idx: Any = None,
    sparse: bool = False,
    *,
    max_norm: float | None = None,
    scale_grad_by_freq: bool = False,
) -> NDArray[Any]:
    """The rows of `weight` at `ids`, with zeros for `padding_idx`.

    Rows longer than `max_norm` are scaled down to that length. With `sparse`, the gradient of
    `weight` is a `RowSparse`. `scale_grad_by_freq` divides a row's gradient by its count in `ids`.
    """
    positions, table = indices(ids, "ids"), array(weight)
    if table.ndim != 2:
        raise ValueError(f"`weight` must have shape [V, D], and has {table.ndim} axes")
    count = table.shape[0]
    expect(np.all((positions >= 0) & (positions < count)), "an id lies outside [0, V)")
    rows = np.take(table, positions, axis=0)
    if sparse:
        rows = with_sparse_gradient(rows, table, positions)
    if scale_grad_by_freq:
        rows = with_gradient(rows, rows, lambda g: g / _frequencies(positions)[..., None])
    if max_norm is not None:
        expect(max_norm > 0, "`max_norm` must be positive")
        lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
        rows = rows / np.maximum(lengths / max_norm, 1).astype(lengths.dtype)
    if padding_idx is None:
        return array(rows)
    padding = integer(padding_idx, "`padding_idx`")
    expect((padding >= -count) & (padding < count), "`padding_idx` lies outside [-V, V)")
    return array(np.where(positions[..., None] == padding % count, rows.dtype.type(0), rows))


def _frequencies(ids: Any) -> Any:
    ordered = np.sort(ids, axis=None)
    return array(np.searchsorted(ordered, ids, "right") - np.searchsorted(ordered, ids))

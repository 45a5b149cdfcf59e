"""What can be proved of strides: dense memory orders, and reshapes that need no copy.

The stride of an axis of size 1 means nothing, and nothing here looks at it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from dy2st_ops.sizes import Shape, Size, at_most, differ
from dy2st_ops.types import Array, Strides

Order: TypeAlias = tuple[int, ...]  # axes, from the slowest in memory to the fastest


def broadcast_axes(array: Array) -> list[int]:
    """Those along which one element is known to repeat."""
    axes = enumerate(zip(array.shape, array.known_strides, strict=True))
    return [axis for axis, (size, stride) in axes if stride == 0 and size not in (0, 1)]


def dense_strides(shape: Shape, order: Sequence[int] | None = None) -> Shape:
    strides: list[Size] = [1] * len(shape)
    step: Size = 1
    for axis in reversed(range(len(shape)) if order is None else order):
        strides[axis] = step
        step = step * shape[axis]
    return tuple(strides)


def dense_order(array: Array) -> Order | None:
    """An order in which the array fills its memory without gaps."""
    order: list[int] = []
    rest = list(reversed(range(array.ndim)))
    step: Size = 1
    while rest:
        fitting = (a for a in rest if array.shape[a] == 1 or array.known_strides[a] == step)
        axis = next(fitting, None)
        if axis is None:
            return None
        rest.remove(axis)
        order.append(axis)
        step = step * array.shape[axis]
    return tuple(reversed(order))


def is_dense_in(array: Array, order: Sequence[int] | None = None) -> bool:
    wanted = dense_strides(array.shape, order)
    return all(
        size == 1 or stride == step
        for size, stride, step in zip(array.shape, array.known_strides, wanted, strict=True)
    )


def reshaped_strides(array: Array, shape: Shape) -> Strides | None:
    """The strides of `array` seen in a new shape, if that provably needs no copy."""
    if is_dense_in(array):
        return dense_strides(shape)
    runs = _runs(array)
    strides: list[Size | None] = []
    covered: Size = 1
    for size in reversed(shape):
        if not runs:
            strides.append(1)
            continue
        length, stride = runs[-1]
        strides.append(None if stride is None else stride * covered)
        covered = covered * size
        if covered == length:
            runs.pop()
            covered = 1
    return None if runs else tuple(reversed(strides))


def reshape_must_copy(array: Array, shape: Shape) -> bool:
    sizes = (*array.shape, *array.known_strides, *shape)
    if not all(size == 1 or at_most(2, size) for size in (*array.shape, *shape)):
        return False
    if all(isinstance(size, int) for size in sizes):
        return reshaped_strides(array, shape) is None
    # Merging axes is the usual case: it copies if a gap lies inside the new last axis.
    runs = _runs(array)
    if len(runs) < 2 or not shape:
        return False
    (_, outer), (length, inner) = runs[-2:]
    if outer is None or inner is None:
        return False
    return differ(outer, length * inner) and at_most(length + 1, shape[-1])


def _runs(array: Array) -> list[tuple[Size, Size | None]]:
    """Length and stride of each stretch of axes that provably steps evenly through memory."""
    runs: list[tuple[Size, Size | None]] = []
    for size, stride in zip(array.shape, array.known_strides, strict=True):
        if size == 1:
            continue
        if runs and stride is not None and runs[-1][1] == size * stride:
            size = size * runs.pop()[0]
        runs.append((size, stride))
    return runs

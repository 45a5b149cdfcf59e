"""What can be proved of strides: memory orders, NumPy's `K` order, and reshapes that need no copy.

The stride of an axis of size 1 means nothing, and nothing here looks at it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from dy2st_ops.records import record
from dy2st_ops.sizes import Shape, Size, at_most, differ
from dy2st_ops.types import Array, Strides

Order: TypeAlias = tuple[int, ...]  # axes, from the slowest in memory to the fastest


@record()
class Prototype:
    """An operand whose memory order a result follows.

    `axes` has the operand's axis, or None, for each axis of the result. A ufunc ignores an axis
    of stride 0; `empty_like` and `copy` (`literal`) take it for the fastest.
    """

    operand: int
    axes: tuple[int | None, ...]
    literal: bool = False


Sources: TypeAlias = Sequence[tuple[Array, Prototype]]


def aligned_axes(ndim: int, result_ndim: int) -> tuple[int | None, ...]:
    """An operand's axis under each axis of a result that it broadcasts to."""
    return (*[None] * (result_ndim - ndim), *range(ndim))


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


def _magnitude(stride: Size | None) -> Size | None:
    if stride is None or at_most(0, stride):
        return stride
    return -stride if at_most(stride, 0) else None


def _is_faster(array: Array, axis: int, other: int) -> bool | None:
    """Whether `axis` has the smaller stride; None if that cannot be told."""
    if (order := dense_order(array)) is not None:
        return order.index(axis) > order.index(other)
    stride, other_stride = (_magnitude(array.known_strides[a]) for a in (axis, other))
    if 0 in (stride, other_stride) and None not in (stride, other_stride):
        return other_stride != 0
    if other_stride == 1 and stride is not None:
        return False
    if stride is None or other_stride is None:
        return None
    if at_most(other_stride, stride):
        return False
    return True if at_most(stride + 1, other_stride) else None


def _votes(sources: Sources, axis: int, other: int) -> set[bool | None]:
    votes = set()
    for array, prototype in sources:
        pair = [a for a in (prototype.axes[axis], prototype.axes[other]) if a is not None]
        if len(pair) < 2 or any(array.shape[a] == 1 for a in pair):
            continue
        if prototype.literal or all(array.known_strides[a] != 0 for a in pair):
            votes.add(_is_faster(array, *pair))
    return votes


def kept_order(ndim: int, sources: Sources) -> Order | None:
    """A ufunc's `K` order: an axis moves inwards only if every operand with a say agrees."""
    fastest_first = _by_vote(range(ndim)[::-1], sources, lambda *pair: _votes(sources, *pair))
    return fastest_first and fastest_first[::-1]


def joined_order(ndim: int, sources: Sources) -> Order | None:
    """`concatenate` sorts from the other end, which shows in an axis on which nobody has a say."""
    return _by_vote(range(ndim), sources, lambda axis, other: _votes(sources, other, axis))


def _by_vote(
    axes: range, sources: Sources, votes_to_pass: Callable[[int, int], set[bool | None]]
) -> Order | None:
    """An insertion sort."""
    sizes_are_sure = all(s == 1 or differ(s, 1) for array, _ in sources for s in array.shape)
    order: list[int] = []
    for axis in axes:
        place = len(order)
        for position in reversed(range(place)):
            votes = votes_to_pass(axis, order[position])
            if (None in votes and False not in votes) or (len(votes) > 1 and not sizes_are_sure):
                return None
            if False in votes:
                break
            if votes:
                place = position
        order.insert(place, axis)
    return tuple(order)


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

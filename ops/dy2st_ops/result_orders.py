"""The memory order that NumPy gives a result, on which its operands vote."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from itertools import combinations
from typing import TypeAlias

from dy2st_ops.layouts import Order, dense_order
from dy2st_ops.records import record
from dy2st_ops.sizes import Shape, Size, at_most, broadcast, differ
from dy2st_ops.types import Array

_MOST_OUTCOMES = 64  # that are tried, before an order counts as unknown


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


@record()
class _Ballot:
    """An operand's say on two axes, which it loses if either has size 1."""

    vote: bool | None  # None if it may be either, or none
    sizes: frozenset[Size]


def _ballots(sources: Sources, axis: int, other: int) -> list[_Ballot]:
    ballots = []
    for array, prototype in sources:
        pair = [a for a in (prototype.axes[axis], prototype.axes[other]) if a is not None]
        sizes = frozenset(array.shape[a] for a in pair)
        if len(pair) < 2 or 1 in sizes:
            continue
        if prototype.literal or all(array.known_strides[a] != 0 for a in pair):
            ballots.append(_Ballot(_is_faster(array, *pair), sizes))
    return ballots


def kept_order(shape: Shape, sources: Sources) -> Order | None:
    """A ufunc's `K` order: an axis moves inwards only if every operand with a say agrees."""
    axes = range(len(shape))[::-1]
    fastest_first = _by_vote(axes, shape, sources, lambda *pair: _ballots(sources, *pair))
    return fastest_first and fastest_first[::-1]


def joined_order(shape: Shape, sources: Sources) -> Order | None:
    """`concatenate` sorts from the other end, which shows in an axis on which nobody has a say."""
    axes = range(len(shape))
    return _by_vote(axes, shape, sources, lambda axis, other: _ballots(sources, other, axis))


def _by_vote(
    axes: range, shape: Shape, sources: Sources, to_pass: Callable[[int, int], list[_Ballot]]
) -> Order | None:
    """The one order that results, whatever is unknown of the strides and whichever sizes are 1."""
    ballots = {(axis, other): to_pass(axis, other) for other, axis in combinations(axes, 2)}
    cast = [ballot for some in ballots.values() for ballot in some]
    if all(ballot.vote is False for ballot in cast):
        return tuple(axes)
    unsure = {size for ballot in cast for size in ballot.sizes if not differ(size, 1)}
    choices = (set(some) for n in range(len(unsure) + 1) for some in combinations(unsure, n))
    outcomes = ((ones, order) for ones in choices for order in _sorted(axes, ballots, ones))
    _, usual = next(outcomes)
    for count, (ones, order) in enumerate(outcomes):
        moving = {axis for axis in axes if not _has_size_one(axis, shape, sources, ones)}
        is_usual = [a for a in order if a in moving] == [a for a in usual if a in moving]
        if not is_usual or count == _MOST_OUTCOMES:
            return None
    return usual


def _sorted(
    axes: range, ballots: Mapping[tuple[int, int], list[_Ballot]], ones: Set[Size]
) -> Iterator[Order]:
    """What an insertion sort may give, if these sizes are 1."""
    if not axes:
        yield ()
        return
    axis = axes[-1]
    for order in _sorted(axes[:-1], ballots, ones):
        places, stops = {len(order)}, set()
        for position in reversed(range(len(order))):
            votes = {b.vote for b in ballots[axis, order[position]] if ones.isdisjoint(b.sizes)}
            if False in votes:
                break
            if None in votes:
                stops |= places
            if votes:
                places = {position}
        yield from ((*order[:place], axis, *order[place:]) for place in sorted(places | stops))


def _has_size_one(axis: int, shape: Shape, sources: Sources, ones: Set[Size]) -> bool:
    pairs = ((array, prototype.axes[axis]) for array, prototype in sources)
    sizes = [array.shape[own] for array, own in pairs if own is not None]
    is_stretched = bool(sizes) and {*sizes} <= {1, *ones} and shape[axis] == broadcast(*sizes)
    return is_stretched or shape[axis] in (1, *ones)

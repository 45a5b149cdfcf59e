"""Loads a vector of which some lanes may lie outside their array."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from dy2st_ops.types import DType
from dy2st_runtime.native.kernels import elements
from dy2st_runtime.native.llvm.types import U64
from dy2st_runtime.native.llvm.values import Int, Val, select


class Track(NamedTuple):
    """The positions of the lanes along one axis."""

    first: Val
    move: Int
    size: Val

    def holds(self, lane: int) -> Val:
        position: Val = self.first + self.move * lane
        return position.to(U64) < self.size

    def meets(self, lanes: int) -> Val:
        last: Val = self.first + self.move * (lanes - 1)
        return (last >= 0) & (self.first < self.size)

    def mask(self, lanes: int) -> Val:
        f = self.first.function
        positions = self.first.splat(lanes) + f.ramp(lanes) * f.int64(self.move).splat(lanes)
        return positions.to(U64) < self.size.splat(lanes)


def load_within(
    address: Val,
    step: Int,
    tracks: Sequence[Track],
    dtype: DType,
    lanes: int,
    below: Callable[[], Val],
) -> Val:
    """The lanes lie `step` bytes apart. Those outside the array come from `below`."""
    f, is_dense = address.function, isinstance(step, int) and step == dtype.itemsize

    def all_of(conditions: Iterable[Val]) -> Val:
        return functools.reduce(operator.and_, conditions)

    result = f.variable(elements.constant(f, dtype, 0, lanes))
    outside, behind = f.label(), f.label()
    f.leave_if(~all_of(t.holds(lane) for t in tracks for lane in {0, lanes - 1}), outside)
    if is_dense:
        result.set(elements.load(address, dtype, lanes))
    else:
        result.set(elements.load_each([address + step * lane for lane in range(lanes)], dtype))
    f.jump(behind)

    f.place(outside)
    other = below()
    result.set(other)
    if lanes > 1:
        with f.when(all_of(track.meets(lanes) for track in tracks)):
            mask = all_of(track.mask(lanes) for track in tracks)
            if is_dense:
                result.set(address.load_where(mask, other))
            else:
                spare = f.stack(dtype.itemsize)
                places = [select(mask.lane(i), address + step * i, spare) for i in range(lanes)]
                result.set(select(mask, elements.load_each(places, dtype), other))
    f.fall_into(behind)
    return result.get()

"""A light loop runs in strips with no poll inside, which LLVM can then unroll and vectorise."""

from __future__ import annotations

from dy2st_ops.sizes import at_most
from dy2st_runtime.native.llvm.types import U64
from dy2st_runtime.native.llvm.values import Int, Val, select, smaller
from dy2st_runtime.native.main.clock import Clock
from dy2st_runtime.native.main.frame import Frame
from dy2st_runtime.native.plan.counting import Counted, scalar_nanoseconds

_TRIPS = 2**18


def goes_on(loop: Counted, counter: Val, stop: Int) -> Val:
    small, large = (counter, counter.like(stop))[:: 1 if loop.step > 0 else -1]
    return small < large if loop.gap else small <= large


def trips_left(frame: Frame, loop: Counted, counter: Val, most: int) -> Val:
    """With this one, and without a difference that could overflow."""
    stop = frame.size(loop.stop)
    distance = (stop - counter if loop.step > 0 else counter - stop).to(U64) - loop.gap
    later: Val = smaller(distance / abs(loop.step), most - 1)
    return select(goes_on(loop, counter, stop), later.to(counter.ty) + 1, 0)


class Strip:
    """From where it is made, with the counter at `first`."""

    def __init__(self, frame: Frame, clock: Clock, loop: Counted, first: Val) -> None:
        self._frame, self._loop = frame, loop
        trips = trips_left(frame, loop, first, _TRIPS + 1)
        clock.spend(trips * scalar_nanoseconds(loop.trip))
        start = loop.start.type.size
        is_short = at_most(loop.stop - start if loop.step > 0 else start - loop.stop, _TRIPS)
        self.has_another = False if is_short else trips > _TRIPS
        self._end = select(self.has_another, first + _TRIPS * loop.step, frame.size(loop.stop))

    def goes_on(self) -> Val:
        return goes_on(self._loop, self._frame.number(self._loop.counter), self._end)

"""A light loop runs in strips with no poll inside, which LLVM can then unroll and vectorise."""

from __future__ import annotations

from dy2st_ops.sizes import at_most
from dy2st_runtime.native.llvm.values import select
from dy2st_runtime.native.main.loops.plain import CountedLoop
from dy2st_runtime.native.plan.counting import scalar_nanoseconds
from dy2st_runtime.native.plan.steps import Step

_TRIPS = 2**18


class InStrips(CountedLoop):
    def enter(self) -> None:
        super().enter()
        count, trips = self.count, self.trips_left(_TRIPS + 1)
        self.clock.spend(trips * scalar_nanoseconds(count.trip))
        way = count.stop - count.start.type.size
        is_one_strip = at_most(way if count.step > 0 else -way, _TRIPS)
        self._has_another = False if is_one_strip else trips > _TRIPS
        end_of_strip = self.counter + _TRIPS * count.step
        self._end = select(self._has_another, end_of_strip, self.frame.size(count.stop))

    def begin_trip(self) -> None:
        self.body.own_code[self.count.branch] = self._end_strip

    def _end_strip(self, branch: Step) -> None:
        with self.f.when(~self.is_short_of(self._end)):
            if self._has_another is not False:
                with self.f.when(self._has_another):
                    self.body.exits.poll(self.again)
                    self.f.jump(self.again)
            self.body.steps(branch.body)

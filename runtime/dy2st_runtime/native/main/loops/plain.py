"""A loop that takes one trip after another, and looks at the clock before each."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from dy2st_ops.ir import Node
from dy2st_ops.library.control import RESTART
from dy2st_runtime.native.llvm.types import U64
from dy2st_runtime.native.llvm.values import Int, Val, select, smaller
from dy2st_runtime.native.main.division import divide, short_divisor
from dy2st_runtime.native.plan.counting import Counted, has_short_trips, scalar_nanoseconds
from dy2st_runtime.native.plan.steps import Step
from dy2st_runtime.passes.aliases import is_memory
from dy2st_runtime.passes.checkpoints import header_checkpoint

if TYPE_CHECKING:
    from dy2st_runtime.native.main.body import Body


class PlainLoop:
    """A poll enters it `again`, since memory may have changed under what it keeps in registers."""

    def __init__(self, body: Body, step: Step) -> None:
        assert isinstance(step.work, Node)
        self.body, self.frame, self.f = body, body.frame, body.frame.f
        self.clock = body.exits.clock
        self.node, self.steps = step.work, step.body
        self.again = self.f.label()
        self._has_short_trips = has_short_trips(step)

    def write(self) -> None:
        jumps, node = self.body.jumps, self.node
        jumps.prepare(node)
        header, jumps.labels[node] = jumps.labels[node], self.again
        jumps.jump(node, node.operands)
        self.f.place(self.again)
        self.clock.loop_depth += 1
        self.enter()
        jumps.labels[node] = header
        self.f.jump(header)
        jumps.arrive(node)
        self.begin_trip()
        outer, self.body.arrays.inlines = self.body.arrays.inlines, self._has_short_trips
        self.body.steps(self.steps)
        self.body.arrays.inlines = outer
        self.clock.loop_depth -= 1

    def enter(self) -> None:
        recurrences = self.body.plan.recurrences(self.node)
        self.body.arrays.carry(recurrences)
        floats = (v for v in self.node.receivers if not is_memory(v) and v.type.dtype.kind == "f")
        for step in self.steps if recurrences or any(floats) else ():
            if isinstance(step.work, Node) and (divisor := short_divisor(step.work)):
                self.body.own_code[step.work] = functools.partial(self._divide, step.work, divisor)

    def _divide(self, node: Node, divisor: float, _: Step) -> None:
        quotient = divide(self.frame.number(node.operands[0]), divisor)
        self.frame.define_number(node.result, quotient, node.horizon)

    def begin_trip(self) -> None:
        self.clock.spend(scalar_nanoseconds(self.steps))
        self.poll()

    def poll(self) -> None:
        exits = self.body.exits
        if checkpoint := header_checkpoint(self.node):
            self.body.own_code[checkpoint] = self._poll_behind
        else:
            outer, exits.failed = exits.failed, exits.checkpoint(RESTART, [])
            exits.poll(self.again)
            exits.failed = outer

    def _poll_behind(self, checkpoint: Step) -> None:
        self.body.step(checkpoint)
        self.body.exits.poll(self.again)


class CountedLoop(PlainLoop):
    def __init__(self, body: Body, step: Step, count: Counted) -> None:
        super().__init__(body, step)
        self.count = count

    @property
    def counter(self) -> Val:
        counter: Val = self.body.jumps.registers[self.count.counter].get()
        return counter

    def is_short_of(self, stop: Int) -> Val:
        small, large = (self.counter, self.f.int64(stop))[:: 1 if self.count.step > 0 else -1]
        return small < large if self.count.gap else small <= large

    def trips_left(self, most: int) -> Val:
        """With this one, and without a difference that could overflow."""
        count, counter, stop = self.count, self.counter, self.frame.size(self.count.stop)
        distance = (stop - counter if count.step > 0 else counter - stop).to(U64) - count.gap
        later: Val = smaller(distance / abs(count.step), most - 1)
        return select(self.is_short_of(stop), later.to(counter.ty) + 1, 0)

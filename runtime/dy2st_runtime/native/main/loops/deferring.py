"""A loop whose trips note their scalars, for a kernel that then takes many steps at once."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from dy2st_ops.ir import Node
from dy2st_runtime.native.kernels import elements
from dy2st_runtime.native.llvm.values import larger, quotient, smaller
from dy2st_runtime.native.main.loops.plain import CountedLoop
from dy2st_runtime.native.plan.counting import Counted
from dy2st_runtime.native.plan.repetition import MOST_STEPS, SCALAR_BYTES, Repetition
from dy2st_runtime.native.plan.steps import Step
from dy2st_runtime.passes.aliases import is_memory

if TYPE_CHECKING:
    from dy2st_runtime.native.main.body import Body

_MOST_INSTRUCTIONS = 2**30  # in one launch, for which Ctrl-C has to wait


class Deferring(CountedLoop):
    """Only a launch moves the clock, so no poll finds the kernel behind the trips."""

    def __init__(self, body: Body, step: Step, count: Counted, repetition: Repetition) -> None:
        super().__init__(body, step, count)
        self._repetition, self._noted = repetition, self.f.variable(0)
        *scalar, self._way_back = (s for s in self.steps if s.work is not repetition.kernel)
        kernel = Step(
            repetition.kernel, frees=[owner for s in self.steps[:-1] for owner in s.frees]
        )
        self.steps = [*(replace(s, frees=[]) for s in scalar), kernel, self._way_back]

    def begin_trip(self) -> None:
        self.body.own_code[self._repetition.kernel] = self._note_or_launch
        self.poll()

    def _note_or_launch(self, _: Step) -> None:
        f, frame, repetition = self.f, self.frame, self._repetition
        row_bytes = SCALAR_BYTES * len(repetition.scalars)
        table, noted = f.stack(MOST_STEPS * row_bytes), self._noted.get()
        for place, scalar in enumerate(repetition.scalars):
            elements.store(table + (noted * row_bytes + place * SCALAR_BYTES), frame.number(scalar))

        work = (
            larger(frame.size(repetition.kernel.statements[0].elements), 1) * repetition.kernel.cost
        )
        most = smaller(quotient(_MOST_INSTRUCTIONS, work), MOST_STEPS)
        with f.when((noted + 1 < most) & (self.trips_left(2) == 2)), frame.scope():
            self._noted.set(noted + 1)
            self._jump_with_the_same_arrays()
        self._noted.set(0)
        [name] = repetition.steps.symbols
        frame.define_symbol(name, noted + 1)
        frame.define_memory(repetition.table, table)
        self.body.arrays.kernel(repetition.kernel, repetition)

    def _jump_with_the_same_arrays(self) -> None:
        assert isinstance(self._way_back.work, Node)
        pairs = zip(self.node.receivers, self._way_back.work.operands, strict=True)
        self.body.jumps.jump(self.node, [old if is_memory(old) else new for old, new in pairs])

"""The ways out of native code: exits, failed checks, errors and interrupts."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence

from dy2st_ops.ir import Node, Value
from dy2st_ops.library.control import RESTART
from dy2st_runtime.native.llvm.types import PTR
from dy2st_runtime.native.llvm.values import Val
from dy2st_runtime.native.main.boxing import box_all, new_tuple
from dy2st_runtime.native.main.clock import Clock
from dy2st_runtime.native.main.frame import Frame
from dy2st_runtime.native.plan.flat_lists import Row, with_real_lists

_NANOSECONDS_BETWEEN_POLLS = 5_000_000


class Exits:
    """Every way out puts its outcome, or null, into `result` and jumps to `done`."""

    def __init__(self, frame: Frame, rows: Mapping[Value, Row]) -> None:
        self._frame, self._f, self._rows = frame, frame.f, rows
        self.done = frame.f.label()
        self.result = frame.f.variable(frame.f.null)
        self.interruption = frame.f.variable(frame.f.null)
        self.clock = Clock(frame.f)
        self._next_poll = frame.f.variable(_NANOSECONDS_BETWEEN_POLLS)
        self.failed = self.checkpoint(RESTART, [])  # the label of the checkpoint in force

    def fail_if(self, condition: Val) -> None:
        self._f.leave_if(condition, self.failed)

    def leave(self, number: int | Node, values: Sequence[Value]) -> None:
        frame = self._frame
        outcome = new_tuple(frame, [frame.new_reference(number), *box_all(frame, values)])
        if rows := [(at, self._rows[v]) for at, v in enumerate(values, start=1) if v in self._rows]:
            convert = frame.keep(functools.partial(with_real_lists, rows))
            outcome = self._f.call(PTR, "call_with", convert, outcome)
        self.result.set(outcome)
        self._f.jump(self.done)

    def checkpoint(self, number: int | Node, values: Sequence[Value]) -> str:
        label = self._f.label()
        with self._f.aside(label), self._frame.scope():
            self.leave(number, values)
        return label

    def after_exception(self) -> str:
        """A label for an op that has raised, and whose failure the checkpoint takes."""
        label = self._f.label()
        with self._f.aside(label):
            self.interruption.set(self._f.call(PTR, "take_interruption"))
            self._f.jump(self.failed)
        return label

    def poll(self, again: str) -> None:
        """Now and then, let signals in and go to `again`, which starts this trip once more."""
        f, due = self._f, self._f.label()
        f.leave_if(self.clock.now > self._next_poll.get(), due)
        with f.aside(due):
            self._next_poll.set(self.clock.now + _NANOSECONDS_BETWEEN_POLLS)
            self.interruption.set(f.call(PTR, "poll_signals"))
            self.fail_if(self.interruption.get() != 0)
            f.jump(again)

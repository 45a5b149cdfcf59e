"""A rough count of the time that loops have taken, from estimates and not from a timer."""

from __future__ import annotations

from dy2st_runtime.native.llvm.function import Function
from dy2st_runtime.native.llvm.values import Int, Val


class Clock:
    def __init__(self, f: Function) -> None:
        self._nanoseconds = f.variable(0)
        self.loop_depth = 0

    @property
    def now(self) -> Val:
        return self._nanoseconds.get()

    def spend(self, nanoseconds: Int) -> None:
        if self.loop_depth:
            self._nanoseconds.set(self.now + nanoseconds)

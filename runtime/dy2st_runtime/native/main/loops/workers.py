"""Trips of a user's loop as a kernel, which has no Python, and gives up where it would need it."""

from __future__ import annotations

from collections.abc import Sequence

from dy2st_ops.ir import Node, Value
from dy2st_ops.sizes import Atom, Expression, Symbol
from dy2st_runtime.native.kernels.elements import Element
from dy2st_runtime.native.kernels.interface import KernelFunction
from dy2st_runtime.native.llvm.types import PTR
from dy2st_runtime.native.llvm.values import Int, Val
from dy2st_runtime.native.main.array_steps import ArraySteps
from dy2st_runtime.native.main.exits import Exits
from dy2st_runtime.native.main.frame import Frame
from dy2st_runtime.native.plan.windows import Windows

_MOST_NANOSECONDS = 150_000_000  # of one chunk: Ctrl-C has to wait for a few


class WorkerFrame(Frame):
    """What it has not computed itself is an argument of the kernel."""

    f: KernelFunction

    def __init__(self, f: KernelFunction, windows: Windows) -> None:
        super().__init__(f, windows)
        self.error = self.out_of_memory

    def _atom(self, atom: Atom) -> Int:
        if isinstance(atom, Symbol) and not self.has_symbol(atom):
            return self.f.size(Expression({(atom,): 1}))
        return super()._atom(atom)

    def _given_number(self, value: Value) -> Element:
        return self._numbers[value] if value in self._numbers else self.f.scalar(value)

    def _data_of_owner(self, owner: Value) -> Val:
        return self.f.address(owner)

    def take_block(self, size: Int) -> Val:
        """The pool is for those who hold the GIL."""
        return self.f.call(PTR, "malloc", size)

    def give_block(self, block: Val) -> None:
        self.f.run("free", block)

    def _release_all(self) -> None:
        for owner in self._slots:
            self.release(owner)


class WorkerExits(Exits):
    def __init__(self, frame: Frame) -> None:
        super().__init__(frame, {})

    def leave(self, number: int | Node, values: Sequence[Value]) -> None:
        self._f.jump(self.failed)

    def checkpoint(self, number: int | Node, values: Sequence[Value]) -> str:
        return self._frame.out_of_memory

    def poll(self, again: str) -> None:
        self.fail_if(self.clock.now > _MOST_NANOSECONDS)


class WorkerSteps(ArraySteps):
    def allocate(self, array: Value) -> None:
        if array not in self._plan.without_memory:
            self._allocator.as_scratch(array)

    def _allocate_or_fail(self, array: Value) -> None:
        self.allocate(array)

    def _run_in_chunks(
        self, kernel: Val, block: Val, chunks: Int, estimate: Int, keeps_the_gil: bool
    ) -> None:
        """In the same chunks as elsewhere, so that a sum has the same order."""
        with self._f.counting(0, chunks) as chunk:
            self._f.run(kernel, block, chunk, chunks)

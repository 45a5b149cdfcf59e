"""The code of a program's control flow and scalars."""

from __future__ import annotations

from collections.abc import Sequence

from dy2st_ops.ir import Node, Value
from dy2st_ops.library.control import (
    BLAME,
    RESTART,
    Block,
    Check,
    Checkpoint,
    Exit,
    Fail,
    If,
    Jump,
    Loop,
    Require,
)
from dy2st_ops.library.host import Host
from dy2st_ops.sizes import at_most
from dy2st_ops.types import Number
from dy2st_runtime.native.kernels import elements
from dy2st_runtime.native.kernels.elements import Register
from dy2st_runtime.native.llvm.function import Module
from dy2st_runtime.native.llvm.types import PTR
from dy2st_runtime.native.main.array_steps import ArraySteps
from dy2st_runtime.native.main.boxing import box_all, new_view
from dy2st_runtime.native.main.exits import Exits
from dy2st_runtime.native.main.frame import Frame
from dy2st_runtime.native.main.host_calls import HostCalls
from dy2st_runtime.native.main.numbers import holds, scalar_code
from dy2st_runtime.native.plan.fusion import Kernel
from dy2st_runtime.native.plan.program import Plan, Step, works_on_memory
from dy2st_runtime.native.support.lapack import lapack_loop
from dy2st_runtime.passes.aliases import is_memory
from dy2st_runtime.passes.checkpoints import header_checkpoint, may_fail


class Body:
    def __init__(self, frame: Frame, exits: Exits, plan: Plan, kernels: Module) -> None:
        self._frame, self._f, self._exits = frame, frame.f, exits
        self._arrays = ArraySteps(frame, exits, plan, kernels)
        self._host = HostCalls(frame, exits)
        self._labels: dict[Node, str] = {}
        self._registers: dict[Value, Register] = {}
        self._polls: dict[Node, str] = {}
        self._blames = False

    def steps(self, steps: Sequence[Step]) -> None:
        outer = self._exits.failed
        with self._frame.scope():
            for step in steps:
                if isinstance(step.work, Kernel):
                    self._arrays.kernel(step.work)
                else:
                    self._node(step.work, step)
                for owner in step.frees if step is not steps[-1] else ():
                    self._frame.release(owner)
        self._exits.failed = outer

    def _node(self, node: Node, step: Step) -> None:
        f, frame = self._f, self._frame
        if self._blames and may_fail(node):
            self._exits.failed = self._exits.checkpoint(
                node, [] if works_on_memory(node) else node.operands
            )
        match node.op:
            case If(when):
                condition = frame.number(*node.operands)
                with f.when(condition if when else ~condition):
                    self.steps(step.body)
            case Block():
                self._prepare(node)
                self.steps(step.body)
                self._arrive(node)
            case Loop():
                self._loop(node, step)
            case Jump():
                assert node.target is not None
                self._jump(node.target, node.operands)
            case Exit(number):
                self._exits.leave(number, node.operands)
            case Checkpoint(number):
                self._blames = number == BLAME
                self._exits.failed = self._exits.checkpoint(number, node.operands)
                if node in self._polls:
                    self._exits.poll(self._polls[node])
            case Fail():
                f.jump(self._exits.failed)
            case Require(relation):
                left, right = (f.int64(frame.size(s)) for s in (relation.left, relation.right))
                self._exits.fail_if(~holds(relation.comparison, left, right))
            case Check():
                self._exits.fail_if(~frame.number(*node.operands))
            case _ if works_on_memory(node):
                self._arrays.memory_node(node)
            case _ if frame.windows.is_plain_view(node):
                view = new_view(frame, node.result)
                frame.own(node.result, view)
                f.leave_if(view == 0, frame.error)
                frame.define_object(node.result, view, node.horizon)
            case _ if code := scalar_code(node):
                fail_if = self._exits.fail_if if may_fail(node) else lambda condition: None
                element = code(fail_if, *map(frame.number, node.operands))
                frame.define_number(node.result, element, node.horizon)
            case Host() if loop := lapack_loop(node.op, node.operand_types):
                self._arrays.allocate(node.result)
                self._host.call_lapack(node, loop)
            case _:
                self._host.call_python(node)

    def _prepare(self, target: Node) -> None:
        self._labels[target] = self._f.label()
        for receiver in target.receivers:
            if is_memory(receiver):
                self._frame.slot(receiver)
            else:
                zero = elements.constant(self._f, receiver.type.dtype, 0)
                self._registers[receiver] = Register(self._f, zero)

    def _jump(self, target: Node, values: Sequence[Value]) -> None:
        frame = self._frame
        pairs = list(zip(target.receivers, values, strict=True))
        moved = [(receiver, v) for receiver, v in pairs if is_memory(v) and receiver is not v]
        references = box_all(frame, [value for _, value in moved])
        for (receiver, _), reference in zip(moved, references, strict=True):
            frame.own(receiver, reference)
        for (_, value), reference in zip(moved, references, strict=True):
            if frame.windows.is_window(value):
                self._f.leave_if(reference == 0, frame.error)
        for receiver, value in pairs:
            if not is_memory(value):
                self._registers[receiver].set(frame.number(value))
        self._f.jump(self._labels[target])

    def _arrive(self, target: Node) -> None:
        frame = self._frame
        self._f.place(self._labels[target])
        for receiver in target.receivers:
            if is_memory(receiver):
                frame.define_object(receiver, frame.slot(receiver).load(PTR), target.horizon)
            else:
                frame.define_number(receiver, self._registers[receiver].get(), target.horizon)

    def _loop(self, node: Node, step: Step) -> None:
        """A poll enters the loop again, since memory may have changed under what it carries."""
        f, exits = self._f, self._exits
        self._prepare(node)
        again, header = f.label(), self._labels[node]
        self._labels[node] = again
        self._jump(node, node.operands)
        f.place(again)
        self._arrays.enter_loop(node)
        self._labels[node] = header
        f.jump(header)
        self._arrive(node)
        self._assume_directions(node)
        if checkpoint := header_checkpoint(node):
            self._polls[checkpoint] = again
        else:
            outer, exits.failed = exits.failed, exits.checkpoint(RESTART, [])
            exits.poll(again)
            exits.failed = outer
        self._exits.loop_depth += 1
        self.steps(step.body)
        self._exits.loop_depth -= 1

    def _assume_directions(self, loop: Node) -> None:
        """That a counter never passes back over its start frees most indices of their checks."""
        assert loop.region is not None
        repeats = [jump.operands for jump in loop.region.jumps_to(loop)]
        for position, (counter, start) in enumerate(
            zip(loop.receivers, loop.operands, strict=True)
        ):
            if isinstance(counter.type, Number) and counter.type.kind is int:
                moves = [passed[position].type.size - counter.type.size for passed in repeats]
                now, first = map(self._frame.number, (counter, start))
                if all(at_most(0, move) for move in moves):
                    self._f.run("llvm.assume", now >= first)
                elif all(at_most(move, 0) for move in moves):
                    self._f.run("llvm.assume", now <= first)

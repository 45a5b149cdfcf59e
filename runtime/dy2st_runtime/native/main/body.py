"""The code of a program's control flow and scalars."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dy2st_ops.ir import Node
from dy2st_ops.library.control import (
    BLAME,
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
from dy2st_ops.library.host import Append, Host
from dy2st_ops.library.memory import IsWritable
from dy2st_runtime.native.counters import Within
from dy2st_runtime.native.main.array_steps import ArraySteps
from dy2st_runtime.native.main.boxing import new_view
from dy2st_runtime.native.main.exits import Exits
from dy2st_runtime.native.main.frame import Frame
from dy2st_runtime.native.main.host_calls import HostCalls
from dy2st_runtime.native.main.jumps import Jumps
from dy2st_runtime.native.main.list_steps import ListSteps
from dy2st_runtime.native.main.loops import paced
from dy2st_runtime.native.main.numbers import holds, scalar_code
from dy2st_runtime.native.main.overlap import tell_apart
from dy2st_runtime.native.main.real_lists import may_use_a_list, use_list
from dy2st_runtime.native.plan.fusion import Kernel
from dy2st_runtime.native.plan.program import Plan
from dy2st_runtime.native.plan.steps import Step, works_on_memory
from dy2st_runtime.native.support.lapack import lapack_loop
from dy2st_runtime.passes.aliases import compares_arrays
from dy2st_runtime.passes.checkpoints import may_fail


class Body:
    def __init__(self, frame: Frame, exits: Exits, plan: Plan, arrays: ArraySteps) -> None:
        self.frame, self._f, self.exits = frame, frame.f, exits
        self.plan, self.arrays = plan, arrays
        self._host = HostCalls(frame, exits)
        self.jumps = Jumps(frame)
        self.own_code: dict[Kernel | Node, Callable[[Step], None]] = {}  # which a loop has chosen
        self.unshared: set[Kernel | Node] = set()  # what lies in a loop that threads share
        self._blames = False

    def steps(self, steps: Sequence[Step]) -> None:
        outer = self.exits.failed
        with self.frame.scope():
            for step in steps:
                self.own_code.get(step.work, self.step)(step)
                for owner in step.frees if step is not steps[-1] else ():
                    self.frame.release(owner)
        self.exits.failed = outer

    def step(self, step: Step) -> None:
        if isinstance(step.work, Kernel):
            self.arrays.kernel(step.work)
        else:
            self._node(step.work, step)

    def _node(self, node: Node, step: Step) -> None:
        f, frame = self._f, self.frame
        if self._blames and may_fail(node):
            self.exits.failed = self.exits.checkpoint(
                node, [] if works_on_memory(node) else node.operands
            )
        match node.op:
            case If(when):
                condition = frame.number(*node.operands)
                with f.when(condition if when else ~condition):
                    self.steps(step.body)
            case Block():
                self.jumps.prepare(node)
                self.steps(step.body)
                self.jumps.arrive(node)
            case Loop():
                paced(self, step).write()
            case Jump():
                assert node.target is not None
                self.jumps.jump(node.target, node.operands)
            case Exit(number):
                self.exits.leave(number, node.operands)
            case Checkpoint(number):
                self._blames = number == BLAME
                self.exits.failed = self.exits.checkpoint(number, node.operands)
            case Fail():
                f.jump(self.exits.failed)
            case Require(relation):
                left, right = (f.int64(frame.size(s)) for s in (relation.left, relation.right))
                self.exits.fail_if(~holds(relation.comparison, left, right))
            case Check():
                self.exits.fail_if(~frame.number(*node.operands))
            case Within():
                frame.define_number(node.result, frame.number(*node.operands), node.horizon)
            case _ if works_on_memory(node):
                self.arrays.memory_node(node)
            case _ if frame.windows.is_plain_view(node):
                view = new_view(frame, node.result)
                frame.own(node.result, view)
                f.leave_if(view == 0, frame.error)
                frame.define_object(node.result, view, node.horizon)
            case _ if code := scalar_code(node):
                fail_if = self.exits.fail_if if may_fail(node) else lambda condition: None
                element = code(fail_if, *map(frame.number, node.operands))
                frame.define_number(node.result, element, node.horizon)
            case _ if node in self.plan.lists.uses:
                ListSteps(frame, self.exits, self.plan.lists).node(node)
            case Append():
                self._host.append(node)
            case IsWritable():
                self._host.test_writable(node)
            case _ if compares_arrays(node):
                self._host.call_if_missed(node, tell_apart)
            case _ if may_use_a_list(node):
                self._host.call_if_missed(node, use_list)
            case Host() if loop := lapack_loop(node.op, node.operand_types):
                self.arrays.allocate(node.result)
                self._host.call_lapack(node, loop)
            case _:
                self._host.call_python(node)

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
from dy2st_runtime.native.counters import Within
from dy2st_runtime.native.kernels import elements
from dy2st_runtime.native.kernels.elements import Register
from dy2st_runtime.native.llvm.types import PTR
from dy2st_runtime.native.main.array_steps import ArraySteps
from dy2st_runtime.native.main.batches import Batches
from dy2st_runtime.native.main.boxing import box_all, new_view
from dy2st_runtime.native.main.exits import Exits
from dy2st_runtime.native.main.frame import Frame
from dy2st_runtime.native.main.host_calls import HostCalls
from dy2st_runtime.native.main.numbers import holds, scalar_code
from dy2st_runtime.native.main.strips import Strip
from dy2st_runtime.native.main.workers import WorkerExits, WorkerFrame, WorkerSteps
from dy2st_runtime.native.plan.counting import Counted, counted, scalar_nanoseconds
from dy2st_runtime.native.plan.fusion import Kernel
from dy2st_runtime.native.plan.program import Plan
from dy2st_runtime.native.plan.steps import Step, walk, works_on_memory
from dy2st_runtime.native.support.lapack import lapack_loop
from dy2st_runtime.native.support.threads import thread_count
from dy2st_runtime.passes.aliases import is_memory
from dy2st_runtime.passes.checkpoints import header_checkpoint, may_fail


class Body:
    def __init__(self, frame: Frame, exits: Exits, plan: Plan, arrays: ArraySteps) -> None:
        self._frame, self._f, self._exits = frame, frame.f, exits
        self._plan, self._arrays = plan, arrays
        self._host = HostCalls(frame, exits)
        self._labels: dict[Node, str] = {}
        self._registers: dict[Value, Register] = {}
        self._polls: dict[Node, str] = {}
        # By the branch that ends a loop, and with the label that enters it again.
        self._strips: dict[Node, tuple[Strip, str]] = {}
        self._batches: dict[Node, tuple[Batches, Counted, str]] = {}
        self._unshared: set[Kernel | Node] = set()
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
            case If():
                self._branch(node, step)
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
                self._exits.fail()
            case Require(relation):
                left, right = (f.int64(frame.size(s)) for s in (relation.left, relation.right))
                self._exits.fail_if(~holds(relation.comparison, left, right))
            case Check():
                self._exits.fail_if(~frame.number(*node.operands))
            case Within():
                frame.define_number(node.result, frame.number(*node.operands), node.horizon)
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

    def _branch(self, node: Node, step: Step) -> None:
        f = self._f
        if node in self._strips:
            strip, again = self._strips[node]
            with f.when(~strip.goes_on()):
                if strip.has_another is not False:
                    with f.when(strip.has_another):
                        self._exits.poll(again)
                        f.jump(again)
                self.steps(step.body)
            return
        condition = self._frame.number(*node.operands)
        with f.when(condition if node.op == If(True) else ~condition):
            self.steps(step.body)
        if node in self._batches:
            batches, loop, again = self._batches[node]
            with batches.run() as trips:
                for parameter, move in loop.moves.items():
                    self._registers[parameter].set(self._frame.number(parameter) + trips * move)
                f.jump(again)

    def _loop(self, node: Node, step: Step) -> None:
        """A poll enters the loop again, since memory may have changed under what it carries."""
        f, clock, loop = self._f, self._exits.clock, counted(step)
        self._prepare(node)
        again, header = f.label(), self._labels[node]
        is_stripped = loop is not None and loop.is_light and header_checkpoint(node) is not None
        if loop and not is_stripped:
            self._prepare_batches(loop, again)
        self._labels[node] = again
        self._jump(node, node.operands)
        f.place(again)
        self._arrays.enter_loop(node)
        clock.loop_depth += 1
        if loop and is_stripped:
            first = self._registers[loop.counter].get()
            self._strips[loop.branch] = Strip(self._frame, clock, loop, first), again
        self._labels[node] = header
        f.jump(header)
        self._arrive(node)
        if not is_stripped:
            clock.spend(scalar_nanoseconds(loop.trip if loop else step.body))
            self._poll_each_trip(node, again)
        self.steps(step.body)
        clock.loop_depth -= 1

    def _poll_each_trip(self, loop: Node, again: str) -> None:
        exits = self._exits
        if checkpoint := header_checkpoint(loop):
            self._polls[checkpoint] = again
        else:
            outer, exits.failed = exits.failed, exits.checkpoint(RESTART, [])
            exits.poll(again)
            exits.failed = outer

    def _prepare_batches(self, loop: Counted, again: str) -> None:
        """Of a nest, only the outermost loop that can be shared is."""
        may_share = thread_count() > 1 and loop.loop not in self._unshared
        if not may_share or (slabs := self._plan.slabs_of(loop)) is None:
            return
        self._unshared.update(step.work for step in walk(loop.trip))

        def write_trip(frame: WorkerFrame, exits: WorkerExits) -> None:
            arrays = WorkerSteps(frame, exits, self._plan, self._arrays.kernels)
            Body(frame, exits, self._plan, arrays)._trip(loop)

        batches = Batches(self._frame, self._exits.clock, self._arrays, loop, slabs, write_trip)
        self._batches[loop.branch] = batches, loop, again

    def _trip(self, loop: Counted) -> None:
        self._unshared.update(step.work for step in walk(loop.trip))
        self._prepare(loop.loop)
        self._exits.clock.loop_depth += 1
        self._exits.clock.spend(scalar_nanoseconds(loop.trip))
        self.steps(loop.trip)
        self._f.place(self._labels[loop.loop])

"""The code of a program's steps and control flow."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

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
from dy2st_ops.library.memory import Empty, EmptyLike, Load, StoreElement, StrideOf
from dy2st_ops.library.products import Matmul
from dy2st_ops.sizes import Size, at_most
from dy2st_ops.types import Array, sizes_in
from dy2st_runtime.native.kernels import elements
from dy2st_runtime.native.kernels.accumulators import Register
from dy2st_runtime.native.kernels.interface import Address, Launch
from dy2st_runtime.native.kernels.loops import fused_kernel
from dy2st_runtime.native.kernels.products import product_kernel
from dy2st_runtime.native.llvm.function import Module
from dy2st_runtime.native.llvm.types import F64, PTR
from dy2st_runtime.native.llvm.values import Val, select
from dy2st_runtime.native.main.boxing import Allocator, box_all, new_tuple, new_view, unboxed
from dy2st_runtime.native.main.frame import Frame
from dy2st_runtime.native.main.host_calls import callable_for
from dy2st_runtime.native.main.numbers import holds, scalar_code
from dy2st_runtime.native.plan.fusion import Kernel
from dy2st_runtime.native.plan.program import Plan, Step, works_on_memory
from dy2st_runtime.native.support import layout
from dy2st_runtime.native.support.lapack import lapack_loop
from dy2st_runtime.native.support.threads import thread_count
from dy2st_runtime.passes.aliases import is_memory
from dy2st_runtime.passes.checkpoints import header_checkpoint, may_fail

_NANOSECONDS_BETWEEN_POLLS = 5_000_000
_TRIP_NANOSECONDS, _HOST_NANOSECONDS = 5, 100_000


class Body:
    """Every way out puts its outcome, or null, into `result` and jumps to `done`."""

    def __init__(self, frame: Frame, plan: Plan, kernels: Module) -> None:
        self._frame, self._f, self._plan, self._kernels = frame, frame.f, plan, kernels
        self.done = frame.f.label()
        self.result = frame.f.variable(frame.f.null)
        self.interruption = frame.f.variable(frame.f.null)
        self._allocator = Allocator(frame)
        self._budget = frame.f.variable(_NANOSECONDS_BETWEEN_POLLS)
        self._labels: dict[Node, str] = {}
        self._registers: dict[Value, Register] = {}
        self._polls: set[Node | None] = set()
        self._loop_depth = 0
        self._blames = False
        self._failed = self._checkpoint(RESTART, [])

    def steps(self, steps: Sequence[Step]) -> None:
        outer = self._failed
        with self._frame.scope():
            for step in steps:
                if isinstance(step.work, Kernel):
                    self._kernel(step.work)
                else:
                    self._node(step.work, step)
                for owner in step.frees if step is not steps[-1] else ():
                    self._frame.release(owner)
        self._failed = outer

    def _node(self, node: Node, step: Step) -> None:
        f, frame = self._f, self._frame
        if self._blames and may_fail(node):
            self._failed = self._checkpoint(node, [] if works_on_memory(node) else node.operands)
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
                self._leave(number, node.operands)
            case Checkpoint(number):
                self._blames = number == BLAME
                self._failed = self._checkpoint(number, node.operands)
                if node in self._polls:
                    self._poll()
            case Fail():
                f.jump(self._failed)
            case Require(relation):
                left, right = (f.int64(frame.size(s)) for s in (relation.left, relation.right))
                self._fail_if(~holds(relation.comparison, left, right))
            case Check():
                self._fail_if(~frame.number(*node.operands))
            case _ if works_on_memory(node):
                self._memory_node(node)
            case _ if frame.windows.is_plain_view(node):
                self._take(node.result, new_view(frame, node.result), frame.error)
                frame.define_object(node.result, frame.slot(node.result).load(PTR), node.horizon)
            case _ if code := scalar_code(node):
                fail_if = self._fail_if if may_fail(node) else lambda condition: None
                element = code(fail_if, *map(frame.number, node.operands))
                frame.define_number(node.result, element, node.horizon)
            case Host() if loop := lapack_loop(node.op, node.operand_types):
                self._call_lapack(node, loop)
            case _:
                self._call_python(node)

    def _fail_if(self, condition: Val) -> None:
        self._f.leave_if(condition, self._failed)

    def _leave(self, number: int | Node, values: Sequence[Value]) -> None:
        frame = self._frame
        label = frame.keep(number)
        self._f.run("Py_IncRef", label)
        self.result.set(new_tuple(frame, [label, *box_all(frame, values)]))
        self._f.jump(self.done)

    def _checkpoint(self, number: int | Node, values: Sequence[Value]) -> str:
        label = self._f.label()
        with self._f.aside(label), self._frame.scope():
            self._leave(number, values)
        return label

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
        self._prepare(node)
        self._jump(node, node.operands)
        self._arrive(node)
        self._polls.add(header_checkpoint(node))
        if header_checkpoint(node) is None:
            outer, self._failed = self._failed, self._checkpoint(RESTART, [])
            self._poll()
            self._failed = outer
        self._loop_depth += 1
        self.steps(step.body)
        self._loop_depth -= 1

    def _spend(self, nanoseconds: Size) -> None:
        if self._loop_depth:
            self._budget.set(self._budget.get() - self._frame.size(nanoseconds))

    def _poll(self) -> None:
        f, left = self._f, self._budget.get() - _TRIP_NANOSECONDS
        self._budget.set(left)
        due, behind = f.label(), f.label()
        f.leave_if(left < 0, due)
        f.jump(behind)
        f.place(due)
        self._budget.set(_NANOSECONDS_BETWEEN_POLLS)
        self.interruption.set(f.call(PTR, "poll_signals"))
        self._fail_if(self.interruption.get() != 0)
        f.fall_into(behind)

    def _allocate(self, array: Value) -> None:
        if array in self._plan.objects:
            self._allocator.as_object(array, self._frame.error)
        elif array not in self._plan.without_memory:
            self._allocator.as_scratch(array)

    def _memory_node(self, node: Node) -> None:
        frame = self._frame
        match node.op:
            case Empty() | EmptyLike() if may_fail(node):
                self._allocator.as_object(node.result, self._after_exception())
            case Empty() | EmptyLike():
                self._allocate(node.result)
            case Matmul():
                self._allocate(node.result)
                self._launch(product_kernel(self._kernels, node, frame.windows))
            case Load():
                array, *positions = node.operands
                element = elements.load(self._address(array, positions), array.type.dtype)
                frame.define_number(node.result, element, node.horizon)
            case StoreElement():
                array, value, *positions = node.operands
                elements.store(self._address(array, positions), frame.number(value))
            case StrideOf(axis):
                [array] = node.operands
                stride = frame.windows.strides(array)[axis] * array.type.dtype.itemsize
                frame.define_number(node.result, self._f.int64(frame.size(stride)), node.horizon)

    def _address(self, array: Value, positions: Sequence[Value]) -> Val:
        frame = self._frame
        address, strides = frame.data(array), frame.windows.strides(array)
        for position, size, stride in zip(positions, array.type.shape, strides, strict=True):
            index = frame.size(position.type.size)
            if not at_most(0, position.type.size):
                index = select(index < 0, index + frame.size(size), index)
            address += index * frame.size(stride * array.type.dtype.itemsize)
        return address

    def _kernel(self, kernel: Kernel) -> None:
        frame = self._frame
        launch = fused_kernel(self._kernels, kernel, frame.windows)
        made = [value for statement in kernel.statements for value in statement.creates]
        scalars = [value for value in made if not is_memory(value)]
        for value in made:
            if is_memory(value):
                self._allocate(value)
            else:
                frame.define_memory(value, self._f.stack(16))
        for buffer in launch.scratch:
            self._allocator.as_scratch(buffer)
        self._launch(launch)
        for buffer in launch.scratch:
            frame.release(buffer)
        for value in scalars:
            frame.define_number(value, elements.load(frame.data(value), value.type.dtype), 0)
        for statement in kernel.statements:
            if statement.chunk_count:
                frame.define_symbol(statement.chunk_count, frame.size(launch.chunks))

    def _launch(self, launch: Launch) -> None:
        f, frame = self._f, self._frame
        block = f.stack(launch.size)
        for argument, offset in launch.arguments.items():
            if isinstance(argument, Address):
                (block + offset).store(frame.data(argument.value))
            elif isinstance(argument, Value):
                elements.store(block + offset, frame.number(argument))
            else:
                (block + offset).store(frame.size(argument))
        if launch.chunks == 1:
            f.run(f.symbol(launch.name), block, 0, 1)
        else:
            f.run("launch", f.symbol(launch.name), block, frame.size(launch.chunks), thread_count())
        self._spend(launch.nanoseconds)

    def _after_exception(self) -> str:
        """A label for an op that has raised, and whose failure the checkpoint takes."""
        label = self._f.label()
        with self._f.aside(label):
            self.interruption.set(self._f.call(PTR, "take_interruption"))
            self._f.jump(self._failed)
        return label

    def _take(self, owner: Value, reference: Val, failed: str) -> None:
        self._frame.own(owner, reference)
        self._f.leave_if(reference == 0, failed)

    def _python_result(self, node: Node) -> Val:
        f, frame = self._f, self._frame
        failed = self._after_exception() if may_fail(node) else frame.error
        arguments = new_tuple(frame, box_all(frame, node.operands))
        returned = f.call(PTR, "call_with", frame.keep(callable_for(node)), arguments)
        f.leave_if(returned == 0, failed)
        return returned

    def _call_lapack(self, node: Node, loop: tuple[int, int]) -> None:
        """A NaN may mean a failure, and then NumPy's own function tells."""
        f, frame = self._f, self._frame
        self._allocate(node.result)
        arrays = [*node.operands, node.result]
        sizes = [1, *map(frame.size, node.result.type.shape)]
        strides = [frame.size(8 * s) for array in arrays for s in frame.windows.strides(array)]
        tables = [*map(frame.data, arrays)], sizes, [0] * len(arrays) + strides
        function, data = map(f.imported, loop)
        f.run(function, *map(f.stack_of, tables), data)
        with f.when(frame.data(node.result).load(F64).is_nan()), frame.scope():
            f.run("Py_DecRef", self._python_result(node))

    def _call_python(self, node: Node) -> None:
        f, frame = self._f, self._frame
        returned = self._python_result(node)
        for position, result in enumerate(node.results):
            item = returned
            if len(node.results) > 1:
                item = (returned + (layout.TUPLE_ITEMS + 8 * position)).load(PTR)
            if is_memory(result):
                f.run("Py_IncRef", item)
                frame.own(result, item)
                frame.define_object(result, item, node.horizon)
            else:
                frame.define_number(result, unboxed(frame, result.type, item), node.horizon)
        f.run("Py_DecRef", returned)
        if isinstance(node.op, Host):
            self._check_shapes(node.results)
        self._spend(_HOST_NANOSECONDS)

    def _check_shapes(self, results: Sequence[Value]) -> None:
        frame = self._frame
        arrays: list[Any] = [result for result in results if isinstance(result.type, Array)]
        for array in arrays:
            for axis, size in enumerate(sizes_in(array.type)):
                actual = frame.field(frame.object(array), layout.SHAPE, axis)
                self._fail_if(actual != frame.size(size))

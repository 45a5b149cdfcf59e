"""The code of the steps that work on memory: kernels, products and single elements."""

from __future__ import annotations

from collections.abc import Sequence

from dy2st_ops.ir import Node, Value
from dy2st_ops.library.memory import Empty, EmptyLike, Load, StoreElement, StrideOf
from dy2st_ops.library.products import Matmul
from dy2st_ops.sizes import at_most
from dy2st_runtime.native.kernels import elements
from dy2st_runtime.native.kernels.elements import Element, Register
from dy2st_runtime.native.kernels.interface import Address, Argument, Launch
from dy2st_runtime.native.kernels.loops import fused_kernel
from dy2st_runtime.native.kernels.products import product_kernel
from dy2st_runtime.native.llvm.function import Module, Variable
from dy2st_runtime.native.llvm.values import Int, Val, select
from dy2st_runtime.native.main.boxing import Allocator
from dy2st_runtime.native.main.exits import Exits
from dy2st_runtime.native.main.frame import Frame
from dy2st_runtime.native.plan.fusion import Kernel
from dy2st_runtime.native.plan.program import Plan
from dy2st_runtime.native.plan.repetition import Repetition
from dy2st_runtime.native.plan.statements import Statement
from dy2st_runtime.native.support.threads import thread_count
from dy2st_runtime.passes.aliases import is_memory
from dy2st_runtime.passes.checkpoints import may_fail

_MOST_INLINED_COST = 12


class ArraySteps:
    def __init__(self, frame: Frame, exits: Exits, plan: Plan, kernels: Module) -> None:
        self._frame, self._f, self._exits = frame, frame.f, exits
        self._plan, self.kernels = plan, kernels
        self.inlines = False  # the tiny kernels, as a loop with short trips wants
        self._allocator = Allocator(frame)
        self._carried: dict[Node, tuple[Register, Variable]] = {}  # and whether it is there yet

    def carry(self, recurrences: Sequence[tuple[Node, Node]]) -> None:
        for load, store in recurrences:
            zero = elements.constant(self._f, load.result.type.dtype, 0)
            fresh = Register(self._f, zero), self._f.variable(False)
            self._carried[load] = self._carried.setdefault(store, fresh)

    def allocate(self, array: Value) -> None:
        if array in self._plan.objects and self._exits.clock.loop_depth:
            self._allocator.as_recycled_object(array)
        elif array in self._plan.objects:
            self._allocator.as_object(array, self._frame.error)
        elif array not in self._plan.without_memory:
            self._allocator.as_scratch(array)

    def _allocate_or_fail(self, array: Value) -> None:
        self._allocator.as_object(array, self._exits.after_exception())

    def memory_node(self, node: Node) -> None:
        frame = self._frame
        match node.op:
            case Empty() | EmptyLike() if may_fail(node):
                self._allocate_or_fail(node.result)
            case Empty() | EmptyLike():
                self.allocate(node.result)
            case Matmul():
                self.allocate(node.result)
                self.launch(product_kernel(self.kernels, node, frame.windows))
            case Load():
                frame.define_number(node.result, self._load(node), node.horizon)
            case StoreElement():
                self._store(node)
            case StrideOf(axis):
                [array] = node.operands
                stride = frame.windows.strides(array)[axis] * array.type.dtype.itemsize
                frame.define_number(node.result, self._f.int64(frame.size(stride)), node.horizon)

    def kernel(self, kernel: Kernel, repetition: Repetition | None = None) -> None:
        frame = self._frame
        is_inlined = self.inlines and not repetition and _is_tiny(kernel)
        module = self._f.module if is_inlined else self.kernels
        launch = fused_kernel(module, kernel, frame.windows, repetition)
        made = [value for statement in kernel.statements for value in statement.creates]
        scalars = [value for value in made if not is_memory(value)]
        for value in made:
            if is_memory(value):
                self.allocate(value)
            else:
                frame.define_memory(value, self._f.stack(16))
        for buffer in launch.scratch:
            self._allocator.as_scratch(buffer)
        if kernel.statements[0].combines_chunks and scalars:
            self._combine_chunks(kernel.statements[0], launch)
        else:
            self.launch(launch)
        for buffer in launch.scratch:
            frame.release(buffer)
        for value in scalars:
            frame.define_number(value, elements.load(frame.data(value), value.type.dtype), 0)
        for statement in kernel.statements:
            if statement.chunk_count:
                frame.define_symbol(statement.chunk_count, frame.size(launch.chunks))

    def _combine_chunks(self, statement: Statement, launch: Launch) -> None:
        """A short sum has had only one, whose total is the result."""
        frame, [totals] = self._frame, statement.reads
        first = elements.load(frame.data(totals.array), statement.value.dtype)
        elements.store(frame.data(statement.target.array), first)
        with self._f.when(frame.size(statement.sizes[0]) > 1), frame.scope():
            self.launch(launch)

    def _load(self, node: Node) -> Element:
        def from_memory() -> Element:
            address = self._address(node.operands[0], node.operands[1:])
            return elements.load(address, node.result.type.dtype)

        if node not in self._carried:
            return from_memory()
        register, is_there = self._carried[node]
        with self._f.when(~is_there.get()), self._frame.scope():
            register.set(from_memory())
        return register.get()

    def _store(self, node: Node) -> None:
        array, value, *positions = node.operands
        element = self._frame.number(value)
        elements.store(self._address(array, positions), element)
        if node in self._carried:
            register, is_there = self._carried[node]
            register.set(element)
            is_there.set(1)

    def _address(self, array: Value, positions: Sequence[Value]) -> Val:
        frame = self._frame
        address, strides = frame.data(array), frame.windows.strides(array)
        for position, size, stride in zip(positions, array.type.shape, strides, strict=True):
            index = frame.size(position.type.size)
            if not at_most(0, position.type.size):
                index = select(index < 0, index + frame.size(size), index)
            address = address.stepped(index, frame.size(stride * array.type.dtype.itemsize))
        return address

    def launch(self, launch: Launch) -> None:
        estimate = self._frame.size(launch.nanoseconds)
        self.run(launch, estimate)
        self._exits.clock.spend(estimate)

    def run(self, launch: Launch, estimate: Int, *, keeps_the_gil: bool = False) -> None:
        """Each way has a block of arguments of its own, which melts if the kernel is inlined."""
        f, frame = self._f, self._frame
        kernel, chunks = f.symbol(launch.name), frame.size(launch.chunks)
        arguments = {offset: self._argument(each) for each, offset in launch.arguments.items()}

        def block() -> Val:
            address = f.stack(launch.size)
            for offset, argument in arguments.items():
                elements.store(address + offset, argument)
            return address

        if launch.chunks == 1:
            f.run_inlined(launch.name, block(), 0, 1)
        elif isinstance(launch.chunks, int):
            self._run_in_chunks(kernel, block(), chunks, estimate, keeps_the_gil)
        else:
            with f.when(chunks == 1):
                f.run_inlined(launch.name, block(), 0, 1)
            with f.when(chunks != 1):
                self._run_in_chunks(kernel, block(), chunks, estimate, keeps_the_gil)

    def _argument(self, argument: Argument) -> Element:
        frame = self._frame
        if isinstance(argument, Address):
            return frame.data(argument.value)
        if isinstance(argument, Value):
            return frame.number(argument)
        return self._f.int64(frame.size(argument))

    def _run_in_chunks(
        self, kernel: Val, block: Val, chunks: Int, estimate: Int, keeps_the_gil: bool
    ) -> None:
        self._f.run("launch", kernel, block, chunks, estimate, thread_count(), keeps_the_gil)


def _is_tiny(kernel: Kernel) -> bool:
    """Whether it is one short loop, beside which a call would count."""
    is_flat = all(len(statement.sizes) <= 1 for statement in kernel.statements)
    return is_flat and kernel.cost <= _MOST_INLINED_COST

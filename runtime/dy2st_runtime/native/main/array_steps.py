"""The code of the steps that work on memory: kernels, products and single elements."""

from __future__ import annotations

from collections.abc import Sequence

from dy2st_ops.ir import Node, Value
from dy2st_ops.library.memory import Empty, EmptyLike, Load, StoreElement, StrideOf
from dy2st_ops.library.products import Matmul
from dy2st_ops.sizes import at_most
from dy2st_runtime.native.kernels import elements
from dy2st_runtime.native.kernels.interface import Address, Launch
from dy2st_runtime.native.kernels.loops import fused_kernel
from dy2st_runtime.native.kernels.products import product_kernel
from dy2st_runtime.native.llvm.function import Module
from dy2st_runtime.native.llvm.values import Val, select
from dy2st_runtime.native.main.boxing import Allocator
from dy2st_runtime.native.main.exits import Exits
from dy2st_runtime.native.main.frame import Frame
from dy2st_runtime.native.plan.fusion import Kernel
from dy2st_runtime.native.plan.program import Plan
from dy2st_runtime.native.support.threads import thread_count
from dy2st_runtime.passes.aliases import is_memory
from dy2st_runtime.passes.checkpoints import may_fail


class ArraySteps:
    def __init__(self, frame: Frame, exits: Exits, plan: Plan, kernels: Module) -> None:
        self._frame, self._f, self._exits = frame, frame.f, exits
        self._plan, self._kernels = plan, kernels
        self._allocator = Allocator(frame)

    def allocate(self, array: Value) -> None:
        if array in self._plan.objects and self._exits.loop_depth:
            self._allocator.as_recycled_object(array)
        elif array in self._plan.objects:
            self._allocator.as_object(array, self._frame.error)
        elif array not in self._plan.without_memory:
            self._allocator.as_scratch(array)

    def memory_node(self, node: Node) -> None:
        frame = self._frame
        match node.op:
            case Empty() | EmptyLike() if may_fail(node):
                self._allocator.as_object(node.result, self._exits.after_exception())
            case Empty() | EmptyLike():
                self.allocate(node.result)
            case Matmul():
                self.allocate(node.result)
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

    def kernel(self, kernel: Kernel) -> None:
        frame = self._frame
        launch = fused_kernel(self._kernels, kernel, frame.windows)
        made = [value for statement in kernel.statements for value in statement.creates]
        scalars = [value for value in made if not is_memory(value)]
        for value in made:
            if is_memory(value):
                self.allocate(value)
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

    def _address(self, array: Value, positions: Sequence[Value]) -> Val:
        frame = self._frame
        address, strides = frame.data(array), frame.windows.strides(array)
        for position, size, stride in zip(positions, array.type.shape, strides, strict=True):
            index = frame.size(position.type.size)
            if not at_most(0, position.type.size):
                index = select(index < 0, index + frame.size(size), index)
            address += index * frame.size(stride * array.type.dtype.itemsize)
        return address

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
        self._exits.spend(launch.nanoseconds)

"""A builder with the idioms of derived code."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dy2st.autodiff.reverse.variables import Assign, Read, Variable
from dy2st_ops.builder import Builder
from dy2st_ops.ir import Location, Node, Region, Value
from dy2st_ops.library.control import Block, If, Jump
from dy2st_ops.library.elementwise import Copy, Ufunc
from dy2st_ops.library.host import Effect, Host, Operand
from dy2st_ops.library.memory import Empty, Load, Store, StoreElement
from dy2st_ops.library.numbers import Arithmetic
from dy2st_ops.library.views import BroadcastTo
from dy2st_ops.op import Op
from dy2st_ops.sizes import Shape, Size
from dy2st_ops.types import Array, DType, Type, number

INT = number(int)


class Code(Builder):
    """An *operand* is a scalar or an array that has axes, as pointwise ops take them."""

    def __init__(self, location: Location | None = None) -> None:
        super().__init__([])
        self.location = location

    def read(self, variable: Variable) -> Value:
        return self.one(Read(variable))

    def read_size(self, variable: Variable) -> Size:
        size: Size = self.read(variable).type.size
        return size

    def assign(self, variable: Variable, value: Value) -> None:
        self.emit(Assign(variable), value)

    def step(self, counter: Variable, by: int) -> Size:
        """Gives the new value."""
        value = self.read_size(counter) + by
        self.assign(counter, self.size(value))
        return value

    def is_less(self, left: Size, right: Size) -> Value:
        return self.one(Arithmetic("lt"), self.size(left), self.size(right))

    def zero(self, dtype: DType) -> Value:
        return self.constant(dtype.type(0))

    def empty(self, dtype: DType, shape: Shape) -> Value:
        return self.one(Empty(dtype), *map(self.size, shape))

    def filled(self, memory: Value, operand: Value) -> Value:
        self.emit(Store() if memory.type.shape else StoreElement(), memory, operand)
        return memory

    def cleared(self, memory: Value) -> Value:
        return self.filled(memory, self.zero(memory.type.dtype))

    def zeros(self, dtype: DType, shape: Shape) -> Value:
        """An operand."""
        return self.cleared(self.empty(dtype, shape)) if shape else self.zero(dtype)

    def operand(self, memory: Value) -> Value:
        return memory if memory.type.shape else self.one(Load(), memory)

    def copied(self, memory: Value) -> Value:
        """An operand that later writes leave alone."""
        return self.one(Copy("K") if memory.type.shape else Load(), memory)

    def add(self, left: Value, right: Value) -> Value:
        return self.one(Ufunc(np.add), left, right)

    def add_into(self, memory: Value, operand: Value) -> None:
        self.filled(memory, self.add(self.operand(memory), operand))

    def shadow_view(self, op: Op, shadow: Value, *sizes: Value) -> Value:
        """The part of a shadow that stands for a view. It stays writable."""
        return shadow if isinstance(op, BroadcastTo) else self.one(op, shadow, *sizes)

    def dense(self, operand: Value) -> Value:
        """The same values in a writable array of their own, as a variable wants them."""
        is_view = operand.op is not None and operand.op.is_view
        return self.one(Copy("C"), operand) if is_view else operand

    def call(
        self,
        function: Callable[..., Any],
        *operands: Value,
        returns: Sequence[Type] = (),
        effect: Effect = Effect.NONE,
    ) -> list[Value]:
        arguments = tuple(map(Operand, range(len(operands))))
        return self.emit(Host(function, arguments, {}, tuple(returns), effect), *operands)

    def branch(self, condition: Value, if_true: Code, if_false: Code) -> None:
        block = Node(Block(), [], location=self.location)
        arm = Region([], [*if_true.nodes, _jump(block)])
        test = Node(If(True), [condition], region=arm, location=self.location)
        block.region = Region([], [test, *if_false.nodes, _jump(block)])
        self.nodes.append(block)

    def restart_unless(self, condition: Value, otherwise: Code, loop: Node) -> None:
        assert loop.region is not None
        again = Node(Jump(), list(loop.region.parameters), target=loop)
        arm = Region([], [*otherwise.nodes, again])
        self.nodes.append(Node(If(False), [condition], region=arm, location=self.location))

    def repeat(self, loop: Node, body: Sequence[Node], goes_on: Value) -> None:
        """Make `loop` run `body` once, and again while its value `goes_on` holds."""
        block = Node(Block(), [], region=Region([], [loop]), location=self.location)
        test = Node(If(False), [goes_on], region=Region([], [_jump(block)]))
        loop.region = Region([], [*body, test, _jump(loop)])
        self.nodes.append(block)


def _jump(target: Node) -> Node:
    return Node(Jump(), [], target=target)


def is_array(value: Value) -> bool:
    return isinstance(value.type, Array)

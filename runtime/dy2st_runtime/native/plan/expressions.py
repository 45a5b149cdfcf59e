"""One element of a value, with the deferred values inlined in it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from dy2st_ops.ir import Node, Value
from dy2st_ops.library.elementwise import Iota
from dy2st_ops.library.indexing import Gather
from dy2st_ops.sizes import Shape, Size, at_most, product_of
from dy2st_ops.types import Array
from dy2st_runtime.native.own_ops import Overlay
from dy2st_runtime.native.plan.domains import (
    aligned,
    dense_array,
    loops_over,
)
from dy2st_runtime.native.plan.laziness import Laziness
from dy2st_runtime.native.plan.statements import (
    Access,
    Apply,
    Expr,
    Overlaid,
    Position,
    Read,
    Statement,
    Uniform,
    expressions_in,
)
from dy2st_runtime.native.plan.windows import Axes, Windows

_FEW_PASSES = 8


class Expressions:
    def __init__(self, windows: Windows, laziness: Laziness) -> None:
        self._windows, self._laziness = windows, laziness
        self._known: dict[tuple[Value, Axes], Expr] = {}
        self._dense_copies: dict[Value, Value] = {}

    def forget(self) -> None:
        """The next ones share nothing with those so far."""
        self._known.clear()

    def note_write(self) -> None:
        self.forget()
        self._dense_copies.clear()

    def access(self, value: Value, loops: Axes) -> Access:
        while value.node is not None and (axes := self._windows.axes_in_base(value)) is not None:
            value = value.node.operands[0]
            loops = aligned(tuple(None if a is None else loops[a] for a in axes), value)
        return Access(self._windows.canonical(value), loops)

    def of(self, value: Value, outer: Axes) -> Expr:
        access = self.access(value, aligned(outer, value))
        key = access.array, access.loops
        if key not in self._known:
            base = access.array
            if not isinstance(base.type, Array):
                self._known[key] = Uniform(base.type.dtype, 0, base)
            elif base.node is not None and self._laziness.is_deferred(base):
                self._known[key] = self.computed(base.node, access.loops)
            else:
                access = access._replace(array=self._dense_copies.get(base, base))
                self._known[key] = Read(base.type.dtype, access.depth, access)
        return self._known[key]

    def computed(self, node: Node, loops: Axes) -> Expr:
        dtype = node.result.type.dtype
        if isinstance(node.op, Iota):
            return _position(loops[0], node.result.type.size)
        if isinstance(node.op, Overlay):
            return self._overlaid(node, loops)
        if isinstance(node.op, Gather):
            access = self.indexed(node.operands[0], node.operands[1:], loops)
            return Read(dtype, access.depth, access)
        operands = tuple(self.of(operand, loops) for operand in node.operands)
        depth = max(operand.depth for operand in operands)
        return Apply(dtype, depth, node.op, operands, node.location)

    def indexed(self, array: Value, indices: Sequence[Value], loops: Axes) -> Access:
        split = len(loops) - (array.type.ndim - len(indices))
        positions = tuple(self.of(index, loops[:split]) for index in indices)
        return Access(array, (*[None] * len(indices), *loops[split:]), positions)

    def _overlaid(self, node: Node, loops: Axes) -> Expr:
        """Trailing axes that it covers wholly are walked as any array's are."""
        x, below, *numbers = node.operands
        shape, starts = node.result.type.shape, [number.type.size for number in numbers]
        count = len(shape)
        while count > 1 and (starts[count - 1], shape[count - 1]) == (0, x.type.shape[count - 1]):
            count -= 1
        positions = tuple(map(_position, loops[:count], shape, starts))
        access = Access(x, (*[None] * count, *loops[count:]), positions)
        other = self.of(below, loops)
        return Overlaid(x.type.dtype, max(access.depth, other.depth), access, other)

    def set_aside(self, read: Access, user: Node, fastest: int | None = None) -> Statement:
        """Copy what a read walks, in the order of its loops, and have it read the copy."""
        array = read.array.type
        order = sorted(
            range(array.ndim), key=lambda a: (read.loops[a] == fastest, read.loops[a] or 0)
        )
        copy = dense_array(array.dtype, array.shape, order)
        self._known[read.array, read.loops] = Read(
            array.dtype, read.depth, Access(copy, read.loops)
        )
        sizes, loops = loops_over(array.shape, order)
        source = Read(array.dtype, len(sizes), Access(read.array, loops))
        return Statement(sizes, Access(copy, loops), source, user.location, creates=[copy])

    def packings(self, value: Expr, sizes: Shape, user: Node) -> Iterator[Statement]:
        """Copy a strided vector that the last loop walks again and again, and read the copy."""
        if len(sizes) < 2 or at_most(product_of(sizes[:-1]), _FEW_PASSES):
            return
        for read in reads_in(value):
            is_vector = {*read.loops} - {None} == {len(sizes) - 1} and not read.indices
            if not is_vector or read.array in self._dense_copies:
                continue
            stride = self._windows.strides(read.array)[read.loops.index(len(sizes) - 1)]
            if stride not in (0, 1):
                self.forget()
                copying = self.set_aside(read, user)
                self._dense_copies[read.array] = copying.target.array
                yield copying


def _position(loop: int | None, size: Size, start: Size = 0) -> Position:
    return Position(np.dtype(np.int64), 0 if loop is None else loop + 1, size, start)


def reads_in(value: Expr) -> list[Access]:
    return [expr.access for expr in expressions_in([value]) if isinstance(expr, Read)]

"""Turns straight-line code into statements, with the deferred values inlined."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from dy2st_ops.ir import Node, Value
from dy2st_ops.library.elementwise import Iota
from dy2st_ops.library.indexing import Gather, Scatter
from dy2st_ops.library.memory import Store
from dy2st_ops.library.reductions import Accumulate, ArgReduce, Reduce
from dy2st_ops.sizes import Shape, at_most, product_of
from dy2st_ops.types import Array
from dy2st_runtime.native.own_ops import ListTrue
from dy2st_runtime.native.plan.boxes import Boxes
from dy2st_runtime.native.plan.domains import (
    aligned,
    dense_array,
    domain_of,
    loops_over,
    memory_order,
)
from dy2st_runtime.native.plan.laziness import Laziness
from dy2st_runtime.native.plan.statements import (
    SHORT_AXIS,
    Access,
    Apply,
    Expr,
    Position,
    Read,
    Statement,
    Uniform,
    expressions_in,
)
from dy2st_runtime.native.plan.totals import order_for_registers, statements_of_total
from dy2st_runtime.native.plan.windows import Axes, Windows
from dy2st_runtime.passes.aliases import Aliases, written_by

_FEW_PASSES = 8


class Inliner:
    def __init__(
        self, run: Sequence[Node], windows: Windows, aliases: Aliases, boxes: Boxes
    ) -> None:
        self._run, self._windows, self._aliases, self._boxes = run, windows, aliases, boxes
        self._laziness = Laziness(run, windows, aliases)
        self._expressions: dict[tuple[Value, Axes], Expr] = {}
        self._dense_copies: dict[Value, Value] = {}

    def work(self) -> Iterator[Statement | Node]:
        for place, node in enumerate(self._run):
            targets = written_by(node)
            for target in targets:
                for due in self._laziness.due_before_writing(target, place):
                    yield from self._statements(due)
                    self._expressions.clear()
            if not self._laziness.is_fusable(node):
                yield node
            elif not self._laziness.defer(node):
                yield from self._statements(node)
            if targets:
                self._expressions.clear()
                self._dense_copies.clear()

    def _access(self, value: Value, loops: Axes) -> Access:
        while value.node is not None and (axes := self._windows.axes_in_base(value)) is not None:
            value = value.node.operands[0]
            loops = aligned(tuple(None if a is None else loops[a] for a in axes), value)
        return Access(self._windows.canonical(value), loops)

    def _expression(self, value: Value, outer: Axes) -> Expr:
        access = self._access(value, aligned(outer, value))
        key = access.array, access.loops
        if key not in self._expressions:
            base = access.array
            if not isinstance(base.type, Array):
                self._expressions[key] = Uniform(base.type.dtype, 0, base)
            elif base.node is not None and self._laziness.is_deferred(base):
                self._expressions[key] = self._computed(base.node, access.loops)
            else:
                access = access._replace(array=self._dense_copies.get(base, base))
                self._expressions[key] = Read(base.type.dtype, access.depth, access)
        return self._expressions[key]

    def _computed(self, node: Node, loops: Axes) -> Expr:
        dtype = node.result.type.dtype
        if isinstance(node.op, Iota):
            return Position(dtype, 0 if loops[0] is None else loops[0] + 1, node.result.type.size)
        if isinstance(node.op, Gather):
            access = self._indexed(node.operands[0], node.operands[1:], loops)
            return Read(dtype, access.depth, access)
        operands = tuple(self._expression(operand, loops) for operand in node.operands)
        depth = max(operand.depth for operand in operands)
        return Apply(dtype, depth, node.op, operands, node.location)

    def _indexed(self, array: Value, indices: Sequence[Value], loops: Axes) -> Access:
        split = len(loops) - (array.type.ndim - len(indices))
        positions = tuple(self._expression(index, loops[:split]) for index in indices)
        return Access(array, (*[None] * len(indices), *loops[split:]), positions)

    def _statements(self, node: Node) -> Iterator[Statement]:
        match node.op:
            case Store() | Scatter():
                yield from self._store(node)
            case Reduce() | ArgReduce() | Accumulate():
                yield from self._reduction(node)
            case ListTrue():
                buffer, mask = node.operands
                sizes, value = mask.type.shape, self._expression(mask, (0,))
                target, creates = Access(buffer, (None,)), [node.result]
                yield Statement(
                    sizes, target, value, node.location, node.op, frozenset([0]), creates
                )
            case _:
                array = node.result.type
                sizes, loops = loops_over(array.shape, memory_order(array))
                yield from self._packings(self._computed(node, loops), sizes, node)
                target, value = Access(node.result, loops), self._computed(node, loops)
                yield Statement(sizes, target, value, node.location, creates=[node.result])

    def _store(self, node: Node) -> Iterator[Statement]:
        array, value, *indices = node.operands
        shape = domain_of(node)
        order = range(len(shape)) if indices else memory_order(array.type)
        sizes, loops = loops_over(shape, order)
        target = self._indexed(array, indices, loops) if indices else self._access(array, loops)

        endangered = self._endangered(self._expression(value, loops), array, target)
        if endangered and all(_is_smaller(read, sizes) for read in endangered):
            self._expressions.clear()
            for read in endangered:
                yield self._set_aside(read, node)

        operands = []
        for operand in (self._expression(value, loops), *target.indices):
            if self._endangered(operand, array, target):
                copy = dense_array(operand.dtype, shape, order)
                yield Statement(sizes, Access(copy, loops), operand, node.location, creates=[copy])
                operand = Read(operand.dtype, len(sizes), Access(copy, loops))
            operands.append(operand)
        target = target._replace(indices=tuple(operands[1:]))
        yield Statement(sizes, target, operands[0], node.location, node.op if indices else None)

    def _endangered(self, operand: Expr, array: Value, target: Access) -> list[Access]:
        """The reads whose elements the store could change before they are read."""
        reads = [expr.access for expr in expressions_in([operand]) if isinstance(expr, Read)]
        is_one_to_one = not target.indices and not self._aliases.may_fold(array)
        others = [read for read in reads if read != target] if is_one_to_one else reads
        return [read for read in others if self._boxes.may_overlap(read.array, array)]

    def _set_aside(self, read: Access, user: Node, fastest: int | None = None) -> Statement:
        """Copy what a read walks, in the order of its loops, and have it read the copy."""
        array = read.array.type
        order = sorted(
            range(array.ndim), key=lambda a: (read.loops[a] == fastest, read.loops[a] or 0)
        )
        copy = dense_array(array.dtype, array.shape, order)
        self._expressions[read.array, read.loops] = Read(
            array.dtype, read.depth, Access(copy, read.loops)
        )
        sizes, loops = loops_over(array.shape, order)
        source = Read(array.dtype, len(sizes), Access(read.array, loops))
        return Statement(sizes, Access(copy, loops), source, user.location, creates=[copy])

    def _packings(self, value: Expr, sizes: Shape, user: Node) -> Iterator[Statement]:
        """Copy a strided vector that the last loop walks again and again, and read the copy."""
        if len(sizes) < 2 or at_most(product_of(sizes[:-1]), _FEW_PASSES):
            return
        for read in (expr.access for expr in expressions_in([value]) if isinstance(expr, Read)):
            is_vector = {*read.loops} - {None} == {len(sizes) - 1} and not read.indices
            if not is_vector or read.array in self._dense_copies:
                continue
            stride = self._windows.strides(read.array)[read.loops.index(len(sizes) - 1)]
            if stride not in (0, 1):
                self._expressions.clear()
                copying = self._set_aside(read, user)
                self._dense_copies[read.array] = copying.target.array
                yield copying

    def _tables_to_turn(
        self, x: Value, sizes: Shape, loops: Axes, axes: Sequence[int]
    ) -> list[Access]:
        """Between many points and a few centres, vectors are better laid across the centres than
        along a short last axis. Gives the arrays that must then be read transposed."""
        last = len(sizes) - 1
        if last < 2 or {loops[axis] for axis in axes} != {last}:
            return []
        if not at_most(sizes[last], SHORT_AXIS) or at_most(sizes[last - 1], 3):
            return []
        expressions = expressions_in([self._expression(x, loops)])
        across = [
            e.access for e in expressions if isinstance(e, Read) and last - 1 in e.access.loops
        ]
        are_tables = all(0 not in read.loops and not read.indices for read in across)
        return across if are_tables else []

    def _reduction(self, node: Node) -> Iterator[Statement]:
        [x], result = node.operands, node.result
        op: Any = node.op
        order, turned = memory_order(x.type), None
        if isinstance(op, Reduce):
            axes, kept = op.axes, op.result_axes(x.type.ndim)
            turned = order_for_registers(x.type, order, op)
            order = turned or order
        else:
            axes, order = (op.axis,), [*(a for a in order if a != op.axis), op.axis]
            kept = tuple(
                a for a in range(x.type.ndim) if isinstance(op, Accumulate) or a != op.axis
            )
        sizes, loops = loops_over(x.type.shape, order)
        may_turn = isinstance(op, Reduce) and not turned
        if may_turn and (tables := self._tables_to_turn(x, sizes, loops, axes)):
            self._expressions.clear()
            for table in tables:
                yield self._set_aside(table, node, fastest=len(sizes) - 2)
        elif not turned:
            yield from self._packings(self._expression(x, loops), sizes, node)
        reduced = frozenset(loop for axis in axes if (loop := loops[axis]) is not None)
        target = Access(result, tuple(None if axis is None else loops[axis] for axis in kept))
        value = self._expression(x, loops)
        whole = Statement(sizes, target, value, node.location, op, reduced, [result])
        whole.adds_plainly = bool(turned)
        yield from statements_of_total(whole, op.ufunc) if isinstance(op, Reduce) else [whole]


def _is_smaller(read: Access, sizes: Shape) -> bool:
    return not read.indices and len({*read.loops} - {None}) < len(sizes)

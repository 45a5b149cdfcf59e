"""The statements of a store, which must not change what it has yet to read."""

from __future__ import annotations

from collections.abc import Iterator

from dy2st_ops.ir import Node
from dy2st_ops.sizes import Shape
from dy2st_runtime.native.plan.boxes import Boxes
from dy2st_runtime.native.plan.domains import (
    dense_array,
    domain_of,
    loops_over,
    memory_order,
)
from dy2st_runtime.native.plan.expressions import Expressions, reads_in
from dy2st_runtime.native.plan.statements import (
    Access,
    Expr,
    Read,
    Statement,
    cost_in,
    expressions_in,
)

_MOST_SERIAL_COST = 8


def statements_of_store(node: Node, expressions: Expressions, boxes: Boxes) -> Iterator[Statement]:
    array, value, *indices = node.operands
    shape = domain_of(node)
    order = range(len(shape)) if indices else memory_order(array.type)
    sizes, loops = loops_over(shape, order)
    target = (
        expressions.indexed(array, indices, loops) if indices else expressions.access(array, loops)
    )

    def endangered_in(operand: Expr) -> list[Access]:
        is_one_to_one = not indices and boxes.is_plain(array)
        others = (read for read in reads_in(operand) if read != target or not is_one_to_one)
        return [read for read in others if boxes.may_overlap(read.array, array)]

    stored = expressions.of(value, loops)
    endangered = endangered_in(stored)
    if endangered and _can_read_ahead(stored, endangered, target, boxes):
        yield Statement(sizes, target, stored, node.location, reads_ahead=True)
        return
    if endangered and all(_is_smaller(read, sizes) for read in endangered):
        expressions.forget()
        yield from (expressions.set_aside(read, node) for read in endangered)

    operands = []
    for operand in (expressions.of(value, loops), *target.indices):
        if endangered_in(operand):
            copy = dense_array(operand.dtype, shape, order)
            yield Statement(sizes, Access(copy, loops), operand, node.location, creates=[copy])
            operand = Read(operand.dtype, len(sizes), Access(copy, loops))
        operands.append(operand)
    target = target._replace(indices=tuple(operands[1:]))
    yield Statement(sizes, target, operands[0], node.location, node.op if indices else None)


def _can_read_ahead(value: Expr, reads: list[Access], target: Access, boxes: Boxes) -> bool:
    """It saves a pass but rules out threads, so it is for stores that wait on memory."""
    cost = cost_in(expressions_in([value]))
    if target.indices or cost > _MOST_SERIAL_COST:
        return False
    walk_alike = all(read.loops == target.loops and not read.indices for read in reads)
    return walk_alike and all(boxes.is_ahead(read.array, target.array) for read in reads)


def _is_smaller(read: Access, sizes: Shape) -> bool:
    return not read.indices and len({*read.loops} - {None}) < len(sizes)

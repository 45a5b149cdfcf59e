"""Turns straight-line code into statements, with the deferred values inlined."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from dy2st_ops.ir import Node
from dy2st_ops.library.indexing import Scatter
from dy2st_ops.library.memory import Store
from dy2st_ops.library.reductions import Accumulate, ArgReduce, Reduce
from dy2st_runtime.native.own_ops import ListTrue
from dy2st_runtime.native.plan.boxes import Boxes
from dy2st_runtime.native.plan.domains import (
    loops_over,
    memory_order,
)
from dy2st_runtime.native.plan.expressions import Expressions
from dy2st_runtime.native.plan.laziness import Laziness
from dy2st_runtime.native.plan.reductions import statements_of_reduction
from dy2st_runtime.native.plan.statements import (
    Access,
    Statement,
)
from dy2st_runtime.native.plan.stores import statements_of_store
from dy2st_runtime.native.plan.windows import Windows
from dy2st_runtime.passes.aliases import Aliases, written_by


def work_of(
    run: Sequence[Node], windows: Windows, aliases: Aliases, boxes: Boxes
) -> Iterator[Statement | Node]:
    laziness = Laziness(run, windows, aliases)
    expressions = Expressions(windows, laziness)
    for place, node in enumerate(run):
        targets = written_by(node)
        for target in targets:
            for due in laziness.due_before_writing(target, place):
                yield from _statements(due, expressions, boxes)
                expressions.forget()
        if not laziness.is_fusable(node):
            yield node
        elif not laziness.defer(node):
            yield from _statements(node, expressions, boxes)
        if targets:
            expressions.note_write()


def _statements(node: Node, expressions: Expressions, boxes: Boxes) -> Iterator[Statement]:
    match node.op:
        case Store() | Scatter():
            yield from statements_of_store(node, expressions, boxes)
        case Reduce() | ArgReduce() | Accumulate():
            yield from statements_of_reduction(node, expressions)
        case ListTrue():
            buffer, mask = node.operands
            sizes, value = mask.type.shape, expressions.of(mask, (0,))
            target, creates = Access(buffer, (None,)), [node.result]
            yield Statement(sizes, target, value, node.location, node.op, frozenset([0]), creates)
        case _:
            array = node.result.type
            sizes, loops = loops_over(array.shape, memory_order(array))
            yield from expressions.packings(expressions.computed(node, loops), sizes, node)
            target, value = Access(node.result, loops), expressions.computed(node, loops)
            yield Statement(sizes, target, value, node.location, creates=[node.result])

"""Whose memory order a caller could find out. All other arrays may be laid out as is convenient."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from dy2st_ops.ir import Node, Program, Region, Value
from dy2st_ops.library.control import RESTART, Checkpoint, Exit, Fail, Jump, Loop
from dy2st_ops.library.host import Host
from dy2st_ops.library.indexing import Scatter
from dy2st_ops.library.memory import IsContiguous, StrideOf
from dy2st_ops.library.reductions import Reduce
from dy2st_ops.library.views import Reshape
from dy2st_ops.passing import passed_by
from dy2st_ops.types import Array, DType
from dy2st_runtime.passes.aliases import Aliases, is_fresh, root_of, written_by

_Leaving = Exit | Checkpoint
_SeeingOrder = _Leaving | Host | StrideOf | IsContiguous


def keeps_its_order(ufunc: np.ufunc, dtype: DType) -> bool:
    """In another order, one part of a product could overflow and another reach 0."""
    return ufunc is np.multiply and dtype.kind == "f"


def multiplies_in_memory_order(node: Node) -> bool:
    if not isinstance(node.op, Reduce) or len(node.op.axes) < 2:
        return False
    return keeps_its_order(node.op.ufunc, node.operands[0].type.dtype)


def _rounds_by_memory_order(node: Node) -> bool:
    """NumPy keeps a float16 total in float32 only along the fastest axis. Else it stalls early."""
    return isinstance(node.op, Reduce) and node.operands[0].type.dtype == np.float16


def _sees_order(node: Node) -> bool:
    depends_on_it = multiplies_in_memory_order(node) or _rounds_by_memory_order(node)
    return depends_on_it or isinstance(node.op, _SeeingOrder)


def _checkpoints_of_failures(region: Region, last: int = RESTART) -> Iterator[int]:
    """Behind a `fail`, Python may go on with code that the program no longer has."""
    for node in region.nodes:
        if isinstance(node.op, Checkpoint):
            last = node.op.number
        elif isinstance(node.op, Fail):
            yield last
        elif node.region is not None:
            yield from _checkpoints_of_failures(node.region, last)


def _strides_may_vary(value: Value) -> bool:
    """A new vector is always dense. A view of one axis, or what a jump passes, need not be."""
    if not isinstance(value.type, Array):
        return False
    return value.type.ndim > 1 or not is_fresh(value) or root_of(value) is not value


def _operands_with_a_say(node: Node) -> list[Value]:
    """Those that a result's order follows: not vectors, nor the matrices of a product."""
    prototypes = node.op.prototypes(*node.operand_types) or ()
    silent = {each.operand for each in prototypes if len({*each.axes} - {None}) < 2}
    return [value for position, value in enumerate(node.operands) if position not in silent]


def order_shows_in(program: Program) -> set[Value]:
    aliases = Aliases(program)
    private = program.private_exits - {*_checkpoints_of_failures(program.body)}
    nodes = [
        node
        for node in program.body.walk()
        if not (isinstance(node.op, _Leaving) and node.op.number in private)
    ]
    exposed = [value for node in nodes for value in written_by(node)]
    exposed += [value for node in nodes if isinstance(node.op, _Leaving) for value in node.operands]
    exposed_origins = {origin for value in exposed for origin in aliases.origins(value)}

    follows: dict[Value, list[Value]] = defaultdict(list)
    pending: list[Value] = []
    for node in nodes:
        if isinstance(node.op, Jump | Loop):
            for value, receiver in passed_by(node):
                follows[receiver].append(value)
        elif _sees_order(node):
            pending += node.operands
        elif node.op == Scatter(None):  # the order decides which of equal indices wins
            pending += node.operands[1:]
        elif isinstance(node.op, Reshape):  # which shares memory or not, by the order
            is_exposed = not exposed_origins.isdisjoint(aliases.origins(node.result))
            pending += node.operands[:1] if is_exposed else []
            follows[node.result].append(node.operands[0])
        else:
            pending += [node.operands[i] for i in node.op.retains(len(node.operands))]
            for result in node.results:
                follows[result] += _operands_with_a_say(node)

    shown: set[Value] = set()
    while pending:
        value = pending.pop()
        if value not in shown and _strides_may_vary(value):
            shown.add(value)
            pending += follows[value]
    return shown

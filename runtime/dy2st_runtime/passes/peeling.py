"""Which loops gain from a copy of their first trip before them.

With that copy in place, what does not change is a common subexpression, checks and all, and the
types of the later trips no longer have to cover those of the first.
"""

from __future__ import annotations

from collections.abc import Sequence

from dy2st_ops.ir import Node, Program, Value
from dy2st_ops.library.control import If, Loop
from dy2st_ops.library.elementwise import Pointwise, Ufunc
from dy2st_ops.library.indexing import Gather
from dy2st_ops.library.products import Matmul
from dy2st_ops.library.reductions import Reduce
from dy2st_ops.types import Array
from dy2st_runtime.passes.aliases import Aliases, is_memory, written_by

_MOST_NODES = 2000
_CHEAP_UFUNCS = ("add", "subtract", "multiply", "negative", "square", "absolute")


def straighten_loops(program: Program) -> Program:
    """Turn branches round, in place, so that a loop's one way back is its own last node."""
    for loop in [node for node in program.body.walk() if isinstance(node.op, Loop)]:
        assert loop.region is not None
        nodes, ways_back = loop.region.nodes, _ways_back(loop)
        for position, node in enumerate(nodes):
            if isinstance(node.op, If) and node.region and node.region.nodes[-1:] == ways_back:
                node.op = If(not node.op.when)
                nodes[position + 1 :], node.region.nodes = node.region.nodes, nodes[position + 1 :]
                break
    return program


def _ways_back(loop: Node) -> list[Node]:
    assert loop.region is not None
    return loop.region.jumps_to(loop)


def ends_in_its_only_way_back(loop: Node) -> bool:
    assert loop.region is not None
    return _ways_back(loop) == loop.region.nodes[-1:]


def can_be_peeled(loop: Node) -> bool:
    assert loop.region is not None
    return sum(1 for _ in loop.region.walk()) <= _MOST_NODES and ends_in_its_only_way_back(loop)


def repeats_array_work(loop: Node, aliases: Aliases) -> bool:
    """Whether every trip computes something that costs more than reading it would."""
    assert loop.region is not None
    written = {target for node in loop.region.walk() for target in written_by(node)}
    changing = set(loop.region.parameters)

    def changes(value: Value) -> bool:
        if value in changing:
            return True
        return is_memory(value) and any(aliases.may_alias(value, target) for target in written)

    for node in loop.region.nodes:
        is_pure = (
            not node.region and not node.op.is_ordered and not node.op.may_fail(*node.operand_types)
        )
        if not is_pure or any(map(changes, (*node.operands, *node.results))):
            changing.update(node.results)
        elif _is_costly(node):
            return True
    return False


def _is_costly(node: Node) -> bool:
    if isinstance(node.op, Pointwise):
        is_hard = isinstance(node.op, Ufunc) and node.op.ufunc.__name__ not in _CHEAP_UFUNCS
        return is_hard and isinstance(node.results[0].type, Array)
    return isinstance(node.op, Reduce | Gather | Matmul)


def settles_after_first_trip(first: Sequence[Value], second: Sequence[Value]) -> bool:
    """Whether an array enters with strides, or with axes that broadcast, that it then loses."""
    for before, after in zip((v.type for v in first), (v.type for v in second), strict=True):
        if isinstance(before, Array):
            ones = ([size == 1 for size in array.shape] for array in (before, after))
            if next(ones) != next(ones) or before.known_strides[-1:] != after.known_strides[-1:]:
                return True
    return False

"""An `arrange` whose order is known becomes a plain copy, or a view if nothing has to move."""

from __future__ import annotations

from collections import Counter

from dy2st_ops.ir import Node, Program, Region, Value
from dy2st_ops.layouts import dense_order, is_dense_in
from dy2st_ops.library.elementwise import Copy, Pointwise
from dy2st_ops.library.memory import Arrange
from dy2st_ops.library.views import Transpose
from dy2st_runtime.passes.aliases import chain_of, is_fresh, root_of


def settle_arrangements(program: Program) -> Program:
    """In place. As with `laid_out`, the result's type has the last word on its strides."""
    settled = [
        (node, region)
        for region in program.body.regions()
        for node in region.nodes
        if isinstance(node.op, Arrange) and None not in node.result.type.known_strides
    ]
    if not settled:
        return program
    for node, _ in settled:
        node.operands = node.operands[:1]
    uses = Counter(operand for node in program.body.walk() for operand in node.operands)
    for node, region in settled:
        is_in_place = _can_take_over(node, region, uses)
        node.op = Transpose(tuple(range(node.result.type.ndim))) if is_in_place else Copy("C")
    return program


def _can_take_over(node: Node, region: Region, uses: Counter[Value]) -> bool:
    """Whether the operand is in the right order, in memory that nothing else will see."""
    [x] = node.operands
    root = root_of(x)
    if isinstance(root.op, Pointwise):
        return False  # it fuses with a copy
    is_own = is_fresh(root) and root.node in region.nodes and all(uses[v] == 1 for v in chain_of(x))
    return is_own and is_dense_in(x.type, dense_order(node.result.type))

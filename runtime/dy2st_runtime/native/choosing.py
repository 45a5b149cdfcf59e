"""A branch between a few cheap scalars becomes a choice, which no processor can mispredict."""

from __future__ import annotations

from typing import Any

from dy2st_ops.ir import Node, Program, Value
from dy2st_ops.library.control import Block, If
from dy2st_ops.library.elementwise import Cast, Select, Ufunc
from dy2st_ops.library.memory import StoreElement
from dy2st_ops.library.numbers import Arithmetic, Constant, SizeOf, ToNumber, ToScalar, Undefined
from dy2st_ops.op import Op, op
from dy2st_ops.types import Type
from dy2st_runtime.native.kernels.ufuncs import cost_of
from dy2st_runtime.passes.aliases import is_memory
from dy2st_runtime.passes.checkpoints import may_fail

_MOST_COST = 8  # of both arms together


@op
class Choose(Op):
    """The first of two numbers or scalars if a bool is true, and else the second."""

    type: Type

    def infer(self, *operands: Type) -> Type:
        return self.type

    def kernel(self, condition: bool, first: Any, second: Any) -> Any:
        return first if condition else second


def choose_without_branching(program: Program) -> Program:
    """In place, and from the inside out."""
    for region in reversed(program.body.regions()):
        region.nodes = [new for node in region.nodes for new in _flattened(node) or [node]]
    return program


def _flattened(block: Node) -> list[Node] | None:
    if not isinstance(block.op, Block) or not block.region or any(map(is_memory, block.results)):
        return None
    nodes = block.region.nodes
    place = next((place for place, node in enumerate(nodes) if node.region), None)
    branch = nodes[place or 0]
    if place is None or not isinstance(branch.op, If) or branch.region is None:
        return None
    arms = [branch.region.nodes, nodes[place + 1 :]][:: 1 if branch.op.when else -1]
    if any(arm[-1].target is not block for arm in arms):
        return None

    def choice(result: Value, *options: Value) -> Node:
        result.node = Node(Choose(result.type), [*branch.operands, *options], [result])
        result.node.horizon = block.horizon
        return result.node

    stores = _same_store([arm[-2] for arm in arms if len(arm) > 1])
    work = [node for arm in arms for node in arm[: -2 if stores else -1]]
    if sum(map(_cost, work)) > _MOST_COST:
        return None
    columns = zip(block.results, *(arm[-1].operands for arm in arms), strict=True)
    ending = [choice(*column) for column in columns]
    if stores:
        array, value, *positions = stores[0].operands
        stored = Value(value.type)
        ending.append(choice(stored, *(store.operands[1] for store in stores)))
        ending.append(Node(StoreElement(), [array, stored, *positions]))
    return [*nodes[:place], *work, *ending]


def _same_store(nodes: list[Node]) -> list[Node]:
    """Both, if they are two stores to one element."""
    if len(nodes) != 2 or not all(isinstance(node.op, StoreElement) for node in nodes):
        return []
    one, other = ((node.operands[0], *node.operand_types[2:]) for node in nodes)
    return nodes if one == other else []


def _cost(node: Node) -> float:
    """Without end for what must not run on the other arm's path."""
    kinds = Constant | Undefined | SizeOf | Arithmetic | ToNumber | ToScalar | Choose
    is_harmless = isinstance(node.op, kinds | Ufunc | Cast | Select) and not may_fail(node)
    if not is_harmless or any(map(is_memory, (*node.operands, *node.results))):
        return float("inf")
    is_free = isinstance(node.op, Constant | Undefined)
    return 0 if is_free else cost_of(node.op, [operand.type.dtype for operand in node.operands])

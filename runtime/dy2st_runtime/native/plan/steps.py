"""A step of a plan: one kernel, or one node with the steps of its region."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from dy2st_ops.ir import Node, Value
from dy2st_ops.library.memory import Empty, EmptyLike, Load, StoreElement, StrideOf
from dy2st_ops.library.products import Matmul
from dy2st_runtime.native.kernels.products import has_own_product
from dy2st_runtime.native.plan.fusion import Kernel


@dataclass(eq=False, slots=True)
class Step:
    work: Kernel | Node
    body: list[Step] = field(default_factory=list)
    needs: set[Value] = field(default_factory=set)  # owners of memory
    frees: list[Value] = field(default_factory=list)  # once it is over

    @property
    def made(self) -> list[Value]:
        if isinstance(self.work, Node):
            return self.work.results
        return [value for statement in self.work.statements for value in statement.creates]


def walk(steps: Sequence[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        yield from walk(step.body)


def works_on_memory(node: Node) -> bool:
    """Whether its code takes arrays as pointers, where other nodes take objects."""
    if isinstance(node.op, Matmul):
        return has_own_product(node)
    if isinstance(node.op, EmptyLike):
        return None not in node.result.type.known_strides
    return isinstance(node.op, Load | StoreElement | StrideOf | Empty)

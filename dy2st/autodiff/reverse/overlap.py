"""NumPy copies one vector to another without a buffer, and may then read what it has just written.

That takes two different strides. The reverse of a store counts on all being read first.
"""

from __future__ import annotations

from dy2st.autodiff.reverse.memory import Memory
from dy2st.autodiff.reverse.structure import Span
from dy2st_ops.ir import Node, Value
from dy2st_ops.library.memory import Store
from dy2st_ops.library.views import Index, Slice
from dy2st_ops.sizes import Size
from dy2st_ops.types import Array
from dy2st_runtime.passes.aliases import root_of


def may_read_its_own_writes(node: Node, span: Span, memory: Memory) -> bool:
    if not isinstance(node.op, Store):
        return False
    if not all(isinstance(type_, Array) and type_.shape for type_ in node.operand_types):
        return False
    target, value = node.operands
    if len(target.type.shape) != 1 or not memory.may_alias(target, value):
        return False
    roots = root_of(target), root_of(value)
    if roots[0] is not roots[1] and all(map(span.is_older, roots)):
        return False  # they are checked to be apart
    stride = _stride(target)
    return stride is None or stride != _stride(value)


def _stride(vector: Value) -> tuple[int, Size] | None:
    """An axis of its root, and the step along that."""
    axis, step = len(vector.type.shape) - 1, 1
    while vector.node is not None and vector.node.op.is_view:
        match vector.node.op:
            case Slice(sliced) if sliced == axis:
                step = step * vector.node.operands[-1].type.size
            case Index(dropped):
                axis += dropped <= axis
            case Slice():
                pass
            case _:
                return None
        vector = vector.node.operands[0]
    return axis, step

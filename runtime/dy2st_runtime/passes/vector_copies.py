"""NumPy copies one vector to another without a buffer, and may then read what it has written."""

from __future__ import annotations

from dy2st_ops.ir import Node, Value
from dy2st_ops.library.memory import Store
from dy2st_ops.library.views import Index, Slice
from dy2st_ops.sizes import Size
from dy2st_ops.types import Array

READS_ITS_WRITES = "a store reads elements that it has written"


def may_show_overlap(node: Node) -> bool:
    """Whether it stores to a vector from an array that may have another stride."""
    if not isinstance(node.op, Store):
        return False
    target, value = node.operands
    if len(target.type.shape) != 1 or not (isinstance(value.type, Array) and value.type.shape):
        return False
    stride = _stride(target)
    return stride is None or stride != _stride(value)


def _stride(vector: Value) -> tuple[Value, int, Size] | Size | None:
    """In bytes, if its type tells. Else its root, an axis of that, and the step along it."""
    array: Array = vector.type
    if (known := array.known_strides[-1]) is not None:
        return known * array.dtype.itemsize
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
    return vector, axis, step

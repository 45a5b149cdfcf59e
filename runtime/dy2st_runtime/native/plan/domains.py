"""The shapes that statements loop over, and how loops and axes correspond."""

from __future__ import annotations

from collections.abc import Sequence

from dy2st_ops.ir import Node, Value
from dy2st_ops.layouts import Order, dense_strides
from dy2st_ops.library.elementwise import Pointwise
from dy2st_ops.library.indexing import Gather, Scatter, selected_shape
from dy2st_ops.result_orders import Prototype, kept_order
from dy2st_ops.sizes import Shape
from dy2st_ops.types import Array, DType
from dy2st_runtime.native.own_ops import Overlay
from dy2st_runtime.native.plan.windows import Axes

Mapped = Pointwise | Gather | Overlay  # each element of the result can be computed by itself


def domain_of(node: Node) -> Shape:
    """The shape that a fusable node loops over."""
    first = node.operands[0].type
    if isinstance(node.op, Scatter):
        return selected_shape(first, [index.type for index in node.operands[2:]])
    shape: Shape = (node.result.type if isinstance(node.op, Mapped) else first).shape
    return shape


def rank_of(shape: Shape) -> int:
    return sum(size != 1 for size in shape)


def proven_order(array: Array) -> Order | None:
    return kept_order(array.shape, [(array, Prototype(0, tuple(range(array.ndim))))])


def memory_order(array: Array) -> list[int]:
    return list(proven_order(array) or range(array.ndim))


def loops_over(shape: Shape, order: Sequence[int]) -> tuple[Shape, Axes]:
    """The size of each loop, and the loop of each axis. An axis of size 1 needs none."""
    walked = [axis for axis in order if shape[axis] != 1]
    loops = tuple(walked.index(axis) if axis in walked else None for axis in range(len(shape)))
    return tuple(shape[axis] for axis in walked), loops


def aligned(loops: Axes, operand: Value) -> Axes:
    """The loops of an operand that broadcasts to a result with these."""
    shape = operand.type.shape
    pairs = zip(shape, loops[len(loops) - len(shape) :], strict=True)
    return tuple(None if size == 1 else loop for size, loop in pairs)


def dense_array(dtype: DType, shape: Shape, order: Sequence[int] | None = None) -> Value:
    """Memory that the plan adds."""
    return Value(Array(dtype, shape, dense_strides(shape, order)))

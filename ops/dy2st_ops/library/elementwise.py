"""Ops that make each element of a new array from the same element of their operands.

Operands are scalars or arrays that have axes, and they broadcast. Promotion is explicit: a ufunc's
operands already have the dtypes of one of its loops.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from dy2st_ops.derivatives import UFUNC_GRADIENTS
from dy2st_ops.layouts import broadcast_axes, dense_order, dense_strides, is_dense_in
from dy2st_ops.op import Op, op
from dy2st_ops.relations import Comparison, Relation, Requirement
from dy2st_ops.result_orders import Prototype, aligned_axes
from dy2st_ops.sizes import Shape, Size, at_most, broadcast, differ, maximum
from dy2st_ops.types import Array, DType, Numeric, Strides, numeric

REUSED_BYTES = 256 * 1024  # NumPy reuses no smaller temporary


def broadcast_shapes(*shapes: Shape) -> Shape:
    if len(set(shapes)) == 1:
        return shapes[0]
    ndim = max(map(len, shapes))
    padded = [(1,) * (ndim - len(shape)) + shape for shape in shapes]
    return tuple(broadcast(*sizes) for sizes in zip(*padded, strict=True))


def shapes_broadcast(*shapes: Shape, error: type[Exception] = ValueError) -> Iterator[Requirement]:
    message = "operands could not be broadcast together"
    joint: Shape = ()
    for shape in shapes:
        for left, right in zip(reversed(joint), reversed(shape), strict=False):
            if left != right:
                relation = Relation(left, Comparison.BROADCASTS_WITH, right)
                yield Requirement(relation, message, error)
        joint = broadcast_shapes(joint, shape)


@functools.cache
def loop_dtypes(ufunc: np.ufunc, operands: tuple[DType | type, ...]) -> tuple[DType, ...]:
    """The dtypes, in and out, of the loop that NumPy picks. A type stands for a weak number."""
    resolved = ufunc.resolve_dtypes((*operands, *[None] * ufunc.nout))
    return tuple(np.dtype(dtype.str) for dtype in resolved)  # `long long` is `int64` too


class Pointwise(Op):
    def requires(self, *operands: Any, **_: Any) -> Iterator[Requirement]:
        return shapes_broadcast(*(operand.shape for operand in operands))

    def prototypes(self, *operands: Any, **_: Any) -> list[Prototype]:
        ndim = max((len(operand.shape) for operand in operands), default=0)
        return [
            Prototype(position, aligned_axes(operand.ndim, ndim))
            for position, operand in enumerate(operands)
            if isinstance(operand, Array)
        ]


@op
class Ufunc(Pointwise):
    ufunc: np.ufunc

    def infer(self, *operands: Numeric) -> Sequence[Numeric]:
        dtypes = loop_dtypes(self.ufunc, tuple(operand.dtype for operand in operands))
        shape = broadcast_shapes(*(operand.shape for operand in operands))
        return [numeric(dtype, shape) for dtype in dtypes[self.ufunc.nin :]]

    def kernel(self, *operands: Any) -> Any:
        return self.ufunc(*operands)

    def gradient(self, grad: Any, result: Any, *operands: Any) -> Sequence[Any] | None:
        rule = UFUNC_GRADIENTS.get(self.ufunc)
        return rule(grad, result, *operands) if rule else None


@op
class ReusingUfunc(Ufunc):
    """An operator, whose result NumPy writes into a large temporary of the other operand's shape.

    Here the result is new all the same, but it has that operand's memory order.
    """

    temporary: int  # its position

    def layout(self, result: Array, operands: Sequence[Any]) -> Strides:
        usual, temporary = super().layout(result, operands), operands[self.temporary]
        left, right = (operand.shape for operand in operands)
        size = temporary.size * temporary.dtype.itemsize
        if at_most(size, REUSED_BYTES - 1) or any(map(differ, left, right)):
            return usual
        usual_order = dense_order(replace(result, strides=usual))
        if usual_order and is_dense_in(temporary, usual_order):
            return usual
        order = dense_order(temporary)
        if order and left == right and at_most(REUSED_BYTES, size):
            return dense_strides(result.shape, order)
        return (None,) * result.ndim

    def kernel(self, *operands: Any) -> Any:
        temporary = operands[self.temporary]
        is_reused = operands[0].shape == operands[1].shape and temporary.nbytes >= REUSED_BYTES
        return self.ufunc(*operands, out=np.empty_like(temporary) if is_reused else None)


@op
class Select(Pointwise):
    def infer(self, condition: Numeric, chosen: Numeric, other: Numeric) -> Numeric:
        return numeric(chosen.dtype, broadcast_shapes(condition.shape, chosen.shape, other.shape))

    def kernel(self, condition: Any, chosen: Any, other: Any) -> Any:
        result = np.where(condition, chosen, other)
        return result if result.ndim else result[()]

    def gradient(self, grad: Any, result: Any, condition: Any, *arms: Any) -> Sequence[Any]:
        return 0, np.where(condition, grad, 0), np.where(condition, 0, grad)


@op
class Cast(Pointwise):
    dtype: DType

    def infer(self, x: Numeric) -> Numeric:
        return numeric(self.dtype, x.shape)

    def kernel(self, x: Any) -> Any:
        if x.ndim == 0:
            return x.astype(self.dtype)
        # An iterator lays its output out as a ufunc does; `astype` differs on broadcast views.
        result = np.nditer([x, None], ["zerosize_ok"], op_dtypes=[None, self.dtype]).operands[1]
        np.copyto(result, x, casting="unsafe")
        return result

    def gradient(self, grad: Any, result: Any, x: Any) -> Sequence[Any]:
        return [grad]


@op
class Promote(Cast):
    """A cast that is only read. A broadcast axis stays so, to have no say in a result's order."""

    def infer(self, x: Numeric) -> Array:
        return Array(self.dtype, x.shape, read_only=True)

    def layout(self, result: Array, operands: Sequence[Any]) -> Strides:
        [x] = operands
        repeating = broadcast_axes(x)
        core = tuple(1 if axis in repeating else size for axis, size in enumerate(x.shape))
        dense = super().layout(replace(result, shape=core), [replace(x, shape=core)])
        return tuple(0 if axis in repeating else stride for axis, stride in enumerate(dense))

    def kernel(self, x: Any) -> Any:
        core = x[tuple(slice(None if stride else 1) for stride in x.strides)]
        return np.broadcast_to(super().kernel(core), x.shape)


@op
class Copy(Pointwise):
    order: Literal["C", "K"]

    def infer(self, x: Array) -> Array:
        return Array(x.dtype, x.shape)

    def prototypes(self, x: Array) -> list[Prototype]:
        return [Prototype(0, tuple(range(x.ndim)), literal=True)] if self.order == "K" else []

    def kernel(self, x: Any) -> Any:
        return x.copy(self.order)

    def gradient(self, grad: Any, result: Any, x: Any) -> Sequence[Any]:
        return [grad]


@op
class Iota(Pointwise):
    """0, 1, 2 and so on, below a count."""

    def infer(self, count: Any) -> Array:
        size: Size = maximum(count.size, 0)
        return Array(np.dtype(np.int64), (size,))

    def kernel(self, count: int) -> Any:
        return np.arange(count, dtype=np.int64)

"""The matrix product."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dy2st_ops.library.elementwise import broadcast_shapes, shapes_broadcast
from dy2st_ops.op import Op, op
from dy2st_ops.relations import Requirement, equal
from dy2st_ops.result_orders import Prototype, aligned_axes
from dy2st_ops.types import Array


@op
class Matmul(Op):
    """Stacks of matrices of one dtype. The leading axes broadcast."""

    def infer(self, left: Array, right: Array) -> Array:
        batch = broadcast_shapes(left.shape[:-2], right.shape[:-2])
        return Array(left.dtype, (*batch, left.shape[-2], right.shape[-1]))

    def requires(self, left: Array, right: Array) -> Iterator[Requirement]:
        yield equal(left.shape[-1], right.shape[-2], "matmul: the inner sizes do not match")
        yield from shapes_broadcast(left.shape[:-2], right.shape[:-2])

    def prototypes(self, left: Array, right: Array) -> list[Prototype]:
        batch = max(left.ndim, right.ndim) - 2
        return [
            Prototype(position, (*aligned_axes(operand.ndim - 2, batch), None, None))
            for position, operand in enumerate((left, right))
        ]

    def kernel(self, left: Any, right: Any) -> Any:
        return np.matmul(left, right)

    def gradient(self, grad: Any, result: Any, left: Any, right: Any) -> Sequence[Any]:
        if right.ndim == 2 < left.ndim:
            # One product over all rows, where the general form would sum a stack of products.
            rows = math.prod(left.shape[:-1])
            flat = grad.reshape(rows, grad.shape[-1])
            return grad @ right.mT, left.reshape(rows, left.shape[-1]).mT @ flat
        return grad @ right.mT, left.mT @ grad

"""Indexing by int64 arrays, which address the leading axes and broadcast together.

A check before the op has shown each index to lie in `[-size, size)`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dy2st_ops.layouts import Order
from dy2st_ops.library.elementwise import broadcast_shapes, shapes_broadcast
from dy2st_ops.library.memory import Write
from dy2st_ops.library.views import shape_stretches_to
from dy2st_ops.op import Op, op
from dy2st_ops.relations import Requirement
from dy2st_ops.result_orders import Prototype, Sources, kept_order
from dy2st_ops.sizes import Shape, differ, symbol
from dy2st_ops.types import Array, Numeric


def selected_shape(x: Array, indices: Sequence[Array]) -> Shape:
    return broadcast_shapes(*(index.shape for index in indices)) + x.shape[len(indices) :]


def _indices_broadcast(indices: Sequence[Array]) -> Iterator[Requirement]:
    return shapes_broadcast(*(index.shape for index in indices), error=IndexError)


@op
class Gather(Op):
    def infer(self, x: Array, *indices: Array) -> Array:
        return Array(x.dtype, selected_shape(x, indices))

    def requires(self, x: Array, *indices: Array) -> Iterator[Requirement]:
        return _indices_broadcast(indices)

    def prototypes(self, x: Array, *indices: Array) -> list[Prototype]:
        # The other axes follow `x`. The selection's follow the indices only if they are alone.
        ndim = max(index.ndim for index in indices)
        rest = range(len(indices), x.ndim)
        prototypes = [Prototype(0, (*[None] * ndim, *rest), literal=True)]
        if any(differ(x.shape[axis], 1) for axis in rest):
            return prototypes
        for position, index in enumerate(indices, start=1):
            axes = (*[None] * (ndim - index.ndim), *range(index.ndim), *[None] * len(rest))
            prototypes.append(Prototype(position, axes))
        return prototypes

    def agreed_order(self, shape: Shape, sources: Sources) -> Order | None:
        (x, prototype), *indices = sources
        if all(x.shape[axis] == 1 for axis in prototype.axes if axis is not None):
            return kept_order(shape, sources)
        # The selection may or may not be alone, which does not matter with indices in C order.
        are_in_c_order = kept_order(shape, indices) == tuple(range(len(shape)))
        return kept_order(shape, sources[:1]) if are_in_c_order else None

    def kernel(self, x: Any, *indices: Any) -> Any:
        return x[indices]


@op
class Scatter(Write):
    """`x[indices] = value`, where the last of equal indices wins; or `combine.at(...)`."""

    combine: np.ufunc | None

    def requires(self, x: Array, value: Numeric, *indices: Array) -> Iterator[Requirement]:
        yield from _indices_broadcast(indices)
        yield from shape_stretches_to(value.shape, selected_shape(x, indices))

    def kernel(self, x: Any, value: Any, *indices: Any) -> None:
        value, *positions = (
            operand.copy() if np.may_share_memory(operand, x) else operand
            for operand in (value, *indices)
        )
        if self.combine is None:
            x[tuple(positions)] = value
        else:
            self.combine.at(x, tuple(positions), value)


@op
class Nonzero(Op):
    """The positions at which a 1-d mask is true. Their number is a new symbol."""

    def infer(self, mask: Array) -> Array:
        return Array(np.dtype(np.int64), (symbol(),))

    def prototypes(self, mask: Array) -> list[Prototype]:
        return []

    def kernel(self, mask: Any) -> Any:
        return mask.nonzero()[0]

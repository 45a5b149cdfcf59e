"""Ops that repeat an array up to a shape known only at run time, and the one that undoes that."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dy2st_ops.library.views import shape_from, shape_stretches_to, sizes_are_valid
from dy2st_ops.op import Op, op
from dy2st_ops.relations import Requirement, at_least
from dy2st_ops.result_orders import Prototype
from dy2st_ops.sizes import Shape, if_negative
from dy2st_ops.types import Array, Number


def padded(shape: Shape, ndim: int) -> Shape:
    return (1,) * (ndim - len(shape)) + shape


class _NewInCOrder(Op):
    def prototypes(self, *operands: Any, **_: Any) -> list[Prototype]:
        return []


@op
class Expand(_NewInCOrder):
    """A broadcast copy. A size of -1 keeps the size that the axis has."""

    @staticmethod
    def _shape(shape: Shape, wanted: Sequence[Any]) -> Shape:
        new = len(wanted) - len(shape)
        if new < 0:
            raise ValueError(f"cannot expand {len(shape)} axes to a shape of {len(wanted)}")
        kept = zip(wanted[new:], shape, strict=True)
        return (*wanted[:new], *(if_negative(size, own, size) for size, own in kept))

    def infer(self, x: Array, *sizes: Number) -> Array:
        return Array(x.dtype, self._shape(x.shape, shape_from(sizes)))

    def requires(self, x: Array, *sizes: Number) -> Iterator[Requirement]:
        wanted = shape_from(sizes)
        yield from (at_least(size, -1, "a size must be -1, or 0 or more") for size in wanted)
        yield from sizes_are_valid(wanted[: len(wanted) - x.ndim])
        yield from shape_stretches_to(x.shape, self._shape(x.shape, wanted))

    def kernel(self, x: Any, *sizes: int) -> Any:
        shape: Any = self._shape(x.shape, sizes)
        return np.broadcast_to(x, shape).copy()

    def gradient(self, grad: Any, result: Any, x: Any, *sizes: Any) -> Sequence[Any]:
        return [grad]


@op
class Tile(_NewInCOrder):
    def infer(self, x: Array, *repeats: Number) -> Array:
        ndim = max(x.ndim, len(repeats))
        pairs = zip(padded(x.shape, ndim), padded(shape_from(repeats), ndim), strict=True)
        return Array(x.dtype, tuple(size * repeat for size, repeat in pairs))

    def requires(self, x: Array, *repeats: Number) -> Iterator[Requirement]:
        return sizes_are_valid(shape_from(repeats))

    def kernel(self, x: Any, *repeats: int) -> Any:
        return np.asarray(np.tile(x, repeats), order="C")

    def gradient(self, grad: Any, result: Any, x: Any, *repeats: Any) -> Sequence[Any]:
        if not result.ndim:
            return [grad]
        pairs = zip(padded(repeats, result.ndim), padded(x.shape, result.ndim), strict=True)
        tiles = grad.reshape([size for pair in pairs for size in pair])
        return [tiles.sum(tuple(range(0, tiles.ndim, 2)))]


@op
class ReduceAs(_NewInCOrder):
    """Sums away what a broadcast from the given shape would have added, in the same dtype."""

    def infer(self, x: Array, *sizes: Number) -> Array:
        if len(sizes) > x.ndim:
            raise ValueError(f"cannot reduce {x.ndim} axes to a shape of {len(sizes)}")
        return Array(x.dtype, shape_from(sizes))

    def requires(self, x: Array, *sizes: Number) -> Iterator[Requirement]:
        return shape_stretches_to(shape_from(sizes), x.shape)

    def kernel(self, x: Any, *sizes: int) -> Any:
        axes = tuple(axis for axis, size in enumerate(padded(sizes, x.ndim)) if size == 1)
        total = np.add.reduce(x, axes, x.dtype, keepdims=True)
        return np.asarray(total, order="C").reshape(sizes)

    def gradient(self, grad: Any, result: Any, x: Any, *sizes: Any) -> Sequence[Any]:
        return [grad]

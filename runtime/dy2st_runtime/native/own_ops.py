"""Ops that only lowered programs have."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from dy2st_ops.library.elementwise import Pointwise
from dy2st_ops.library.memory import Write
from dy2st_ops.library.reductions import Reduce
from dy2st_ops.library.views import shape_from
from dy2st_ops.op import Op, op
from dy2st_ops.sizes import symbol
from dy2st_ops.types import Array, Number, Numeric, Scalar


@op
class ListTrue(Write):
    """Writes the positions at which a mask is true to the start of a buffer, and counts them."""

    def infer(self, buffer: Array, mask: Array) -> Number:
        return Number(int, symbol())

    def kernel(self, buffer: Any, mask: Any) -> int:
        [positions] = mask.nonzero()
        buffer[: len(positions)] = positions
        return len(positions)


@op
class CompareMagnitude(Pointwise):
    """`comparison(abs(z), limit)` for complex numbers, which their squares nearly always decide."""

    COMPARISONS: ClassVar = (np.less, np.less_equal, np.greater, np.greater_equal)

    comparison: np.ufunc

    def infer(self, z: Array, limit: Scalar) -> Array:
        return Array(np.dtype(bool), z.shape)

    def kernel(self, z: Any, limit: Any) -> Any:
        return self.comparison(np.absolute(z), limit)


@op
class Overlay(Op):
    """The part of `x` that has a start and a size on each axis. Beyond `x`, `below` shows."""

    def infer(self, x: Array, below: Numeric, *numbers: Number) -> Array:
        return Array(x.dtype, shape_from(numbers[x.ndim :]))

    def kernel(self, x: Any, below: Any, *numbers: int) -> Any:
        starts, shape = numbers[: x.ndim], numbers[x.ndim :]
        result = np.full(shape, below)
        part = x[tuple(slice(max(start, 0), None) for start in starts)]
        place = result[tuple(slice(max(-start, 0), None) for start in starts)]
        common = tuple(map(slice, map(min, part.shape, place.shape)))
        place[common] = part[common]
        return result


@op
class SumOfProducts(Reduce):
    """A sum that NumPy leaves to BLAS, which adds its terms plainly."""

"""Ops that only lowered programs have."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from dy2st_ops.library.elementwise import Pointwise
from dy2st_ops.library.memory import Write
from dy2st_ops.library.reductions import Reduce
from dy2st_ops.op import op
from dy2st_ops.sizes import symbol
from dy2st_ops.types import Array, Number, Scalar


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
class SumOfProducts(Reduce):
    """A sum that NumPy leaves to BLAS, which adds its terms plainly."""

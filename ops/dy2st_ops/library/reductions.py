"""Ops that combine elements along axes. The operand already has the result's dtype."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dy2st_ops.derivatives import cumprod_gradient, products_of_the_others, sums_from_the_end
from dy2st_ops.library.views import spliced
from dy2st_ops.op import Op, op
from dy2st_ops.relations import Requirement, at_least
from dy2st_ops.result_orders import Prototype
from dy2st_ops.types import Array, Numeric, numeric


@op
class Reduce(Op):
    ufunc: np.ufunc
    axes: tuple[int, ...]
    keepdims: bool

    def result_axes(self, ndim: int) -> tuple[int | None, ...]:
        """The operand's axis under each of the result's, or None under one that was reduced."""
        axes = (None if axis in self.axes else axis for axis in range(ndim))
        return tuple(axis for axis in axes if self.keepdims or axis is not None)

    def infer(self, x: Array) -> Numeric:
        axes = self.result_axes(x.ndim)
        return numeric(x.dtype, tuple(1 if axis is None else x.shape[axis] for axis in axes))

    def requires(self, x: Array) -> Iterator[Requirement]:
        if self.ufunc.identity is None:
            message = f"zero-size array to reduction operation {self.ufunc.__name__}"
            yield from (at_least(x.shape[axis], 1, message) for axis in self.axes)

    def prototypes(self, x: Array) -> list[Prototype]:
        return [Prototype(0, self.result_axes(x.ndim))]

    def kernel(self, x: Any) -> Any:
        return self.ufunc.reduce(x, self.axes, x.dtype, keepdims=self.keepdims)

    def gradient(self, grad: Any, result: Any, x: Any) -> Sequence[Any] | None:
        if not self.keepdims and result.ndim:
            grad, result = np.expand_dims(grad, self.axes), np.expand_dims(result, self.axes)
        match self.ufunc:
            case np.add:
                return [grad]
            case np.multiply:
                return [grad * products_of_the_others(x, self.axes)]
            case np.maximum | np.minimum | np.fmax | np.fmin:
                chosen = x == result
                ties = np.sum(chosen, self.axes, dtype=x.dtype, keepdims=True)
                return [np.where(chosen, grad / ties, 0)]
        return None


@op
class ArgReduce(Op):
    """The first position of the largest or the smallest element. NaN beats all."""

    largest: bool
    axis: int

    def infer(self, x: Array) -> Numeric:
        return numeric(np.dtype(np.int64), spliced(x.shape, self.axis))

    def requires(self, x: Array) -> list[Requirement]:
        return [at_least(x.shape[self.axis], 1, "attempt to search an empty sequence")]

    def prototypes(self, x: Array) -> list[Prototype]:
        return []

    def kernel(self, x: Any) -> Any:
        return x.argmax(self.axis) if self.largest else x.argmin(self.axis)


@op
class Accumulate(Op):
    """Running results along one axis."""

    ufunc: np.ufunc
    axis: int

    def infer(self, x: Array) -> Array:
        return Array(x.dtype, x.shape)

    def prototypes(self, x: Array) -> list[Prototype]:
        return [Prototype(0, tuple(range(x.ndim)))]

    def kernel(self, x: Any) -> Any:
        return self.ufunc.accumulate(x, self.axis, x.dtype)

    def gradient(self, grad: Any, result: Any, x: Any) -> Sequence[Any] | None:
        if self.ufunc is np.multiply:
            return [cumprod_gradient(grad, result, x, self.axis)]
        return [sums_from_the_end(grad, self.axis)] if self.ufunc is np.add else None

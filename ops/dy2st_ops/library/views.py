"""Ops whose result shares the memory of their first operand."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from dy2st_ops.layouts import dense_strides, reshape_must_copy, reshaped_strides
from dy2st_ops.op import Op, op
from dy2st_ops.relations import Requirement, at_least, equal, indexes, stretches_to
from dy2st_ops.sizes import Shape, Size, differ, minimum, product_of
from dy2st_ops.types import Array, DType, Strides

_T = TypeVar("_T")


def shape_from(sizes: Sequence[Any]) -> Shape:
    """The shape that int operands spell."""
    return tuple(size.size for size in sizes)


def sizes_are_valid(shape: Shape) -> Iterator[Requirement]:
    return (at_least(size, 0, "negative dimensions are not allowed") for size in shape)


def shape_stretches_to(shape: Shape, target: Shape) -> Iterator[Requirement]:
    message = "could not broadcast the array to the required shape"
    for size, wanted in zip(reversed(shape), reversed(target), strict=False):
        yield stretches_to(size, wanted, message)


def spliced(items: Sequence[_T], axis: int, *new: _T) -> tuple[_T, ...]:
    return (*items[:axis], *new, *items[axis + 1 :])


def _scaled(stride: Size | None, factor: Size) -> Size | None:
    return None if stride is None else stride * factor


class View(Op):
    is_view = True


def _reshaped(x: Array, shape: Shape) -> Array:
    return Array(x.dtype, shape, read_only=x.read_only)


@op
class Slice(View):
    """`length` elements of one axis, `step` apart, from `start`. They all lie inside it."""

    axis: int

    def infer(self, x: Array, start: Any, length: Any, step: Any) -> Array:
        return _reshaped(x, spliced(x.shape, self.axis, length.size))

    def layout(self, result: Array, operands: Sequence[Any]) -> Strides:
        x, _, _, step = operands
        return spliced(x.strides, self.axis, _scaled(x.strides[self.axis], step.size))

    def kernel(self, x: Any, start: int, length: int, step: int) -> Any:
        stop = start + length * step
        along = slice(start, stop if stop >= 0 else None, step) if length else slice(0, 0)
        return x[(slice(None),) * self.axis + (along,)]


@op
class Index(View):
    """One position of an axis, which goes away. A negative one counts from the end."""

    axis: int

    def infer(self, x: Array, index: Any) -> Array:
        return _reshaped(x, spliced(x.shape, self.axis))

    def requires(self, x: Array, index: Any) -> list[Requirement]:
        return [indexes(index.size, x.shape[self.axis])]

    def layout(self, result: Array, operands: Sequence[Any]) -> Strides:
        return spliced(operands[0].strides, self.axis)

    def kernel(self, x: Any, index: int) -> Any:
        return x[(slice(None),) * self.axis + (index, ...)]


@op
class Transpose(View):
    """The operand's axes in a new order. None makes a new axis of size 1."""

    axes: tuple[int | None, ...]

    def infer(self, x: Array) -> Array:
        return _reshaped(x, tuple(1 if axis is None else x.shape[axis] for axis in self.axes))

    def layout(self, result: Array, operands: Sequence[Any]) -> Strides:
        return tuple(0 if axis is None else operands[0].strides[axis] for axis in self.axes)

    def kernel(self, x: Any) -> Any:
        moved = x.transpose([axis for axis in self.axes if axis is not None])
        return moved[(*(None if axis is None else slice(None) for axis in self.axes), ...)]


@op
class Reshape(View):
    """The elements in C order under a new shape: a view if strides allow it, and else a copy."""

    def infer(self, x: Array, *sizes: Any) -> Array:
        return _reshaped(x, shape_from(sizes))

    def requires(self, x: Array, *sizes: Any) -> Iterator[Requirement]:
        yield from sizes_are_valid(shape_from(sizes))
        message = "cannot reshape the array into a shape of another size"
        yield equal(x.size, product_of(shape_from(sizes)), message)

    def layout(self, result: Array, operands: Sequence[Any]) -> Strides:
        if (strides := reshaped_strides(operands[0], result.shape)) is not None:
            return strides
        if reshape_must_copy(operands[0], result.shape):
            return dense_strides(result.shape)
        return (None,) * result.ndim

    def kernel(self, x: Any, *sizes: int) -> Any:
        return x.reshape(sizes)

    def gradient(self, grad: Any, result: Any, x: Any, *sizes: Any) -> Sequence[Any]:
        return [np.reshape(grad, x.shape)]


@op
class BroadcastTo(View):
    def infer(self, x: Array, *sizes: Any) -> Array:
        if len(sizes) < x.ndim:
            raise ValueError("cannot broadcast an array to a shape with fewer axes")
        return Array(x.dtype, shape_from(sizes), read_only=True)

    def requires(self, x: Array, *sizes: Any) -> Iterator[Requirement]:
        yield from sizes_are_valid(shape_from(sizes))
        yield from shape_stretches_to(x.shape, shape_from(sizes))

    def layout(self, result: Array, operands: Sequence[Any]) -> Strides:
        x = operands[0]
        kept = [
            0 if size == 1 else stride if size == wanted or differ(size, 1) else None
            for size, stride, wanted in zip(
                x.shape, x.strides, result.shape[result.ndim - x.ndim :], strict=True
            )
        ]
        return (*[0] * (result.ndim - x.ndim), *kept)

    def kernel(self, x: Any, *sizes: int) -> Any:
        return np.broadcast_to(x, sizes)

    def gradient(self, grad: Any, result: Any, x: Any, *sizes: Any) -> Sequence[Any]:
        return [grad]


@op
class Protect(BroadcastTo):
    """To the array's own shape, so only read-only. Even an axis of size 1 keeps its stride."""

    def infer(self, x: Array, *sizes: Any) -> Array:
        return Array(x.dtype, x.shape, read_only=True)

    def requires(self, x: Array, *sizes: Any) -> Iterator[Requirement]:
        return iter(())

    def layout(self, result: Array, operands: Sequence[Any]) -> Strides:
        strides: Strides = operands[0].strides
        return strides

    def kernel(self, x: Any, *sizes: int) -> Any:
        view = x.view()
        view.flags.writeable = False
        return view


@op
class Diagonal(View):
    """The last two axes, walked together. Unlike `np.diagonal`, it can be written."""

    def infer(self, x: Array) -> Array:
        return _reshaped(x, (*x.shape[:-2], minimum(*x.shape[-2:])))

    def layout(self, result: Array, operands: Sequence[Any]) -> Strides:
        *outer, row, column = operands[0].strides
        return (*outer, None if row is None or column is None else row + column)

    def kernel(self, x: Any) -> Any:
        size = min(x.shape[-2:])
        return np.einsum("...ii->...i", x[..., :size, :size])


@op
class Reinterpret(View):
    """The same bytes as another dtype of the same size."""

    dtype: DType

    def infer(self, x: Array) -> Array:
        return replace(x, dtype=self.dtype, strides=None)

    def layout(self, result: Array, operands: Sequence[Any]) -> Strides:
        return tuple(operands[0].strides)

    def kernel(self, x: Any) -> Any:
        return x.view(self.dtype)


@op
class Component(View):
    """The real or the imaginary parts of a complex array."""

    imaginary: bool

    def infer(self, x: Array) -> Array:
        return replace(x, dtype=np.empty(0, x.dtype).real.dtype, strides=None)

    def layout(self, result: Array, operands: Sequence[Any]) -> Strides:
        return tuple(_scaled(stride, 2) for stride in operands[0].strides)

    def kernel(self, x: Any) -> Any:
        return x.imag if self.imaginary else x.real

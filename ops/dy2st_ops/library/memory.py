"""Ops that make, read and write memory, and those that ask about it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dy2st_ops.layouts import Order, is_dense_in
from dy2st_ops.library.views import shape_from, shape_stretches_to, sizes_are_valid
from dy2st_ops.op import Op, op
from dy2st_ops.relations import Requirement, indexes
from dy2st_ops.result_orders import Prototype, Sources, joined_order, kept_order
from dy2st_ops.sizes import Shape, at_most, product_of, symbols_of
from dy2st_ops.types import Array, DType, Number, Numeric, Scalar, number

_MOST_WORK: Any = 10_000  # for an exact test of overlap, which can take exponential time


class Write(Op):
    """Writes to its first operand. It reads all else first, so overlap does no harm."""

    def writes(self, count: int) -> Sequence[int]:
        return (0,)


def _positions_are_valid(x: Array, positions: Sequence[Any]) -> Iterator[Requirement]:
    return (indexes(i.size, size) for i, size in zip(positions, x.shape, strict=True))


class Allocation(Op):
    def may_fail(self, *operands: Any, **_: Any) -> bool:
        """Code may count on a `MemoryError` for a size that no array has had before."""
        shape = shape_from([size for size in operands if isinstance(size, Number)])
        names = (name for size in shape for name in symbols_of(size))
        is_any_int = any(name.least is None or name.bounds for name in names)
        return is_any_int or at_most(2**32, product_of(shape))

    def may_raise(self, *operands: Any, **_: Any) -> bool:
        return False


@op
class Empty(Allocation):
    dtype: DType

    def infer(self, *sizes: Number) -> Array:
        return Array(self.dtype, shape_from(sizes))

    def requires(self, *sizes: Number) -> Iterator[Requirement]:
        return sizes_are_valid(shape_from(sizes))

    def prototypes(self, *sizes: Number) -> list[Prototype]:
        return []

    def kernel(self, *sizes: int) -> Any:
        return np.empty(sizes, self.dtype)


@op
class EmptyLike(Allocation):
    """A new array in the memory order that its array operands agree on. Its sizes follow them."""

    dtype: DType

    @staticmethod
    def _shape(operands: Sequence[Array | Number]) -> Shape:
        return shape_from([size for size in operands if isinstance(size, Number)])

    def infer(self, *operands: Array | Number) -> Array:
        return Array(self.dtype, self._shape(operands))

    def requires(self, *operands: Array | Number) -> Iterator[Requirement]:
        return sizes_are_valid(self._shape(operands))

    def prototypes(self, *operands: Array | Number) -> list[Prototype]:
        return [
            Prototype(position, tuple(range(like.ndim)), literal=True)
            for position, like in enumerate(operands)
            if isinstance(like, Array)
        ]

    def agreed_order(self, shape: Shape, sources: Sources) -> Order | None:
        return joined_order(shape, sources)

    def kernel(self, *operands: Any) -> Any:
        count = len(operands) - operands[0].ndim
        likes, sizes = operands[:count], operands[count:]
        if count == 1:
            return np.empty_like(likes[0], self.dtype, shape=sizes)
        types = [Array(like.dtype, like.shape, like.strides) for like in likes]
        sources = list(zip(types, self.prototypes(*types), strict=True))
        order: Any = self.agreed_order(sizes, sources)
        return np.empty([sizes[axis] for axis in order], self.dtype).transpose(np.argsort(order))


@op
class Arrange(Op):
    """A copy of the first operand, laid out as NumPy's iterator would while it walks the others.

    For `einsum("ij,jk->ik", a, b)` it walks both along i, k and j. The copy has the leading axes,
    i and k, but the strides along j have a say in their order too.
    """

    def infer(self, x: Array, *walked: Array) -> Array:
        return Array(x.dtype, x.shape)

    def prototypes(self, x: Array, *walked: Array) -> list[Prototype]:
        axes = tuple(range(walked[0].ndim))
        return [Prototype(position + 1, axes) for position in range(len(walked))]

    def agreed_order(self, shape: Shape, sources: Sources) -> Order | None:
        summed = sources[0][0].ndim - len(shape)
        order = kept_order(shape + (1,) * summed, sources)
        return order and tuple(axis for axis in order if axis < len(shape))

    def kernel(self, x: Any, *walked: Any) -> Any:
        summed, defaults = [-1] * (walked[0].ndim - x.ndim), [None] * len(walked)
        options: dict[str, Any] = {
            "op_flags": [["readonly"]] * len(walked) + [["readwrite", "allocate"]],
            "op_dtypes": [*defaults, x.dtype],
            "op_axes": [*defaults, [*range(x.ndim), *summed]],
            "itershape": [*x.shape, *summed],
        }
        result = np.nditer([*walked, None], ["zerosize_ok", "reduce_ok"], **options).operands[-1]
        result[...] = x
        return result

    def gradient(self, grad: Any, result: Any, x: Any, *walked: Any) -> Sequence[Any]:
        return [grad]


@op
class Load(Op):
    """One element, at a position for each axis."""

    def infer(self, x: Array, *positions: Number) -> Scalar:
        return Scalar(x.dtype)

    def requires(self, x: Array, *positions: Number) -> Iterator[Requirement]:
        return _positions_are_valid(x, positions)

    def kernel(self, x: Any, *positions: int) -> Any:
        return x[positions]


@op
class StoreElement(Write):
    def requires(self, x: Array, value: Scalar, *positions: Number) -> Iterator[Requirement]:
        return _positions_are_valid(x, positions)

    def kernel(self, x: Any, value: Any, *positions: int) -> None:
        x[positions] = value


@op
class Store(Write):
    """Every element, from a value of the same dtype that broadcasts to the target.

    As in NumPy, one overlap does show: that of two vectors with different strides.
    """

    def requires(self, target: Array, value: Numeric) -> Iterator[Requirement]:
        return shape_stretches_to(value.shape, target.shape)

    def kernel(self, target: Any, value: Any) -> None:
        target[...] = value


@op
class StrideOf(Op):
    """The stride of one axis, in bytes."""

    axis: int

    def infer(self, x: Array) -> Number:
        return number(int)

    def kernel(self, x: Any) -> Any:
        return x.strides[self.axis]


@op
class IsContiguous(Op):
    """Whether an array is C-contiguous."""

    def infer(self, x: Array) -> Number:
        return number(bool)

    def fold(self, x: Array) -> bool | None:
        if is_dense_in(x):
            return True
        static = all(isinstance(size, int) for size in (*x.shape, *x.known_strides))
        return x.size == 0 if static else None

    def kernel(self, x: Any) -> Any:
        return x.flags.c_contiguous


def is_writable(x: Any) -> bool:
    """Whether it may be written, and surely has a place of its own for each element."""
    reach = x.itemsize
    for stride, size in sorted(zip(map(abs, x.strides), x.shape, strict=True)) if x.size else ():
        if size > 1 and stride < reach:
            return False
        reach += stride * (size - 1)
    return bool(x.flags.writeable)


@op
class IsWritable(Op):
    def infer(self, x: Array) -> Number:
        return number(bool)

    def kernel(self, x: Any) -> bool:
        return is_writable(x)


@op
class AreApart(Op):
    """Whether an array shares no element with another, or with those in a list."""

    def infer(self, x: Array, other: object) -> Number:
        return number(bool)

    def kernel(self, x: Any, other: Any) -> bool:
        if isinstance(other, list | tuple):
            return all(self.kernel(x, item) for item in other)
        try:
            return not (isinstance(other, np.ndarray) and np.shares_memory(x, other, _MOST_WORK))
        except np.exceptions.TooHardError:
            return False


@op
class SameObject(Op):
    """Python's `is`, on arrays and objects."""

    def infer(self, left: object, right: object) -> Number:
        return number(bool)

    def retains(self, count: int) -> Sequence[int]:
        return range(count)

    def kernel(self, left: object, right: object) -> bool:
        return left is right

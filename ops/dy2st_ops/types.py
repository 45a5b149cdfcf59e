"""The types of IR values. They keep apart what NumPy keeps apart: number, scalar and array."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from dy2st_ops.records import record
from dy2st_ops.sizes import Shape, Size, Symbol, as_symbol, product_of, symbol, symbols_of

DType: TypeAlias = np.dtype[Any]
Strides: TypeAlias = tuple[Size | None, ...]

_DTYPE_CODES = ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16")
DTYPES: tuple[DType, ...] = tuple(map(np.dtype, _DTYPE_CODES))
_DTYPE_NUMBERS = frozenset(dtype.num for dtype in DTYPES)

NUMBER_DTYPES: dict[type, DType] = {
    bool: np.dtype(np.bool_),
    int: np.dtype(np.int64),
    float: np.dtype(np.float64),
    complex: np.dtype(np.complex128),
}


def is_supported(dtype: DType) -> bool:
    return dtype.num in _DTYPE_NUMBERS and dtype.isnative and dtype.metadata is None


def fits_64_bits(number: int) -> bool:
    return -(2**63) <= number < 2**63


@record()
class Number:
    """A Python bool, int, float or complex. An int fits 64 bits, and `size` is its value."""

    kind: type
    size: Size | None = None

    @property
    def dtype(self) -> DType:
        return NUMBER_DTYPES[self.kind]

    @property
    def shape(self) -> Shape:
        return ()


@record()
class Scalar:
    """A NumPy scalar: a value, where a 0-d array is memory."""

    dtype: DType

    @property
    def shape(self) -> Shape:
        return ()


@record()
class Array:
    """An ndarray. `strides` count elements; only a specialised program knows any of them."""

    dtype: DType
    shape: Shape
    strides: Strides | None = None
    read_only: bool = False

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Size:
        return product_of(self.shape)

    @property
    def known_strides(self) -> Strides:
        return (None,) * self.ndim if self.strides is None else self.strides


@record()
class Object:
    """Any other Python object: a string, a list that grows, a random generator."""


Type: TypeAlias = Number | Scalar | Array | Object
Numeric: TypeAlias = Scalar | Array


def number(kind: type) -> Number:
    """The type of a Python number about which nothing else is known."""
    return Number(kind, symbol(least=None) if kind is int else None)


def numeric(dtype: DType, shape: Shape) -> Numeric:
    """What NumPy computes: an array, or a scalar where that would have no axes."""
    return Array(dtype, shape) if shape else Scalar(dtype)


def type_of(value: object) -> Type:
    """The exact type of a real value."""
    kind = type(value)
    if isinstance(value, np.ndarray) and kind is np.ndarray and is_supported(value.dtype):
        return Array(value.dtype, value.shape)
    if isinstance(value, np.generic) and kind is value.dtype.type and is_supported(value.dtype):
        return Scalar(value.dtype)
    if type(value) is int:
        return Number(int, value) if fits_64_bits(value) else Object()
    return Number(kind) if kind in NUMBER_DTYPES else Object()


def sizes_in(type_: Type) -> Shape:
    """The sizes that a value of this type shows at run time: its shape, or an int's value."""
    if isinstance(type_, Number):
        return () if type_.size is None else (type_.size,)
    return type_.shape if isinstance(type_, Array) else ()


def with_sizes(type_: Type, sizes: Sequence[Size]) -> Type:
    if isinstance(type_, Array):
        return replace(type_, shape=tuple(sizes), strides=None)
    return Number(int, sizes[0]) if sizes else type_


def map_sizes(type_: Type, function: Callable[[Size], Size]) -> Type:
    return with_sizes(type_, [function(size) for size in sizes_in(type_)])


def symbols_in(type_: Type) -> Iterator[Symbol]:
    strides = type_.strides or () if isinstance(type_, Array) else ()
    for size in (*sizes_in(type_), *strides):
        yield from symbols_of(size)


def named_sizes(type_: Type) -> Iterator[tuple[int, Symbol]]:
    """The positions in `sizes_in` that are a bare symbol. A symbol is defined at its first."""
    for position, size in enumerate(sizes_in(type_)):
        if (name := as_symbol(size)) is not None:
            yield position, name


def family(type_: Type) -> object:
    """Equal for two types exactly if they differ in sizes and strides alone."""
    if isinstance(type_, Array):
        return Array, type_.dtype.num, type_.ndim, type_.read_only
    return type_.kind if isinstance(type_, Number) else type_

"""What one variant of a program's machine code assumes of its inputs.

The first variant takes every size as it comes. A size that then changes becomes a symbol, so a
model's weights stay constant in the code while its batch does not. Sizes of 0 and 1 decide what
broadcasts, and have variants of their own until there are too many.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dy2st_ops.ir import Program
from dy2st_ops.layouts import dense_order, dense_strides, is_dense_in
from dy2st_ops.library.control import Loop
from dy2st_ops.library.numbers import Arithmetic
from dy2st_ops.records import record
from dy2st_ops.sizes import Size, Symbol, symbol, symbols_of
from dy2st_ops.types import Array, Number, Type, symbols_in
from dy2st_runtime.passes.aliases import changed_inputs, written_inputs

_EXACT_VARIANTS = 6  # behind these, one variant covers all that was seen
_COVERING_VARIANTS = 3  # and behind these, it assumes nothing
_QUICKER_BY_A_CONSTANT = ("floordiv", "mod", "lshift", "rshift", "and_", "xor")


@record()
class Signature:
    types: Sequence[Type]
    written: Sequence[int]
    changed: Sequence[int]  # by host calls too
    are_apart: bool  # no input that is changed shares memory with another

    def pairs_that_could_overlap(self) -> list[tuple[int, int]]:
        arrays = [position for position, type_ in enumerate(self.types) if isinstance(type_, Array)]
        return [(i, j) for i in self.changed for j in arrays if j not in self.changed or j > i]


class Specialiser:
    def __init__(self, program: Program) -> None:
        self.written, self._changed = written_inputs(program), changed_inputs(program)
        self._declared: list[Type] = [parameter.type for parameter in program.body.parameters]
        self._worth_knowing = set(_symbols_worth_knowing(program))
        self._seen: list[list[Type]] = []

    def can_be_native(self, inputs: Sequence[Any]) -> bool:
        """Whether the strides are whole elements."""
        for declared, value in zip(self._declared, inputs, strict=True):
            if isinstance(declared, Array) and value.size:
                axes = zip(value.strides, value.shape, strict=True)
                if any(size > 1 and stride % value.itemsize for stride, size in axes):
                    return False
        return True

    def signature_for(self, inputs: Sequence[Any]) -> Signature:
        observed = [*map(self._observed, self._declared, inputs)]
        self._seen.append(observed)
        count = len(self._seen)
        if count > _EXACT_VARIANTS + _COVERING_VARIANTS:
            types = [*map(_unassuming, self._declared)]
        else:
            is_exact = count <= _EXACT_VARIANTS
            alike = [s for s in self._seen if not is_exact or _pattern(s) == _pattern(observed)]
            join = _Join()
            types = [join.type(column) for column in zip(*alike, strict=True)]
        signature = Signature(types, self.written, self._changed, are_apart=True)
        pairs = signature.pairs_that_could_overlap()
        overlaps = any(np.may_share_memory(inputs[i], inputs[j]) for i, j in pairs)
        return replace(signature, are_apart=not overlaps)

    def _observed(self, declared: Type, value: Any) -> Type:
        if isinstance(declared, Array):
            strides = tuple(stride // value.itemsize for stride in value.strides)
            dense = dense_strides(value.shape)
            return Array(
                declared.dtype, value.shape, dense if value.flags.c_contiguous else strides
            )
        if isinstance(declared, Number) and declared.kind is int:
            matters = not self._worth_knowing.isdisjoint(symbols_of(declared.size))
            return Number(int, value if matters else symbol(least=None))
        return declared


def _symbols_worth_knowing(program: Program) -> Iterator[Symbol]:
    """Those that shape an array, and those that a loop divides by or takes bits from."""
    for node in program.body.walk():
        arrays = (result for result in node.results if isinstance(result.type, Array))
        yield from (name for array in arrays for name in symbols_in(array.type))
        for inner in node.region.walk() if node.region and isinstance(node.op, Loop) else ():
            if isinstance(inner.op, Arithmetic) and inner.op.function in _QUICKER_BY_A_CONSTANT:
                yield from symbols_in(inner.operands[1].type)


def _unassuming(type_: Type) -> Type:
    if isinstance(type_, Array):
        return Array(type_.dtype, tuple(symbol() for _ in type_.shape), (None,) * type_.ndim)
    return Number(int, symbol(None)) if isinstance(type_, Number) and type_.kind is int else type_


def _pattern(types: Sequence[Type]) -> object:
    arrays = [type_ for type_ in types if isinstance(type_, Array)]
    return [([min(size, 2) for size in a.shape], dense_order(a)) for a in arrays]  # type: ignore[type-var]


class _Join:
    """Sizes that have always been equal get one symbol."""

    def __init__(self) -> None:
        self._symbols: dict[tuple[Size, ...], Size] = {}

    def type(self, column: Sequence[Any]) -> Type:
        last: Type = column[-1]
        if isinstance(last, Number) and last.size is not None:
            sizes = tuple(number.size for number in column)
            if len(set(sizes)) == 1:
                return last
            return Number(int, self._symbols.get(sizes) or symbol(least=None))
        if not isinstance(last, Array):
            return last
        shape = tuple(map(self._size, zip(*(array.shape for array in column), strict=True)))
        for order in map(dense_order, column):
            if order is not None and all(is_dense_in(a, order) or not a.size for a in column):
                return Array(last.dtype, shape, dense_strides(shape, order))
        per_axis = (
            [array.strides[axis] for array in column if array.shape[axis] > 1 and array.size]
            for axis in range(last.ndim)
        )
        return Array(last.dtype, shape, tuple(map(_stride, per_axis)))

    def _size(self, sizes: tuple[Any, ...]) -> Size:
        if len(set(sizes)) == 1:
            return sizes[0]  # type: ignore[no-any-return]
        if sizes not in self._symbols:
            self._symbols[sizes] = symbol(least=min(*sizes, 2))
        return self._symbols[sizes]


def _stride(strides: Sequence[int]) -> Size | None:
    """From those that have meant something."""
    if len(set(strides)) <= 1:
        return strides[0] if strides else 1
    return symbol(least=1) if min(strides) > 0 else None

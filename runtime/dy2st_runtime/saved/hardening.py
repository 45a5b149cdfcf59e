"""Gives a program from a file the checks that native code takes for granted.

Nothing that the file says of sizes is believed: types are inferred again, and each op gets the
checks that it requires. Those that the file has too fall to the passes as duplicates.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dy2st_ops.ir import Node, Program, Region, Value
from dy2st_ops.library.control import Check
from dy2st_ops.library.elementwise import Iota, Ufunc
from dy2st_ops.library.host import Host
from dy2st_ops.library.indexing import Gather, Nonzero, Scatter
from dy2st_ops.library.memory import Empty
from dy2st_ops.library.numbers import (
    LONGEST_AXIS,
    Arithmetic,
    Constant,
    ToNumber,
    ToScalar,
    Undefined,
)
from dy2st_ops.library.reductions import Reduce
from dy2st_ops.library.views import BroadcastTo, Slice, Transpose
from dy2st_ops.op import Op
from dy2st_ops.relations import at_least
from dy2st_ops.sizes import (
    Size,
    as_symbol,
    at_most,
    if_negative,
    maximum,
    symbol,
)
from dy2st_ops.types import Array, Number, Object, Scalar, Type, map_sizes, number
from dy2st_runtime.passes.rewriter import Rewriter
from dy2st_runtime.passes.simplify import Exposure
from dy2st_runtime.saved.host_calls import doubted
from dy2st_runtime.saved.wary_builder import WaryBuilder

_OUT_OF_BOUNDS = "index is out of bounds"
_MOST_STEPS = 500_000  # inferring the types in nested loops takes several rounds at each level


def hardened(program: Program) -> Program:
    """For a program that the checker has accepted. Raises ValueError if it is out of bounds."""
    return _Hardener(Exposure(program)).program(program, _input_types(program.body.parameters))


def _input_types(inputs: Sequence[Value]) -> list[Type]:
    """Types that promise only what a call can check: constant sizes, and axes that are equal."""
    renamed: dict[Size, Size] = {}

    def axis(size: Size) -> Size:
        if isinstance(size, int) and 0 <= size <= LONGEST_AXIS:
            return size
        if (name := as_symbol(size)) is None:
            raise ValueError(f"an input has an axis of size {size}")
        return renamed.setdefault(size, symbol(name=name.name))

    def believed(type_: Type) -> Type:
        if isinstance(type_, Object):
            raise ValueError("an input is neither an array nor a number")
        return number(type_.kind) if isinstance(type_, Number) else map_sizes(type_, axis)

    return [believed(value.type) for value in inputs]


class _Hardener(Rewriter):
    def __init__(self, exposure: Exposure) -> None:
        super().__init__()
        self._exposure = exposure
        self._unchanging: set[Value] = set()  # arrays that keep the elements they were made with
        self.builder: WaryBuilder = WaryBuilder([])
        self._steps = 0

    def nested(self, region: Region) -> Region:
        outer = set(self.builder.vouched)
        built = super().nested(region)
        self.builder.vouched = outer
        return built

    def rewrite(self, node: Node, op: Op, operands: list[Value]) -> Sequence[Value]:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise ValueError(f"its types take more than {_MOST_STEPS:,} steps to infer")
        match op:
            case Undefined(type_):
                return [self._placeholder(type_)]
            case Host():
                op = doubted(op)
            case Slice(axis):
                x, *bounds = (operand.type for operand in operands)
                self._require_inside(x.shape[axis], *(bound.size for bound in bounds))
            case Gather():
                self._check_indices(operands[0], operands[1:])
            case Scatter():
                self._check_indices(operands[0], operands[2:])
        results = self.builder.apply(op, *operands)
        if not any(map(self._exposure.may_change, node.results)):
            self._unchanging.update(results)
        return results

    def _placeholder(self, type_: Type) -> Value:
        """A real value, since nothing shows that an undefined one is never read."""
        builder = self.builder
        if isinstance(type_, Array):
            sizes = [builder.constant(0)] * type_.ndim
            empty = builder.one(Empty(type_.dtype), *sizes)
            return builder.one(BroadcastTo(), empty, *sizes) if type_.read_only else empty
        if isinstance(type_, Scalar):
            return builder.constant(type_.dtype.type(0))
        return builder.constant(type_.kind() if isinstance(type_, Number) else None)

    def _require_inside(self, size: Size, start: Size, length: Size, step: Size) -> None:
        message = "a slice lies outside its array"
        self.builder.require(at_least(length, 0, message))
        self.builder.require(at_least(maximum(step, -step), 1, message))
        last = start + (length - 1) * step
        for position in (start, last):
            for margin in (position, size - 1 - position):
                self.builder.require(at_least(if_negative(length - 1, 0, margin), 0, message))

    def _check_indices(self, x: Value, indices: Sequence[Value]) -> None:
        """Where an index is known from how it was made, no kernel has to read it first."""
        for index, size in zip(indices, x.type.shape, strict=False):
            if (ends := self._ends_of(index)) is not None:
                for margin in (ends[0] + size, size - 1 - ends[1]):
                    unless_empty = if_negative(index.type.size - 1, 0, margin)
                    inside = at_least(unless_empty, 0, _OUT_OF_BOUNDS)
                    self.builder.require(replace(inside, error=IndexError))
            elif not self._is_from_a_mask(index, size):
                self._check_each(index, self.builder.size(size))

    def _ends_of(self, index: Value) -> tuple[Size, Size] | None:
        """The first and the last of consecutive ints, such as those by which `roll` gathers."""
        match index.node if index in self._unchanging else None:
            case Node(Iota()):
                return 0, index.type.size - 1
            case Node(Transpose(), [moved]):
                return self._ends_of(moved)
            case Node(Ufunc(np.subtract), [counted, shift]) if (by := _as_size(shift)) is not None:
                ends = self._ends_of(counted)
                return ends and (ends[0] - by, ends[1] - by)
        return None

    def _is_from_a_mask(self, index: Value, size: Size) -> bool:
        if index.node is None or not isinstance(index.op, Nonzero):
            return False
        return index in self._unchanging and at_most(index.node.operands[0].type.size, size)

    def _check_each(self, index: Value, size: Value) -> None:
        """In the very ops that capture uses, so that one of the two checks goes away."""
        one, to_int64 = self.builder.one, ToScalar(np.dtype(np.int64))
        above = one(Ufunc(np.greater_equal), index, one(to_int64, one(Arithmetic("neg"), size)))
        below = one(Ufunc(np.less), index, one(to_int64, size))
        every = Reduce(np.logical_and, tuple(range(index.type.ndim)), False)
        inside = one(ToNumber(bool), one(every, one(Ufunc(np.bitwise_and), above, below)))
        self.builder.emit(Check(IndexError, _OUT_OF_BOUNDS), inside)


def _as_size(scalar: Value) -> Size | None:
    """The value of an int64 scalar, where types tell it."""
    match scalar.node:
        case Node(Constant(value)):
            return int(value)
        case Node(ToScalar(), [Value(type=Number(size=size))]):
            return size
    return None

"""Gives a program from a file the checks that native code takes for granted.

Nothing that the file says of sizes is believed: types are inferred again, and each op gets the
checks that it requires. Those that the file has too fall to the passes as duplicates.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dy2st_ops.builder import Builder
from dy2st_ops.ir import Node, Program, Region, Value
from dy2st_ops.library.control import Check
from dy2st_ops.library.elementwise import Ufunc, shapes_broadcast
from dy2st_ops.library.host import Effect, Host, Unknown, leaves
from dy2st_ops.library.indexing import Gather, Scatter
from dy2st_ops.library.memory import Empty
from dy2st_ops.library.numbers import (
    LONGEST_AXIS,
    Arithmetic,
    SizeOf,
    ToNumber,
    ToScalar,
    Undefined,
    largest_magnitude,
)
from dy2st_ops.library.reductions import Reduce
from dy2st_ops.library.views import BroadcastTo, Slice
from dy2st_ops.op import Op
from dy2st_ops.relations import Comparison, Relation, Requirement, at_least
from dy2st_ops.sizes import (
    Application,
    Expression,
    Size,
    as_atom,
    as_symbol,
    if_negative,
    maximum,
    symbol,
    terms_of,
    weight_of,
)
from dy2st_ops.text.terms import MOST_ATOMS
from dy2st_ops.types import Array, Number, Object, Scalar, Type, map_sizes, number
from dy2st_runtime.passes.rewriter import Rewriter

_MOST_STEPS = 500_000  # inferring the types in nested loops takes several rounds at each level


def hardened(program: Program) -> Program:
    """For a program that the checker has accepted. Raises ValueError if it is out of bounds."""
    return _Hardener().program(program, _input_types(program.body.parameters))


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
    def __init__(self) -> None:
        super().__init__()
        self.builder: _WaryBuilder = _WaryBuilder([])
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
                op = _doubted(op)
            case Slice(axis):
                x, *bounds = (operand.type for operand in operands)
                self._require_inside(x.shape[axis], *(bound.size for bound in bounds))
            case Gather():
                self._check_indices(operands[0], operands[1:])
            case Scatter():
                self._check_indices(operands[0], operands[2:])
        return self.builder.apply(op, *operands)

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
        """In the very ops that capture uses, so that one of the two checks goes away."""
        one, to_int64 = self.builder.one, ToScalar(np.dtype(np.int64))
        for index, size in zip(indices, map(self.builder.size, x.type.shape), strict=False):
            least = one(to_int64, one(Arithmetic("neg"), size))
            above = one(Ufunc(np.greater_equal), index, least)
            below = one(Ufunc(np.less), index, one(to_int64, size))
            every = Reduce(np.logical_and, tuple(range(index.type.ndim)), False)
            inside = one(ToNumber(bool), one(every, one(Ufunc(np.bitwise_and), above, below)))
            self.builder.emit(Check(IndexError, "index is out of bounds"), inside)


class _WaryBuilder(Builder):
    """Proofs about a size hold only if it fits 64 bits, and its broadcasts agree."""

    def __init__(self, nodes: list[Node]) -> None:
        super().__init__(nodes)
        self.vouched: set[Size] = set()

    def require(self, requirement: Requirement) -> None:
        if not requirement.relation.verdict():
            super().require(requirement)

    def emit(self, op: Op, *operands: Value) -> list[Value]:
        op.map_sizes(self._vouch_for)
        results = super().emit(op, *operands)
        for size in (s for r in results if isinstance(r.type, Array) for s in r.type.shape):
            if isinstance(op, Host) or largest_magnitude(size) > LONGEST_AXIS:
                relation = Relation(size, Comparison.AT_MOST, LONGEST_AXIS)
                self.require(Requirement(relation, "an array is too large"))
        return results

    def _vouch_for(self, size: Size) -> Size:
        if size in self.vouched:
            return size
        if weight_of(size) > MOST_ATOMS:
            raise ValueError("a size is too large")
        self.vouched.add(size)
        for atom in (atom for product in terms_of(size) for atom in product):
            if isinstance(atom, Application):
                self._vouch_for_function(atom)
        if as_atom(size) is None and largest_magnitude(size) >= 2**63:
            self._compute_with_checks(size)
        return size

    def _vouch_for_function(self, atom: Application) -> None:
        for argument in atom.arguments:
            self._vouch_for(argument)
        if atom.function == "broadcast":
            for requirement in shapes_broadcast(*((part,) for part in atom.arguments)):
                self.require(requirement)

    def _compute_with_checks(self, size: Size) -> None:
        """`arithmetic` fails where an int overflows, and stays even if its result is not used."""
        terms = []
        for product, coefficient in terms_of(size).items():
            factors = [self.one(SizeOf(Expression({(atom,): 1}))) for atom in product]
            scale = [self.constant(coefficient)] if coefficient != 1 or not factors else []
            terms.append(self._combined("mul", [*factors, *scale]))
        self._combined("add", terms)

    def _combined(self, function: str, values: Sequence[Value]) -> Value:
        return functools.reduce(functools.partial(self.one, Arithmetic(function)), values)


class _CopyingHost(Host):
    """A call whose arrays are new, whether its function makes them so or not."""

    def kernel(self, *operands: Any) -> Any:
        returned = super().kernel(*operands)
        given = {id(leaf) for leaf in leaves(operands)}

        def own(value: Any) -> Any:
            is_array = isinstance(value, np.ndarray)
            is_shared = is_array and (id(value) in given or not value.flags.owndata)
            return value.copy("K") if is_shared else value

        return tuple(map(own, returned)) if len(self.results) > 1 else own(returned)


def _doubted(call: Host) -> Host:
    """The call, with only those claims about its results that a run checks."""

    def axis(size: Any) -> Any:
        return Unknown(size.number) if isinstance(size, Unknown) else size

    def believed(position: int, type_: Type) -> Type:
        if isinstance(type_, Number):
            any_int: Any = Unknown(-1 - position, least=None)
            return Number(int, any_int) if type_.kind is int else type_
        return map_sizes(type_, axis)

    results = tuple(believed(*pair) for pair in enumerate(call.results))
    if call.effect is not Effect.NONE:
        return replace(call, results=results)
    if Object() in results:
        return replace(call, results=results, effect=Effect.SHARES)
    return _CopyingHost(call.function, call.arguments, call.keywords, results)

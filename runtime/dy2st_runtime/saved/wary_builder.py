"""A builder for sizes that a file has spelled."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from dy2st_ops.builder import Builder
from dy2st_ops.ir import Node, Value
from dy2st_ops.library.elementwise import shapes_broadcast
from dy2st_ops.library.host import Host
from dy2st_ops.library.numbers import (
    LONGEST_AXIS,
    Arithmetic,
    SizeOf,
    largest_magnitude,
)
from dy2st_ops.op import Op
from dy2st_ops.relations import Comparison, Relation, Requirement
from dy2st_ops.sizes import (
    Application,
    Expression,
    Size,
    as_atom,
    terms_of,
    weight_of,
)
from dy2st_ops.text.terms import MOST_ATOMS
from dy2st_ops.types import Array


class WaryBuilder(Builder):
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

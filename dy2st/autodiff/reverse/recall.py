"""Gives the backward code the values of the forward run: as they are, made again, or taped."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from dy2st.autodiff.reverse.code import Code, is_array
from dy2st.autodiff.reverse.memory import Memory, arrays_written_by
from dy2st.autodiff.reverse.scopes import Scopes
from dy2st.autodiff.reverse.structure import Span
from dy2st.autodiff.reverse.tape import Additions, Holding, Tape
from dy2st_ops.builder import constant_of
from dy2st_ops.ir import Node, Value
from dy2st_ops.library.elementwise import Cast, Copy, Iota, Select, Ufunc
from dy2st_ops.library.indexing import Gather
from dy2st_ops.library.memory import Load
from dy2st_ops.library.numbers import COMPARISONS, Arithmetic, ToNumber, ToScalar
from dy2st_ops.library.views import Diagonal, Index, Reshape, Slice
from dy2st_ops.sizes import Expression, Shape, Size, Symbol, maximum, substitute, symbols_of
from dy2st_ops.types import Number, map_sizes
from dy2st_runtime.passes.checkpoints import may_fail

_DEEPEST = 6  # of the ops that make a value again
_QUICK_UFUNCS = (
    *(
        np.add,
        np.subtract,
        np.multiply,
        np.negative,
        np.square,
        np.absolute,
        np.maximum,
        np.minimum,
    ),
    *(np.less, np.less_equal, np.equal, np.not_equal, np.greater, np.greater_equal, np.remainder),
)


class _Source(NamedTuple):
    """A value as it is in front of a node."""

    value: Value
    site: Node
    changes: bool  # it is memory that may be written


def _is_quick(node: Node) -> bool:
    """Whether running an op again costs less than a trip to memory and back."""
    match node.op:
        case Ufunc(ufunc):
            return ufunc in _QUICK_UFUNCS
        case Arithmetic(function):
            return function in (*COMPARISONS, "add", "sub", "mul", "neg")
        case ToScalar() | ToNumber() | Cast() | Select() | Iota() | Load() | Gather():
            return not may_fail(node)
    return node.op.is_view


def _takes_no_more_room(node: Node) -> bool:
    """Whether no operand is larger than the result."""
    if isinstance(node.op, Gather):
        return bool(node.result.type.shape == node.operands[0].type.shape)
    if node.result.type.dtype.kind == "b" and node.operands[0].type.dtype.kind != "b":
        return False
    return not isinstance(node.op, Load | Slice | Index | Diagonal)


class Recall:
    """Each value is recalled once, in the scope that mirrors the place where it was made."""

    def __init__(
        self, span: Span, memory: Memory, scopes: Scopes, additions: Additions, tape: Tape
    ) -> None:
        self._span = span
        self._memory = memory
        self._scopes = scopes
        self._additions = additions
        self._tape = tape
        self._values: dict[_Source, Value] = {}
        self._sizes: dict[Symbol, Size] = {}
        self._always_run = {*span.spine, span.pull, *span.structure.ancestors(span.pull)}

    def at(self, value: Value, node: Node) -> Value:
        """An operand or a result of a node, with the contents that it had there."""
        return self._recalled(self._source(value, node))

    def value(self, number: Value) -> Value:
        """A value that is no array."""
        return self._recalled(_Source(number, self._span.site(number), False))

    def size(self, size: Size) -> Size:
        for name in symbols_of(size) - self._sizes.keys():
            site = self._span.site(self._span.structure.definition[name])
            recalled: Size = Expression({(name,): 1})
            if site not in self._always_run:
                number = self._additions.before(site).size(recalled)
                recalled = self._taped(number, site).type.size
                recalled = recalled if name.least is None else maximum(recalled, name.least)
            self._sizes[name] = recalled
        return substitute(size, self._sizes)

    def shape(self, value: Value) -> Shape:
        return tuple(map(self.size, value.type.shape))

    def added(self, value: Value, site: Node, holding: Holding = Holding.COPY) -> Value:
        """A value of the code that was added in front of `site`."""
        return value if site in self._always_run else self._taped(value, site, holding)

    def _taped(self, value: Value, site: Node, holding: Holding = Holding.COPY) -> Value:
        slot = self._tape.slot(value.type, site, holding)
        slot.write(self._additions.before(site), value)
        is_int = isinstance(value.type, Number) and value.type.kind is int
        return slot.read(
            self._code(site), value.type if is_int else map_sizes(value.type, self.size)
        )

    def _code(self, site: Node) -> Code:
        return self._scopes.of(site).code

    def _source(self, value: Value, node: Node) -> _Source:
        made = self._span.site(value)
        node = made if value.node is node else node
        # A table takes a copy, so it must wait until an array has been filled.
        since = made if self._span.loops(made) else node
        if is_array(value) and self._memory.is_overwritten(value, since, self._span):
            return _Source(value, self._earliest_unchanged(value, node), True)
        return _Source(value, made, False)

    def _recalled(self, source: _Source) -> Value:
        if source not in self._values:
            self._values[source] = self._fetched(source)
        return self._values[source]

    def _fetched(self, source: _Source) -> Value:
        value, site, changes = source
        code = self._code(site)
        if site in self._always_run:
            return self._additions.before(site).one(Copy("K"), value) if changes else value
        if (constant := constant_of(value)) is not None:
            return code.constant(constant)
        if isinstance(value.type, Number) and value.type.size is not None:
            return code.size(self.size(value.type.size))
        if value.node and self._cost_of_making(source, _DEEPEST) is not None:
            return code.one(value.node.op, *map(self._recalled, self._ingredients(source)))
        if changes and not self._span.loops(site):
            value = self._additions.before(site).one(Copy("K"), value)
        return self._taped(value, site)

    def _ingredients(self, source: _Source) -> list[_Source]:
        node = source.value.node
        assert node is not None
        return [
            self._source(operand, source.site if source.changes else node)
            for operand in node.operands
        ]

    def _cost_of_making(self, source: _Source, depth: int) -> set[_Source] | None:
        """What must be taped to make a value again; None if it is better to tape that itself."""
        node = source.value.node
        if not (node and depth and self._span.loops(source.site) and _is_quick(node)):
            return None
        if source.changes and (not node.op.is_view or isinstance(node.op, Reshape)):
            return None
        cost: set[_Source] = set()
        for ingredient in self._ingredients(source):
            if not self._is_at_hand(ingredient, source):
                inner = self._cost_of_making(ingredient, depth - 1)
                cost |= {ingredient} if inner is None else inner
        return cost if len(cost) <= int(_takes_no_more_room(node)) else None

    def _is_at_hand(self, source: _Source, user: _Source) -> bool:
        value, site, changes = source
        is_int = isinstance(value.type, Number) and value.type.kind is int
        if source in self._values or is_int or constant_of(value) is not None:
            return True
        loops = self._span.loops(site)
        return (
            not changes and not loops if is_array(value) else loops != self._span.loops(user.site)
        )

    def _earliest_unchanged(self, array: Value, node: Node) -> Node:
        """Uses between which nothing is written share one copy."""
        siblings = self._span.structure.siblings(node)
        first = self._span.site(array)
        for earlier in reversed(siblings[: siblings.index(node)]):
            written = arrays_written_by(earlier)
            is_changed = any(self._memory.may_alias(array, target) for target in written)
            if node is first or earlier.region or is_changed:
                break
            node = earlier if earlier in self._span.structure.following else node
        return node

"""Gives the backward code the values of the forward run: as they are, made again, or taped."""

from __future__ import annotations

from dy2st.autodiff.reverse.code import Code, is_array
from dy2st.autodiff.reverse.memory import Memory, arrays_written_by
from dy2st.autodiff.reverse.scopes import Scopes
from dy2st.autodiff.reverse.structure import Span
from dy2st.autodiff.reverse.tape import Additions, Holding, Tape
from dy2st_ops.builder import constant_of
from dy2st_ops.ir import Node, Value
from dy2st_ops.library.elementwise import Cast, Copy
from dy2st_ops.library.memory import Load
from dy2st_ops.library.numbers import COMPARISONS, Arithmetic, ToNumber, ToScalar
from dy2st_ops.library.views import Reshape
from dy2st_ops.sizes import Expression, Shape, Size, Symbol, maximum, substitute, symbols_of
from dy2st_ops.types import Number, map_sizes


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
        self._values: dict[Value, Value] = {}
        self._sizes: dict[Symbol, Size] = {}
        self._copies: dict[tuple[Value, Node], Value] = {}
        self._always_run = {*span.spine, span.pull, *span.structure.ancestors(span.pull)}

    def at(self, value: Value, node: Node) -> Value:
        """An operand or a result of a node, with the contents that it had there."""
        if value.node is node:
            node = self._span.site(value)
        # A table takes a copy, so it must wait until an array has been filled.
        made = self._span.site(value)
        if not self._changes(value, made if self._span.loops(made) else node):
            return self.value(value)
        site = self._earliest_unchanged(value, node)
        if (value, site) not in self._copies:
            copy = self._additions.before(site).one(Copy("K"), value)
            self._copies[value, site] = self.added(copy, site)
        return self._copies[value, site]

    def value(self, value: Value) -> Value:
        """A value whose memory nothing writes any more."""
        if value not in self._values:
            self._values[value] = self._recalled(value, self._span.site(value))
        return self._values[value]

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

    def _changes(self, value: Value, node: Node) -> bool:
        return is_array(value) and self._memory.is_overwritten(value, node, self._span)

    def _code(self, site: Node) -> Code:
        return self._scopes.of(site).code

    def _recalled(self, value: Value, site: Node) -> Value:
        if site in self._always_run:
            return value
        code = self._code(site)
        if (constant := constant_of(value)) is not None:
            return code.constant(constant)
        if isinstance(value.type, Number) and value.type.size is not None:
            return code.size(self.size(value.type.size))
        if value.node and self._is_made_again(value.node):
            return code.one(value.node.op, *map(self.value, value.node.operands))
        is_unfinished = self._changes(value, site)
        return self._taped(value, site, Holding.REFERENCE if is_unfinished else Holding.COPY)

    def _is_made_again(self, node: Node) -> bool:
        """Whether that takes no more room on the tape, and next to no time."""
        if not node.operands or not self._span.loops(node):
            return False
        source = node.operands[0]
        if self._changes(source, node):
            return False
        match node.op:
            case Arithmetic(function):
                return function in COMPARISONS and source.type.kind is int
            case ToScalar() | ToNumber() | Cast():
                return not node.op.may_fail(source.type) and source.type.dtype.kind != "b"
            case op if isinstance(op, Load) or (op.is_view and not isinstance(op, Reshape)):
                return source in self._values or self._is_free(source, node)
        return False

    def _is_free(self, array: Value, user: Node) -> bool:
        """Whether an array is not new in each trip that uses it."""
        while array.node and array.node.op.is_view and not isinstance(array.node.op, Reshape):
            array = array.node.operands[0]
        return array in self._values or not self._span.loops(self._span.site(array))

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

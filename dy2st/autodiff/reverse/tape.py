"""Keeps what the backward code needs of the forward run.

A loop has tables with a row for each trip. Both directions address the row by one counter, so a
value is written where it is made and read where it is needed, in any order and on any path.
"""

from __future__ import annotations

import operator
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Protocol

from dy2st.autodiff.reverse.code import INT, Code
from dy2st.autodiff.reverse.structure import Span
from dy2st.autodiff.reverse.variables import Variable
from dy2st_ops.ir import Node, Value
from dy2st_ops.library.host import Append, Effect, Pack
from dy2st_ops.library.memory import Load, StoreElement
from dy2st_ops.library.numbers import ToNumber, ToScalar
from dy2st_ops.library.views import Index, Slice
from dy2st_ops.sizes import Shape, Size, symbols_of
from dy2st_ops.types import Array, DType, Number, Object, Type

_FIRST_ROWS = 16
_GROWTH = 4


class Slot(Protocol):
    def write(self, code: Code, value: Value) -> None: ...

    def read(self, code: Code, type_: Type) -> Value:
        """`type_` is that of the value, in the sizes of the backward code."""


class Additions:
    """Code for the forward run, by the node that it goes in front of."""

    def __init__(self, span: Span) -> None:
        self._span = span
        self._codes: dict[Node, Code] = {}

    def before(self, node: Node) -> Code:
        return self._codes.setdefault(node, Code(node.location))

    def insert(self) -> None:
        structure = self._span.structure
        lists = {id(nodes): nodes for nodes in map(structure.siblings, self._codes)}
        for nodes in lists.values():
            nodes[:] = [new for node in nodes for new in (*self.before(node).nodes, node)]


@dataclass(eq=False)
class _Table:
    dtype: DType
    shape: Shape
    columns: int = 0

    def __post_init__(self) -> None:
        self.variable = Variable(Array(self.dtype, (0, 0, *self.shape)))

    def allocated(self, code: Code, rows: Size) -> Value:
        return code.empty(self.dtype, (rows, self.columns, *self.shape))


@dataclass(eq=False)
class _Trips:
    count: Variable = field(default_factory=lambda: Variable(INT))
    tables: dict[tuple[DType, Shape], _Table] = field(default_factory=dict)

    def slot(self, dtype: DType, shape: Shape) -> _Cell:
        table = self.tables.setdefault((dtype, shape), _Table(dtype, shape))
        table.columns += 1
        return _Cell(self.count, table, table.columns - 1)


@dataclass(frozen=True)
class _Cell:
    count: Variable
    table: _Table
    column: int

    def _place(self, code: Code) -> tuple[Value, Value, Value]:
        row = code.size(code.read_size(self.count) - 1)
        return code.read(self.table.variable), row, code.size(self.column)

    def _view(self, code: Code) -> Value:
        table, row, column = self._place(code)
        return code.one(Index(0), code.one(Index(0), table, row), column)

    def write(self, code: Code, value: Value) -> None:
        if isinstance(value.type, Array):
            code.filled(self._view(code), code.operand(value))
            return
        if isinstance(value.type, Number):
            value = code.one(ToScalar(self.table.dtype), value)
        table, *place = self._place(code)
        code.emit(StoreElement(), table, value, *place)

    def read(self, code: Code, type_: Type) -> Value:
        if isinstance(type_, Array):
            return self._view(code)
        value = code.one(Load(), *self._place(code))
        return code.one(ToNumber(type_.kind), value) if isinstance(type_, Number) else value


@dataclass(frozen=True)
class _Held:
    """A reference in a list, whose position is in a cell."""

    objects: Value
    count: Variable
    position: _Cell

    def write(self, code: Code, value: Value) -> None:
        count = code.read(self.count)
        self.position.write(code, count)
        code.emit(Append(), self.objects, value)
        code.assign(self.count, code.size(count.type.size + 1))

    def read(self, code: Code, type_: Type) -> Value:
        operands = self.objects, self.position.read(code, INT)
        [value] = code.call(operator.getitem, *operands, returns=[type_], effect=Effect.SHARES)
        return value


@dataclass(frozen=True)
class _Once:
    """For a value outside all loops."""

    variable: Variable

    def write(self, code: Code, value: Value) -> None:
        code.assign(self.variable, value)

    def read(self, code: Code, type_: Type) -> Value:
        return code.read(self.variable)


class Tape:
    def __init__(self, span: Span, additions: Additions) -> None:
        self._span = span
        self._additions = additions
        self._trips: dict[Node, _Trips] = defaultdict(_Trips)
        self._held: tuple[Value, Variable] | None = None

    def trips(self, loop: Node) -> Variable:
        """How many trips a loop has begun, in all its runs. The backward code counts them down."""
        return self._trips[loop].count

    def slot(self, type_: Any, site: Node, *, by_reference: bool = False) -> Slot:
        loops = self._span.loops(site)
        if not loops:
            return _Once(Variable(type_))
        trips = self._trips[loops[-1]]
        if isinstance(type_, Object) or by_reference or not self._is_fixed(type_.shape, loops[0]):
            return _Held(*self._objects(), trips.slot(INT.dtype, ()))
        return trips.slot(INT.dtype if type_ == Number(bool) else type_.dtype, type_.shape)

    def _is_fixed(self, shape: Shape, loop: Node) -> bool:
        structure = self._span.structure
        names = (name for size in shape for name in symbols_of(size))
        sites = (structure.site[structure.definition[name]] for name in names)
        return all(loop not in structure.loops[site] for site in sites)

    def _objects(self) -> tuple[Value, Variable]:
        if self._held is None:
            code = self._additions.before(self._span.entrance)
            self._held = code.one(Pack(list)), Variable(INT)
            code.assign(self._held[1], code.size(0))
        return self._held

    def finish(self) -> None:
        """Make the tables, now that their columns are known."""
        for loop, trips in self._trips.items():
            start = Code(loop.location)
            start.assign(trips.count, start.size(0))
            for table in trips.tables.values():
                start.assign(table.variable, table.allocated(start, _FIRST_ROWS))
            self._additions.before((*self._span.loops(loop), loop)[0]).nodes[:0] = start.nodes
            header = self._additions.before(self._span.structure.first_step(loop))
            header.nodes[:0] = _next_row(trips, Code(loop.location)).nodes


def _next_row(trips: _Trips, code: Code) -> Code:
    count = code.read_size(trips.count)
    if tables := list(trips.tables.values()):
        growing = Code(code.location)
        for table in tables:
            larger = table.allocated(growing, count * _GROWTH)
            used = growing.one(Slice(0), larger, *map(growing.size, (0, count, 1)))
            growing.filled(used, growing.read(table.variable))
            growing.assign(table.variable, larger)
        capacity = code.read(tables[0].variable).type.shape[0]
        code.branch(code.is_less(count, capacity), Code(), growing)
    code.assign(trips.count, code.size(count + 1))
    return code

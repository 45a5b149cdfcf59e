"""Keeps what the backward code needs of the forward run.

A loop has tables with a row for each trip. Both directions address the row by one counter, so a
value is written where it is made and read where it is needed, in any order and on any path.
Tables come in chunks: a full one goes into a list, so the tape is never copied.
"""

from __future__ import annotations

import enum
import operator
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from dy2st.autodiff.reverse.code import INT, Code
from dy2st.autodiff.reverse.structure import Span
from dy2st.autodiff.reverse.variables import Variable
from dy2st_ops.ir import Node, Value
from dy2st_ops.library.elementwise import Copy
from dy2st_ops.library.host import Append, Effect, Host, Operand, Pack, TapedArray
from dy2st_ops.library.memory import Load, StoreElement
from dy2st_ops.library.numbers import ToNumber, ToScalar
from dy2st_ops.library.views import Index
from dy2st_ops.records import record
from dy2st_ops.sizes import Shape, Size, floordiv, maximum, symbols_of
from dy2st_ops.types import Array, DType, Number, Object, Type, map_sizes

_CHUNK_BYTES = 2**18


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


class Holding(enum.Enum):
    """How a list on the tape holds an array."""

    COPY = enum.auto()
    REFERENCE = enum.auto()
    DENSE_REFERENCE = enum.auto()  # to an array in C order


def _item(code: Code, items: Value, position: Size, type_: Type, holding: Holding) -> Value:
    # The backward code only reads a copy, so it may take that for a new array.
    effect = Effect.NONE if holding is Holding.COPY else Effect.SHARES
    call = Host if holding is Holding.REFERENCE else TapedArray
    op = call(operator.getitem, (Operand(0), Operand(1)), {}, (type_,), effect)
    return code.one(op, items, code.size(position))


@dataclass(eq=False)
class _Table:
    dtype: DType
    shape: Shape
    columns: int = 0

    def __post_init__(self) -> None:
        self.variable = Variable(Array(self.dtype, (0, 0, *self.shape)))

    def chunk(self, rows: Size) -> Array:
        return Array(self.dtype, (rows, self.columns, *self.shape))


class Trips:
    """The tables of one loop, for all of its runs."""

    def __init__(self) -> None:
        self.count = Variable(INT)  # the trips that have begun, and are not yet undone
        self.used = Variable(INT)  # the rows of the current chunk
        self.tables: dict[tuple[DType, Shape], _Table] = {}
        self._full = Variable(Object())
        self._stored = Variable(INT)

    def slot(self, dtype: DType, shape: Shape) -> _Cell:
        table = self.tables.setdefault((dtype, shape), _Table(dtype, shape))
        table.columns += 1
        return _Cell(self.used, table, table.columns - 1)

    @property
    def _rows(self) -> Size:
        row_bytes = sum(
            table.chunk(1).size * table.dtype.itemsize for table in self.tables.values()
        )
        return maximum(floordiv(_CHUNK_BYTES, maximum(row_bytes, 1)), 1)

    def start(self, code: Code) -> None:
        code.assign(self._full, code.one(Pack(list)))
        for counter in self.count, self._stored:
            code.assign(counter, code.size(0))
        self._new_chunk(code)

    def _new_chunk(self, code: Code) -> None:
        for table in self.tables.values():
            code.assign(table.variable, code.empty(table.dtype, table.chunk(self._rows).shape))
        code.assign(self.used, code.size(0))

    def advance(self, code: Code, loop: Node) -> None:
        """Starts a trip. A new chunk starts it again, so the usual path passes no table on."""
        if self.tables:
            turning = Code(code.location)
            for table in self.tables.values():
                turning.emit(Append(), turning.read(self._full), turning.read(table.variable))
            turning.step(self._stored, len(self.tables))
            self._new_chunk(turning)
            code.restart_unless(code.is_less(code.read_size(self.used), self._rows), turning, loop)
        code.step(self.used, 1)
        code.step(self.count, 1)

    def turn_back(self, code: Code, loop: Node, recalled: Callable[[Size], Size]) -> None:
        """In front of the undoing of a trip. No more slots may be asked for."""
        if self.tables:
            turning = Code(code.location)
            first = turning.step(self._stored, -len(self.tables))
            for position, table in enumerate(self.tables.values()):
                chunk = map_sizes(table.chunk(self._rows), recalled)
                item = _item(
                    turning, turning.read(self._full), first + position, chunk, Holding.COPY
                )
                turning.assign(table.variable, item)
            turning.assign(self.used, turning.size(recalled(self._rows)))
            code.restart_unless(code.is_less(0, code.read_size(self.used)), turning, loop)

    def retreat(self, code: Code) -> Size:
        """Behind the undoing of a trip. Gives the number of those that are left."""
        code.step(self.used, -1)
        return code.step(self.count, -1)


@record(slots=False)
class _Cell:
    used: Variable
    table: _Table
    column: int

    def _place(self, code: Code) -> tuple[Value, Value, Value]:
        row = code.size(code.read_size(self.used) - 1)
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


@record(slots=False)
class _Held:
    """An item of a list, whose position is in a cell."""

    objects: Value
    count: Variable
    position: _Cell
    holding: Holding

    def write(self, code: Code, value: Value) -> None:
        held = code.one(Copy("C"), value) if self.holding is Holding.COPY else value
        self.position.write(code, code.read(self.count))
        code.emit(Append(), self.objects, held)
        code.step(self.count, 1)

    def read(self, code: Code, type_: Type) -> Value:
        position = self.position.read(code, INT).type.size
        return _item(code, self.objects, position, type_, self.holding)


@record(slots=False)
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
        self.trips: dict[Node, Trips] = defaultdict(Trips)
        self._held: tuple[Value, Variable] | None = None

    def slot(self, type_: Any, site: Node, holding: Holding = Holding.COPY) -> Slot:
        loops = self._span.loops(site)
        if not loops:
            return _Once(Variable(type_))
        trips = self.trips[loops[-1]]
        holding = Holding.REFERENCE if isinstance(type_, Object) else holding
        if holding is not Holding.COPY or not self._is_fixed(type_.shape, loops[0]):
            return _Held(*self._objects(), trips.slot(INT.dtype, ()), holding)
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
        for loop, trips in self.trips.items():
            starting, advancing = Code(loop.location), Code(loop.location)
            trips.start(starting)
            trips.advance(advancing, loop)
            outermost = (*self._span.loops(loop), loop)[0]
            self._additions.before(outermost).nodes[:0] = starting.nodes
            self._additions.before(self._span.structure.first_step(loop)).nodes[:0] = (
                advancing.nodes
            )

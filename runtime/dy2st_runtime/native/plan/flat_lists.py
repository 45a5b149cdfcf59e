"""The lists that native code keeps as bare numbers in a bytearray, until an exit shows them."""

from __future__ import annotations

import enum
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dy2st_ops.builder import constant_of
from dy2st_ops.ir import Node, Program, Value
from dy2st_ops.library.control import Checkpoint, Exit, Jump, Loop
from dy2st_ops.library.host import Append, Host, Operand, Pack, fill_in
from dy2st_ops.library.numbers import Undefined, is_named_nan
from dy2st_ops.records import record
from dy2st_ops.types import Array, Number, Object, Scalar, Type, type_of

WORD = 8
_FORMATS: dict[type, Any] = {
    int: "q",
    float: "d",
    np.int64: np.dtype(np.int64).char,
    np.float64: "d",
}


class Use(enum.Enum):
    MAKE = enum.auto()
    APPEND = enum.auto()
    LENGTH = enum.auto()
    GET = enum.auto()
    SET = enum.auto()
    DELETE_LAST = enum.auto()
    REVERSED = enum.auto()
    TO_ARRAY = enum.auto()
    ROW = enum.auto()  # a tuple that goes nowhere but into such lists, and so is never made


@record()
class Row:
    """What each item is: one number, or a tuple of them."""

    classes: tuple[type, ...]
    is_tuple: bool

    @property
    def size(self) -> int:
        return WORD * len(self.classes)

    def real_list(self, buffer: bytearray) -> list[Any]:
        words = memoryview(buffer)
        columns = []
        for place, cls in enumerate(self.classes):
            typed = words.cast(_FORMATS[cls])[place :: len(self.classes)]
            columns.append(typed.tolist() if cls in (int, float) else list(np.asarray(typed, cls)))
        return list(zip(*columns, strict=True)) if self.is_tuple else columns[0]


def numbers_in(item: Any) -> list[Any]:
    if isinstance(item, Value) and item.node and item.op == Pack(tuple):
        return item.node.operands
    return list(item) if type(item) is tuple else [item]


def arguments_of(node: Node) -> Sequence[Any]:
    """Values, and the constants of a host call."""
    return fill_in(node.op.arguments, node.operands) if isinstance(node.op, Host) else node.operands


class FlatLists:
    def __init__(self, program: Program, users: dict[Value, list[Node]]) -> None:
        self.rows: dict[Value, Row] = {}
        self.uses: dict[Node, Use] = {}
        self._users = users
        nodes = list(program.body.walk())
        self._neighbours = _neighbours(nodes)
        loops = (node.region for node in nodes if isinstance(node.op, Loop) and node.region)
        appends = (node for loop in loops for node in loop.walk() if isinstance(node.op, Append))
        seen: set[Value] = set()
        for items in (node.operands[0] for node in appends):
            if items not in seen:
                seen |= (family := self._family_of(items))
                self._flatten(family, program.body.parameters)
        for node in nodes:
            takers = (self.uses.get(user) for result in node.results for user in users[result])
            # What can fail is run again by Python, for its error, and needs the real tuple.
            if node.op == Pack(tuple) and all(use in (Use.MAKE, Use.APPEND) for use in takers):
                self.uses[node] = Use.ROW

    def _family_of(self, items: Value) -> set[Value]:
        family, pending = {items}, [items]
        while pending:
            new = set(self._neighbours.get(pending.pop(), ())) - family
            family |= new
            pending += new
        return family

    def _flatten(self, family: set[Value], inputs: Sequence[Value]) -> None:
        makers = [value.node for value in family if value.node and not value.node.region]
        nodes = {*makers, *(user for value in family for user in self._users[value])}
        passing = Jump | Loop | Checkpoint | Exit | Undefined
        uses: dict[Node, Any] = {
            n: _use_of(n, family) for n in nodes if not isinstance(n.op, passing)
        }
        if not family.isdisjoint(inputs) or None in uses.values():
            return
        row, *others = {_row_of(item) for node, use in uses.items() for item in _items(node, use)}
        if row and not others and all(_reads_rightly(n, use, row) for n, use in uses.items()):
            self.rows.update(dict.fromkeys(family, row))
            self.uses |= uses


def _neighbours(nodes: Sequence[Node]) -> dict[Value, list[Value]]:
    """Lists that have to be kept in the same way."""
    found: dict[Value, list[Value]] = {}
    for node in nodes:
        pairs: Any = ()
        if isinstance(node.op, Jump | Loop):
            pairs = zip((node.target or node).receivers, node.operands, strict=True)
        elif isinstance(node.op, Host) and host_use(node) is Use.REVERSED:
            pairs = [(node.result, *node.operands)]
        for one, other in pairs:
            if isinstance(one.type, Object):
                found.setdefault(one, []).append(other)
                found.setdefault(other, []).append(one)
    return found


def _use_of(node: Node, family: set[Value]) -> Use | None:
    if node.op == Pack(list):
        return Use.MAKE if family.isdisjoint(node.operands) else None
    if not node.operands or node.operands[0] not in family or family & set(node.operands[1:]):
        return None
    if isinstance(node.op, Host):
        use = host_use(node)
        return use if use is Use.REVERSED or family.isdisjoint(node.results) else None
    return Use.APPEND if isinstance(node.op, Append) else None


def host_use(node: Node) -> Use | None:
    op: Any = node.op
    if not op.arguments or not isinstance(op.arguments[0], Operand) or op.arguments[0].position:
        return None
    match op.function, arguments_of(node)[1:]:
        case np.array, [None | np.dtype()] if op.keywords == {"order": "C"}:
            return Use.TO_ARRAY
        case _ if op.keywords:
            return None
        case operator.getitem, [slice(start=None, stop=None, step=-1)]:
            return Use.REVERSED
        case operator.getitem | list.__getitem__, [position] if class_of(position) is int:
            return Use.GET
        case operator.setitem, [position, _] if class_of(position) is int:
            return Use.SET
        case operator.delitem, [int(-1)]:
            return Use.DELETE_LAST
    return Use.LENGTH if op.function is len else None


def _items(node: Node, use: Use) -> Iterator[Any]:
    """What it puts in."""
    if use in (Use.MAKE, Use.APPEND, Use.SET):
        yield from arguments_of(node)[0 if use is Use.MAKE else -1 :]


def _row_of(item: Any) -> Row | None:
    numbers = numbers_in(item)
    classes = tuple(map(class_of, numbers))
    constants = (constant_of(each) if isinstance(each, Value) else each for each in numbers)
    is_flat = classes and set(classes) <= _FORMATS.keys() and not any(map(is_named_nan, constants))
    return Row(classes, numbers[0] is not item) if is_flat else None


def _reads_rightly(node: Node, use: Use, row: Row) -> bool:
    types = [result.type for result in node.results]
    if use is Use.TO_ARRAY:
        [array] = types
        is_alike = isinstance(array, Array) and array.ndim == 1 + row.is_tuple
        return is_alike and all(array.dtype == cls for cls in row.classes)
    return use is not Use.GET or tuple(map(_class_in, types)) == row.classes


def class_of(item: Any) -> Any:
    return _class_in(item.type if isinstance(item, Value) else type_of(item))


def _class_in(type_: Type) -> Any:
    if isinstance(type_, Number):
        return type_.kind
    return type_.dtype.type if isinstance(type_, Scalar) else None


def with_real_lists(rows: Sequence[tuple[int, Row]], *outcome: Any) -> tuple[Any, ...]:
    """`rows` has the positions of the buffers. One that comes twice becomes one list."""
    parts = list(outcome)
    made: dict[int, Any] = {id(None): None}  # which stands for a list that this path does not have
    for position, row in rows:
        if id(buffer := outcome[position]) not in made:
            made[id(buffer)] = row.real_list(buffer)
        parts[position] = made[id(buffer)]
    return tuple(parts)

"""The lists that native code keeps as bare numbers in a bytearray, until an exit shows them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dy2st_ops.builder import constant_of
from dy2st_ops.ir import Node, Program, Value
from dy2st_ops.library.control import Checkpoint, Exit, Jump, Loop
from dy2st_ops.library.host import Append, Host, Pack
from dy2st_ops.library.numbers import Undefined, is_named_nan
from dy2st_ops.passing import Links, passed_by
from dy2st_ops.records import record
from dy2st_ops.types import Array, Object
from dy2st_runtime.native.plan.list_uses import Use, arguments_of, class_of, host_use

WORD = 8
_FORMATS: dict[type, Any] = {
    int: "q",
    float: "d",
    np.int64: np.dtype(np.int64).char,
    np.float64: "d",
}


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


class FlatLists:
    def __init__(self, program: Program, users: dict[Value, list[Node]]) -> None:
        self.rows: dict[Value, Row] = {}
        self.uses: dict[Node, Use] = {}
        self._users = users
        nodes = list(program.body.walk())
        alike = Links(pair for node in nodes for pair in _kept_alike(node))
        loops = (node.region for node in nodes if isinstance(node.op, Loop) and node.region)
        appends = (node for loop in loops for node in loop.walk() if isinstance(node.op, Append))
        seen: set[Value] = set()
        for items in (node.operands[0] for node in appends):
            if items not in seen:
                seen |= (family := alike.reached_from([items]))
                self._flatten(family, program.body.parameters)
        for node in nodes:
            takers = (self.uses.get(user) for result in node.results for user in users[result])
            # What can fail is run again by Python, for its error, and needs the real tuple.
            if node.op == Pack(tuple) and all(use in (Use.MAKE, Use.APPEND) for use in takers):
                self.uses[node] = Use.ROW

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


def _kept_alike(node: Node) -> Iterator[tuple[Value, Value]]:
    """Lists that have to be kept in the same way, from each to the other."""
    is_reversal = isinstance(node.op, Host) and host_use(node) is Use.REVERSED
    for one, other in [(node.operands[0], node.result)] if is_reversal else passed_by(node):
        if isinstance(other.type, Object):
            yield from ((one, other), (other, one))


def _use_of(node: Node, family: set[Value]) -> Use | None:
    if node.op == Pack(list):
        return Use.MAKE if family.isdisjoint(node.operands) else None
    if not node.operands or node.operands[0] not in family or family & set(node.operands[1:]):
        return None
    if isinstance(node.op, Host):
        use = host_use(node)
        return use if use is Use.REVERSED or family.isdisjoint(node.results) else None
    return Use.APPEND if isinstance(node.op, Append) else None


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
    if use is Use.TO_ARRAY:
        array = node.result.type
        is_alike = isinstance(array, Array) and array.ndim == 1 + row.is_tuple
        return is_alike and all(array.dtype == cls for cls in row.classes)
    return use is not Use.GET or tuple(map(class_of, node.results)) == row.classes


def with_real_lists(rows: Sequence[tuple[int, Row]], *outcome: Any) -> tuple[Any, ...]:
    """`rows` has the positions of the buffers. One that comes twice becomes one list."""
    parts = list(outcome)
    made: dict[int, Any] = {id(None): None}  # which stands for a list that this path does not have
    for position, row in rows:
        if id(buffer := outcome[position]) not in made:
            made[id(buffer)] = row.real_list(buffer)
        parts[position] = made[id(buffer)]
    return tuple(parts)

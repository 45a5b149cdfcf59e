"""Which values may share memory."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator

from dy2st_ops.ir import Node, Program, Value
from dy2st_ops.library.control import Block, Jump, Loop
from dy2st_ops.library.host import Effect, Host
from dy2st_ops.library.memory import AreApart
from dy2st_ops.library.numbers import Undefined
from dy2st_ops.types import Array, Object


def root_of(value: Value) -> Value:
    """The value that a chain of views starts from."""
    while value.node is not None and value.node.op.is_view:
        value = value.node.operands[0]
    return value


def chain_of(value: Value) -> Iterator[Value]:
    """The value, and each that it is a view of."""
    yield value
    while value.node is not None and value.node.op.is_view:
        value = value.node.operands[0]
        yield value


def is_memory(value: Value) -> bool:
    return isinstance(value.type, Array | Object)


def is_fresh(root: Value) -> bool:
    """Whether it is an array that nothing older can see."""
    if root.node is None or isinstance(root.op, Block) or not isinstance(root.type, Array):
        return False
    return not isinstance(root.op, Host) or root.op.effect is Effect.NONE


def compares_arrays(node: Node) -> bool:
    """Whether it asks if two arrays are apart. Of a list, `Aliases` cannot tell."""
    return isinstance(node.op, AreApart) and isinstance(node.operands[1].type, Array)


def written_by(node: Node) -> list[Value]:
    operands = (node.operands[position] for position in node.op.writes(len(node.operands)))
    return [operand for operand in operands if is_memory(operand)]


class Aliases:
    """`inputs_are_apart`: none of the `changed_inputs` shares memory with another."""

    def __init__(self, program: Program, *, inputs_are_apart: bool = False) -> None:
        self._inputs = set(program.body.parameters)
        self._inputs_are_apart = inputs_are_apart
        self._arrivals: dict[Node, list[Node]] = defaultdict(list)
        self._places: dict[Value, tuple[Node, int]] = {}
        self._answers: dict[tuple[Value, Value], bool] = {}
        self._ages: dict[Value, int] = dict.fromkeys(self._inputs, -1)
        for age, node in enumerate(program.body.walk()):
            self._ages.update(dict.fromkeys(node.results, age))
            if isinstance(node.op, Jump | Loop):
                self._arrivals[node.target or node].append(node)
            if isinstance(node.op, Block | Loop):
                for position, receiver in enumerate(node.receivers):
                    self._places[receiver] = node, position
                    self._ages[receiver] = age

    def origins(self, value: Value) -> set[Value]:
        """The roots that a value may come from, through any number of jumps."""
        seen, pending = set(), [value]
        while pending:
            root = root_of(pending.pop())
            if root not in seen:
                seen.add(root)
                pending += self._arriving(root)
        return seen - self._places.keys()

    def may_fold(self, value: Value) -> bool:
        """Whether two of its elements could be one in memory, as in a window that slides."""
        return any(isinstance(root.op, Host) and not is_fresh(root) for root in self.origins(value))

    def may_alias(self, one: Value, other: Value) -> bool:
        """For two values that are in scope together. What a list is given later does not count."""
        pair = root_of(one), root_of(other)
        if not all(root in self._ages for root in pair):
            return pair[0] is pair[1]  # memory that a back end has added for itself
        if pair not in self._answers:
            self._answers[pair] = self._can_meet(pair)
        return self._answers[pair]

    def _can_meet(self, start: tuple[Value, Value]) -> bool:
        """Follows both back together, so that two buffers that swap each trip stay two."""
        seen, pending = set(), [start]
        while pending:
            older, newer = sorted(map(root_of, pending.pop()), key=self._ages.__getitem__)
            if older is newer:
                return True
            if (older, newer) in seen:
                continue
            seen.add((older, newer))
            if newer in self._places:
                pending += self._arriving_pairs(older, newer)
            elif newer in self._inputs:
                are_arrays = isinstance(older.type, Array) and isinstance(newer.type, Array)
                if are_arrays and not self._inputs_are_apart:
                    return True
            elif not is_fresh(newer) and not isinstance(newer.op, Undefined):
                return True
        return False

    def _arriving(self, receiver: Value) -> list[Value]:
        if receiver not in self._places:
            return []
        node, position = self._places[receiver]
        return [jump.operands[position] for jump in self._arrivals[node]]

    def _arriving_pairs(self, older: Value, newer: Value) -> Iterator[tuple[Value, Value]]:
        is_beside = older in self._places and self._places[older][0] is self._places[newer][0]
        others = self._arriving(older) if is_beside else itertools.repeat(older)
        return zip(others, self._arriving(newer), strict=False)


def stored_origins(program: Program) -> set[Value]:
    """The roots of all that the program's own stores may write."""
    stores = (node for node in program.body.walk() if not isinstance(node.op, Host))
    return _origins_written_by(program, stores)


def written_inputs(program: Program) -> list[int]:
    """The positions of the array inputs that the program's own stores may write."""
    return _inputs_among(program, stored_origins(program))


def changed_inputs(program: Program) -> list[int]:
    """Those that its stores or its host calls may write."""
    return _inputs_among(program, _origins_written_by(program, program.body.walk()))


def _origins_written_by(program: Program, nodes: Iterable[Node]) -> set[Value]:
    aliases = Aliases(program)
    origins: set[Value] = set()
    for target in (target for node in nodes for target in written_by(node)):
        origins |= aliases.origins(target) if isinstance(target.type, Array) else set()
    return origins


def _inputs_among(program: Program, origins: set[Value]) -> list[int]:
    # An array that a host call gives back may be any that it was ever shown.
    is_open = any(isinstance(root.op, Host) and not is_fresh(root) for root in origins)
    return [
        position
        for position, parameter in enumerate(program.body.parameters)
        if isinstance(parameter.type, Array) and (is_open or parameter in origins)
    ]

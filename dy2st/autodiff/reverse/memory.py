"""Which arrays may be written while a value still refers to them.

Where none is, a view or a jump can be taken for a copy, and an array for a mere value.
"""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from dy2st.autodiff.reverse.structure import Span, Structure
from dy2st_ops.ir import Node, Value
from dy2st_ops.library.host import Effect, Host
from dy2st_ops.passing import passed_by
from dy2st_ops.types import Array, Object
from dy2st_runtime.passes.aliases import is_fresh, is_memory, root_of, written_by


class Groups:
    """Disjoint sets of values."""

    def __init__(self) -> None:
        self._leaders: dict[Value, Value] = {}

    def __contains__(self, value: Value) -> bool:
        return value in self._leaders

    def __getitem__(self, value: Value) -> Value:
        while (leader := self._leaders.get(value, value)) is not value:
            self._leaders[value] = self._leaders[leader]
            value = leader
        return value

    def join(self, values: Iterable[Value]) -> None:
        leaders = [self[value] for value in values]
        self._leaders.update((leader, leaders[0]) for leader in leaders)


def arrays_written_by(node: Node) -> list[Value]:
    op = node.op
    if isinstance(op, Host) and op.function is np.flatiter.__setitem__:
        return node.operands[:1]  # the iterator stands for its array
    # Printing and drawing are ordered, but change no array that they are shown.
    if isinstance(op, Host) and op.effect is Effect.ORDERED and not _fills_an_array(op):
        return []
    return [target for target in written_by(node) if isinstance(target.type, Array)]


def _fills_an_array(op: Host) -> bool:
    return "out" in op.keywords or getattr(op.function, "__name__", "") == "shuffle"


def shared_by(node: Node) -> list[Value]:
    """The operands and results of an op that may come to hold one another's memory."""
    op = node.op
    if op.is_view:
        return [node.operands[0], node.result]
    takes_from_a_list = isinstance(op, Host) and op.function in (list.pop, operator.getitem)
    if op.retains(len(node.operands)) or takes_from_a_list:
        values = [*filter(is_memory, (*node.operands, *node.results))]
        holds = any(isinstance(value.type, Object) for value in values)
        return values if holds or any(map(is_memory, node.results)) else []
    return []


class Memory:
    def __init__(self, structure: Structure) -> None:
        self._structure = structure
        self._groups = Groups()
        self._groups.join(v for v in structure.program.body.parameters if isinstance(v.type, Array))
        for node in structure.nodes:
            self._groups.join(shared_by(node))
            for operand, receiver in passed_by(node):
                self._groups.join(filter(is_memory, (operand, receiver)))
        # Values are listed as they are made, and a span's inputs come behind all that is older.
        self._oldest = {self._groups[value]: value for value in reversed(structure.site)}
        self._writes: dict[Value, list[tuple[Node, Value]]] = defaultdict(list)
        for node in structure.nodes:
            for target in arrays_written_by(node):
                self._writes[self._groups[target]].append((node, root_of(target)))

    def may_alias(self, one: Value, other: Value) -> bool:
        roots = root_of(one), root_of(other)
        if all(map(is_fresh, roots)):
            return roots[0] is roots[1]
        return self._groups[one] is self._groups[other]

    def may_be_older(self, value: Value, span: Span) -> bool:
        """Whether it may be memory that existed in front of a span."""
        root = root_of(value)
        if is_fresh(root):
            return span.is_older(root)
        return span.is_older(self._oldest[self._groups[root]])

    def is_written(self, value: Value, start: Node, stop: int, loops: Iterable[Node]) -> bool:
        """From `start` up to position `stop`, or in a later trip of one of `loops`."""
        structure = self._structure
        for write, root in self._writes.get(self._groups[value], ()):
            if not self.may_alias(value, root):
                continue
            if structure.position[start] <= structure.position[write] <= stop:
                return True
            # An array that each trip makes anew is another one than that of the trip before.
            renewing = structure.loops[root.node] if root.node and is_fresh(root) else ()
            if any(loop in structure.loops[write] and loop not in renewing for loop in loops):
                return True
        return False

    def is_overwritten(self, value: Value, node: Node, span: Span) -> bool:
        """Between a node of a span and the span's end."""
        return self.is_written(value, node, self._structure.position[span.pull], span.loops(node))

    def is_written_while_seen(self, value: Value, through: Value) -> bool:
        """Between the making of `through` and the last use of it, or of anything that shares it."""
        structure = self._structure
        assert through.node is not None
        around = structure.loops[through.node]
        stop, loops = 0, set()
        for use in self._uses(through):
            inner = [loop for loop in structure.loops[use] if loop not in around]
            stop = max(stop, structure.last_position(inner[0] if inner else use))
            if use.target in around:
                loops.add(use.target)
            elif use.op.retains(len(use.operands)):
                stop, loops = len(structure.nodes), {*around}
        return self.is_written(value, through.node, stop, filter(None, loops))

    def _uses(self, value: Value) -> Iterator[Node]:
        seen, pending = {value}, [value]
        while pending:
            value = pending.pop()
            for use in self._structure.users[value]:
                yield use
                sharing = [receiver for passed, receiver in passed_by(use) if passed is value]
                pending += {*sharing, *shared_by(use)} - seen
                seen.update(pending)

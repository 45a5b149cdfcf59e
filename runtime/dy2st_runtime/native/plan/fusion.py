"""Puts statements into common loops, as deep as their dependences allow, and orders the steps."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from dy2st_ops.ir import Node, Value
from dy2st_ops.library.indexing import Scatter
from dy2st_ops.library.numbers import Constant, SizeOf, Undefined
from dy2st_ops.sizes import Symbol
from dy2st_ops.types import Array, named_sizes, symbols_in
from dy2st_runtime.native.own_ops import ListTrue
from dy2st_runtime.native.plan.boxes import Boxes
from dy2st_runtime.native.plan.statements import Access, Apply, Statement, Uniform
from dy2st_runtime.native.plan.windows import Windows
from dy2st_runtime.passes.aliases import Aliases, is_memory, written_by
from dy2st_runtime.passes.checkpoints import may_fail

_MOST_EXPRESSIONS = 400
_MOST_ARRAYS = 48
_CANDIDATES = 8  # the latest kernels, which a statement may join


@dataclass(eq=False, slots=True)
class Kernel:
    """Statement `i` shares its first `shared[i]` loops with the one before it."""

    statements: list[Statement]
    shared: list[int]
    in_registers: set[Value] = field(default_factory=set)
    rows: dict[Value, frozenset[int]] = field(default_factory=dict)  # the axes that need no memory

    @property
    def cost(self) -> int:
        """Of one element of each statement, with its reads."""
        expressions = (expr for statement in self.statements for expr in statement.expressions)
        return sum(expr.cost if isinstance(expr, Apply) else 1 for expr in expressions)


@dataclass(eq=False, slots=True)
class _Unit:
    work: Kernel | Node
    bit: int
    after: dict[_Unit, None] = field(default_factory=dict)
    ancestors: int = 0
    touches: set[Value] = field(default_factory=set)
    changes: set[Value] = field(default_factory=set)  # in place


def is_free(value: Value, windows: Windows) -> bool:
    """Whether it is spelled out wherever it is used, and so is no step."""
    return isinstance(value.op, Constant | SizeOf | Undefined) or windows.is_window(value)


class Scheduler:
    def __init__(self, windows: Windows, aliases: Aliases, boxes: Boxes) -> None:
        self._windows, self._aliases, self._boxes = windows, aliases, boxes
        self._units: list[_Unit] = []
        self._changing: list[_Unit] = []
        self._definers: dict[Value | Symbol, list[_Unit]] = {}
        self._last_check: list[_Unit] = []

    def add(self, work: Statement | Node) -> None:
        if isinstance(work, Statement):
            self._add_statement(work)
        elif not (work.results and is_free(work.results[0], self._windows)):
            self._add_node(work)

    def in_order(self) -> Iterator[Kernel | Node]:
        done: set[_Unit] = set()
        pending = self._units[::-1]
        while pending:
            waiting = [unit for unit in pending[-1].after if unit not in done]
            pending += sorted(waiting, key=lambda unit: -unit.bit)
            if not waiting and (unit := pending.pop()) not in done:
                done.add(unit)
                yield unit.work

    def _add_node(self, node: Node) -> None:
        touches, changes = set(filter(is_memory, node.operands)), set(written_by(node))
        after = self._dependences([*node.operands, *node.symbols()], touches, changes)
        unit = self._new_unit(node)
        self._join(unit, after, touches, changes)
        self._define(unit, node.results, node.horizon)
        if may_fail(node):
            self._last_check = [unit]

    def _add_statement(self, statement: Statement) -> None:
        touches = {access.array for access in statement.accesses}
        target = statement.target.array
        changes = set() if target in statement.creates else {target}
        scalars = [expr.value for expr in statement.expressions if isinstance(expr, Uniform)]
        needed = self._dependences([*scalars, *statement.symbols], set(), set())
        after = needed | self._dependences(touches, touches, changes)

        unit = self._joinable(statement, after, needed)
        if unit is None:
            unit = self._new_unit(Kernel([statement], [0]))
        after.pop(unit, None)
        self._join(unit, after, touches, changes)
        self._define(unit, statement.creates, horizon=0)
        if statement.chunk_count:
            self._definers[statement.chunk_count] = [unit]

    def _new_unit(self, work: Kernel | Node) -> _Unit:
        self._units.append(_Unit(work, 1 << len(self._units)))
        return self._units[-1]

    def _define(self, unit: _Unit, values: Iterable[Value], horizon: int) -> None:
        for value in values:
            self._definers[value] = [unit]
            is_sized_by_it = isinstance(unit.work, Node) or not isinstance(value.type, Array)
            for _, name in named_sizes(value.type) if is_sized_by_it else ():
                if name.serial >= horizon:
                    self._definers.setdefault(name, [unit])

    def _definers_of(self, item: Value | Symbol) -> list[_Unit]:
        if item not in self._definers and isinstance(item, Value):
            parts: list[Value | Symbol] = [*symbols_in(item.type)]
            if item.node is not None and self._windows.is_window(item):
                parts += item.node.operands
            return [unit for part in parts for unit in self._definers_of(part)]
        return self._definers.get(item, [])

    def _dependences(
        self, needed: Iterable[Value | Symbol], touches: set[Value], changes: set[Value]
    ) -> dict[_Unit, None]:
        found = [*self._last_check, *(unit for item in needed for unit in self._definers_of(item))]
        found += [unit for unit in self._changing if self._overlap(unit.changes, touches)]
        if changes:
            found += [unit for unit in self._units if self._overlap(unit.touches, changes)]
        return dict.fromkeys(found)

    def _overlap(self, some: Iterable[Value], others: set[Value]) -> bool:
        return any(self._aliases.may_alias(one, other) for one in some for other in others)

    def _join(
        self, unit: _Unit, after: dict[_Unit, None], touches: set[Value], changes: set[Value]
    ) -> None:
        if changes and not unit.changes:
            self._changing.append(unit)
        unit.after |= after
        unit.touches |= touches
        unit.changes |= changes
        for earlier in after:
            unit.ancestors |= earlier.ancestors | earlier.bit
        if isinstance(unit.work, Kernel) and len(unit.work.statements) > 1:
            for other in self._units:
                if other.ancestors & unit.bit:
                    other.ancestors |= unit.ancestors

    def _joinable(
        self, statement: Statement, after: dict[_Unit, None], needed: dict[_Unit, None]
    ) -> _Unit | None:
        """Add the statement to the kernel with which it shares most loops, and give its unit."""
        blocked = 0
        for earlier in after:
            blocked |= earlier.ancestors
        arrays = {access.array for access in statement.accesses}
        kernels = [unit for unit in self._units if isinstance(unit.work, Kernel)][-_CANDIDATES:]
        best, best_depth = None, 0
        for unit in reversed(kernels):
            if not (unit.bit & blocked or unit in needed or arrays.isdisjoint(unit.touches)):
                depth = self._depth_in(unit, statement)
                best, best_depth = (unit, depth) if depth > best_depth else (best, best_depth)
        if best is not None:
            kernel: Any = best.work
            kernel.statements.append(statement)
            kernel.shared.append(best_depth)
        return best

    def _depth_in(self, unit: _Unit, statement: Statement) -> int:
        kernel: Any = unit.work
        last = kernel.statements[-1]
        size = sum(len(each.expressions) for each in (*kernel.statements, statement))
        if size > _MOST_EXPRESSIONS or len(unit.touches) > _MOST_ARRAYS:
            return 0
        depth = min(_shareable_loops(last), _shareable_loops(statement))
        depth = next((d for d in range(depth) if last.sizes[d] != statement.sizes[d]), depth)
        common = depth
        for earlier, shared in zip(kernel.statements[::-1], kernel.shared[::-1], strict=True):
            allowed = self._independent_loops(earlier, statement, common)
            if allowed < common:
                depth = common = allowed
            common = min(common, shared)
        return depth

    def _independent_loops(self, earlier: Statement, later: Statement, depth: int) -> int:
        """In how many common loops each trip keeps to its own part of what they write."""
        pairs = [(earlier.target, access) for access in later.accesses]
        for one, other in (*pairs, *((later.target, access) for access in earlier.reads)):
            if self._boxes.may_overlap(one.array, other.array):
                if self._aliases.may_fold(one.array):
                    return 0
                depth = next((d for d in range(depth) if not _walk_alike(one, other, d)), depth)
        return depth


def _shareable_loops(statement: Statement) -> int:
    """A loop that must run one trip at a time would slow down all else in it."""
    if isinstance(statement.op, Scatter | ListTrue):
        return 0
    return max(len(statement.sizes) - statement.is_sequential, 0)


def _walk_alike(one: Access, other: Access, loop: int) -> bool:
    if one.array is not other.array or one.indices or other.indices:
        return False
    return loop in one.loops and other.loops[one.loops.index(loop)] == loop

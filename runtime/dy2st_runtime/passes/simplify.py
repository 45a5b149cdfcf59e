"""Constant folding, algebraic identities and common subexpressions, in one walk."""

from __future__ import annotations

import contextlib
import itertools
from collections import ChainMap
from collections.abc import Iterator, Sequence

from dy2st_ops.ir import Node, Program, Region, Value
from dy2st_ops.library.control import Checkpoint, Exit, Jump, Loop
from dy2st_ops.library.elementwise import Iota
from dy2st_ops.library.host import Host
from dy2st_ops.library.memory import SameObject
from dy2st_ops.library.numbers import Undefined
from dy2st_ops.library.views import Reshape
from dy2st_ops.op import Op
from dy2st_ops.types import Array, Number, Object
from dy2st_runtime.passes.aliases import chain_of, is_fresh, is_memory, root_of, written_by
from dy2st_runtime.passes.identities import IDENTITIES, Rule
from dy2st_runtime.passes.rewriter import Rewriter


def simplify(program: Program) -> Program:
    return Simplifier(program, IDENTITIES).program(program)


class Exposure:
    """Which arrays the rest of the program could tell from an equal one."""

    def __init__(self, program: Program) -> None:
        self.seen: set[Value] = set()  # as objects
        self.shared: set[Value] = set()  # roots that other values may come to refer to
        self.written: set[Value] = set()  # roots
        for node in program.body.walk():
            is_passed_on = isinstance(node.op, Jump | Loop | Host)
            is_passed_on |= bool(node.op.retains(len(node.operands)))
            if is_passed_on:
                self.shared.update(map(root_of, node.operands))
            if is_passed_on or isinstance(node.op, Exit | Checkpoint | SameObject):
                self.seen.update(node.operands)
            self.written.update(map(root_of, written_by(node)))
        self.seen_inside = {base for value in self.seen for base in chain_of(value)}

    def may_change(self, value: Value) -> bool:
        root = root_of(value)
        return root in self.written or root in self.shared

    def is_private(self, root: Value) -> bool:
        return is_fresh(root) and root not in self.shared


class Simplifier(Rewriter):
    def __init__(self, old: Program, rules: Sequence[Rule], *, with_layouts: bool = False) -> None:
        super().__init__(with_layouts=with_layouts)
        self._rules = rules
        self.exposure = Exposure(old)
        # What is in scope: by op and operands, by an int's type, or by a subclass's own keys.
        self.known: ChainMap[object, Sequence[Value]] = ChainMap()
        self._versions: dict[Value | None, int] = {}  # of a private root, or of all other memory
        self._clock = itertools.count(1)

    @contextlib.contextmanager
    def inner_region(self) -> Iterator[Region]:
        self.known = self.known.new_child()
        with super().inner_region() as region:
            yield region
        self.known = self.known.parents

    def loop(self, node: Node, operands: list[Value]) -> None:
        assert node.region is not None
        for inner in node.region.walk():
            self.note_writes(inner)
        super().loop(node, operands)

    def rewrite(self, node: Node, op: Op, operands: list[Value]) -> Sequence[Value]:
        if not _is_repeatable(node):
            self.note_writes(node)
            return self.simplified(node, op, operands)
        reads = () if _only_looks(op) else map(self._version, filter(is_memory, node.operands))
        key = op, *operands, *reads
        if key in self.known and all(map(self.may_be_replaced, node.results, self.known[key])):
            return self.known[key]
        results = [*map(self._by_size, self.simplified(node, op, operands))]
        if _only_looks(op) or not any(map(self._may_change, node.results)):
            self.known[key] = results
        return results

    def simplified(self, node: Node, op: Op, operands: list[Value]) -> Sequence[Value]:
        for rule in self._rules:
            if (results := rule(self.builder, op, operands)) is not None:
                return results
        return super().rewrite(node, op, operands)

    def _by_size(self, value: Value) -> Value:
        """Ints of one normal form are one int."""
        is_int = isinstance(value.type, Number) and value.type.size is not None
        if is_int and not isinstance(value.op, Undefined):
            return self.known.setdefault(value.type, [value])[0]
        return value

    def _may_change(self, result: Value) -> bool:
        return isinstance(result.type, Array) and self.exposure.may_change(result)

    def may_be_replaced(self, result: Value, twin: Value) -> bool:
        """Whether an old result can do with the new `twin`, which has its values."""
        if not isinstance(result.type, Array):
            return True
        if result.op is not None and _only_looks(result.op):
            return result not in self.exposure.seen
        return result not in self.exposure.seen_inside and not self._may_change(result)

    def _memory_of(self, value: Value) -> Value | None:
        root = root_of(value)
        return root if self.exposure.is_private(root) else None

    def _version(self, value: Value) -> int:
        return self._versions.get(self._memory_of(value), 0)

    def note_writes(self, node: Node) -> None:
        for target in written_by(node):
            self._versions[self._memory_of(target)] = next(self._clock)


def _is_repeatable(node: Node) -> bool:
    """Whether its results can serve for another node with the same operands and memory."""
    if isinstance(node.op, Iota):
        return False  # it costs nothing where it is used, but memory if it is shared
    if isinstance(node.op, Host) or node.op.is_ordered or node.op.writes(len(node.operands)):
        return False
    return not any(isinstance(result.type, Object) for result in node.results)


def _only_looks(op: Op) -> bool:
    return op.is_view and not isinstance(op, Reshape)

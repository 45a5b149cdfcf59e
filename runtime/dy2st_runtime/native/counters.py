"""A loop's counters lie between their start and their stop, which settles most checks on them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from dy2st_ops.ir import Node, Program, Value
from dy2st_ops.library.control import Checkpoint, If
from dy2st_ops.library.numbers import Arithmetic, Constant, SizeOf, Undefined
from dy2st_ops.op import Op, op
from dy2st_ops.records import record
from dy2st_ops.sizes import Size, Symbol, as_symbol, at_most, symbol_between
from dy2st_ops.types import Number
from dy2st_runtime.passes.identities import Rule
from dy2st_runtime.passes.simplify import Simplifier

# Whether the left operand is the smaller, and by how much at least.
_ORDERS = {"lt": (True, 1), "le": (True, 0), "gt": (False, 1), "ge": (False, 0)}


@op
class Within(Op):
    """The operand, under a symbol that knows its bounds. It stands behind the test of them."""

    low: Size | None
    high: Size | None

    def infer(self, counter: Number) -> Number:
        return Number(int, symbol_between(self.low, self.high))

    def map_sizes(self, function: Callable[[Size], Size]) -> Self:
        low, high = (None if bound is None else function(bound) for bound in (self.low, self.high))
        return replace(self, low=low, high=high)

    def kernel(self, counter: int) -> int:
        return counter


class Test(NamedTuple):
    """A loop goes on behind `branch` if `small + gap <= large`."""

    branch: Node
    small: Value
    large: Value
    gap: int


def header_test(loop: Node) -> Test | None:
    """The comparison of ints with which each trip begins."""
    assert loop.region is not None
    passive = Constant | SizeOf | Checkpoint
    comparison, *others = (n for n in loop.region.nodes if not isinstance(n.op, passive))
    if not isinstance(comparison.op, Arithmetic) or comparison.op.function not in _ORDERS:
        return None
    branch, (is_rising, gap) = others[0], _ORDERS[comparison.op.function]
    if branch.op != If(False) or branch.operands != comparison.results:
        return None
    small, large = comparison.operands[:: 1 if is_rising else -1]
    return Test(branch, small, large, gap) if small.type.kind is int else None


def synonyms(loop: Node) -> dict[Symbol, Size]:
    """The counter that each bounded symbol stands for, in the loop and in those inside it."""
    assert loop.region is not None
    bounded = (node for node in loop.region.walk() if isinstance(node.op, Within))
    return {_name_of(node.result): node.operands[0].type.size for node in bounded}


def _name_of(value: Value) -> Symbol:
    name = as_symbol(value.type.size)
    assert name is not None
    return name


@record()
class _Counter:
    parameters: list[Value]  # of the old loop, which are always equal
    start: Size
    rises: bool


class CounterBounding(Simplifier):
    def __init__(self, old: Program, rules: Sequence[Rule]) -> None:
        super().__init__(old, rules, with_layouts=True)
        self._due: dict[Node, tuple[list[_Counter], Test | None]] = {}

    def loop(self, node: Node, operands: list[Value]) -> None:
        assert node.region is not None
        test, nodes = header_test(node), node.region.nodes
        place = nodes[nodes.index(test.branch) + 1 if test else 0]
        self._due[place] = _counters(node, operands), test
        super().loop(node, operands)
        del self._due[place]

    def nodes(self, nodes: Sequence[Node]) -> bool:
        place = next((place for place, node in enumerate(nodes) if node in self._due), None)
        if place is None:
            return super().nodes(nodes)
        if not super().nodes(nodes[:place]):
            return False
        counters, test = self._due[nodes[place]]
        for counter in counters:
            self._bound(counter, test)
        return super().nodes(nodes[place:])

    def _bound(self, counter: _Counter, test: Test | None) -> None:
        low, high = (counter.start, None) if counter.rises else (None, counter.start)
        if test and counter.rises and test.small in counter.parameters:
            high = self.values[test.large].type.size - test.gap
        elif test and not counter.rises and test.large in counter.parameters:
            low = self.values[test.small].type.size + test.gap
        now = self.values[counter.parameters[0]]
        never_runs = low is not None and high is not None and at_most(high + 1, low)
        if now.node is None and not never_runs:
            bounded = self.builder.one(Within(low, high), now)
            self.bind(counter.parameters, [bounded] * len(counter.parameters), horizon=0)


def _counters(loop: Node, starts: Sequence[Value]) -> list[_Counter]:
    """The ints that move, and only ever in one direction."""
    assert loop.region is not None
    repeats = [jump.operands for jump in loop.region.jumps_to(loop)]
    found: dict[Symbol, _Counter] = {}
    for position, (parameter, start) in enumerate(zip(loop.receivers, starts, strict=True)):
        name = as_symbol(parameter.type.size) if isinstance(parameter.type, Number) else None
        arriving = [start, *(passed[position] for passed in repeats)]
        if name is None or name.serial < loop.horizon:
            continue
        if any(isinstance(value.op, Undefined) for value in arriving):
            continue
        moves = [value.type.size - parameter.type.size for value in arriving[1:]]
        rises, falls = all(at_most(0, m) for m in moves), all(at_most(m, 0) for m in moves)
        if rises != falls:
            counter = found.setdefault(name, _Counter([], start.type.size, rises))
            counter.parameters.append(parameter)
    return list(found.values())

"""Builds a program anew through a `Builder`, which infers its types again and folds constants.

Branches that are decided go away, and so do blocks that are left in one way only.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from dy2st_ops.builder import Builder, CertainFailure, constant_of
from dy2st_ops.ir import Node, Program, Region, Value
from dy2st_ops.joins import Sizes, TypeJoin, bind_sizes, is_renaming
from dy2st_ops.library.control import Block, Checkpoint, Exit, Fail, If, Jump, Loop
from dy2st_ops.library.numbers import Arithmetic, Constant, Undefined
from dy2st_ops.op import Op
from dy2st_ops.sizes import Expression, Shape, Size, Symbol, substitute, symbol
from dy2st_ops.types import Array, Number, Type, named_sizes, sizes_in


class _Column(NamedTuple):
    """What one receiver gets on each path."""

    values: Sequence[Value]
    sizes: Sequence[Sizes]

    def has_only_the_sizes_of(self, value: Value) -> bool:
        pairs = (pair for row in self.sizes for pair in zip(row, sizes_in(value.type), strict=True))
        return all(size is None or size == own for size, own in pairs)


class Rewriter:
    """A subclass overrides `rewrite` to give an op other code."""

    def __init__(self, *, with_layouts: bool = False) -> None:
        self.builder = Builder([], with_layouts=with_layouts)
        self.values: dict[Value, Value] = {}
        self._sizes: dict[Symbol, Size] = {}
        self._targets: dict[Node, Node] = {}

    def program(self, program: Program, input_types: Sequence[Type] | None = None) -> Program:
        old = program.body.parameters
        inputs = [Value(type_) for type_ in input_types or [value.type for value in old]]
        self.bind(old, [*map(self._as_constant, inputs)], horizon=0)
        self.region(program.body)
        return Program(program.name, Region(inputs, self.builder.nodes))

    def rewrite(self, node: Node, op: Op, operands: list[Value]) -> Sequence[Value]:
        """The new results of an old node, whose op and operands are given in their new terms."""
        return self.builder.emit(op, *operands)

    def bind(self, old: Sequence[Value], new: Sequence[Value], horizon: int) -> None:
        """A value that is there has the last word on a size."""
        pairs = zip(old, new, strict=True)
        for before, after in sorted(pairs, key=lambda pair: not _is_undefined(pair[1])):
            self.values[before] = after
            for position, name in named_sizes(before.type):
                if name.serial >= horizon:
                    self._sizes[name] = sizes_in(after.type)[position]

    def region(self, region: Region) -> None:
        self.nodes(region.nodes)

    def nodes(self, nodes: Sequence[Node]) -> bool:
        """Append them, up to the first that nothing gets past. Tells whether anything does."""
        for node in nodes:
            self.builder.location = node.location
            try:
                self._node(node, [self.values[operand] for operand in node.operands])
            except CertainFailure as failure:
                self._append(Fail(failure.error, failure.message), [])
            if self.builder.nodes and self.builder.nodes[-1].op.is_terminator:
                return False
        return True

    @contextlib.contextmanager
    def inner_region(self) -> Iterator[Region]:
        """Collects the nodes that are appended meanwhile."""
        outer, region = self.builder.nodes, Region()
        self.builder.nodes = region.nodes
        yield region
        self.builder.nodes = outer

    def nested(self, old: Region) -> Region:
        with self.inner_region() as region:
            self.region(old)
        return region

    def loop(self, node: Node, operands: list[Value]) -> None:
        """Widen the types at the header until every trip comes back within them."""
        assert node.region is not None
        loop = self._labelled(node, operands)
        types = self._first_guess(node, operands)
        # What the first trip lacks is whatever the others pass, once they have been seen.
        unseen = [*map(_is_undefined, operands)]
        while True:
            parameters = [Value(type_) for type_ in types]
            self.bind(node.region.parameters, [*map(self._as_constant, parameters)], node.horizon)
            body = self.nested(node.region)
            repeats = [jump.operands for jump in body.jumps_to(loop)]
            assumed = [
                a if new else p for a, p, new in zip(operands, parameters, unseen, strict=True)
            ]
            wider = _joined(_columns(node, [assumed, operands, *repeats]), loop.horizon)
            if is_renaming(types, wider, loop.horizon):
                break
            types, unseen = wider, [False] * len(operands)
        loop.region = Region(parameters, body.nodes)
        self.builder.nodes.append(loop)

    def first_trip(self, node: Node, operands: list[Value]) -> list[Value] | None:
        """Append one trip of a loop that ends in its only way back. Gives what that passes."""
        assert node.region is not None
        *trip, way_back = node.region.nodes
        self.bind(node.region.parameters, operands, node.horizon)
        return [self.values[value] for value in way_back.operands] if self.nodes(trip) else None

    def _node(self, node: Node, operands: list[Value]) -> None:
        match node.op:
            case If(when):
                assert node.region is not None
                condition = constant_of(*operands)
                if condition is None:
                    branch = self._append(node.op, operands)
                    branch.region = self.nested(node.region)
                elif condition == when:
                    self.region(node.region)
            case Block():
                self._block(node)
            case Loop():
                self.loop(node, operands)
            case Jump():
                assert node.target is not None
                self._append(node.op, operands).target = self._targets[node.target]
            case Checkpoint() | Exit() | Fail():
                self._append(node.op, operands)
            case op:
                op = op.map_sizes(lambda size: substitute(size, self._sizes))
                self.bind(node.results, self.rewrite(node, op, operands), node.horizon)

    def _append(self, op: Op, operands: list[Value]) -> Node:
        self.builder.nodes.append(Node(op, operands, location=self.builder.location))
        return self.builder.nodes[-1]

    def _labelled(self, node: Node, operands: list[Value]) -> Node:
        self._targets[node] = Node(node.op, operands, location=node.location)
        return self._targets[node]

    def _block(self, node: Node) -> None:
        assert node.region is not None
        block = self._labelled(node, [])
        block.region = self.nested(node.region)
        jumps = block.region.jumps_to(block)
        if not jumps:
            self.builder.nodes += block.region.nodes
        elif jumps == block.region.nodes[-1:]:
            self.builder.nodes += block.region.nodes[:-1]
            self.bind(node.results, jumps[0].operands, node.horizon)
        else:
            self.builder.nodes.append(block)
            self.bind(node.results, self._results(node, block, jumps), node.horizon)

    def _results(self, old: Node, block: Node, jumps: list[Node]) -> list[Value]:
        """A value that all jumps agree on does not go through the block."""
        columns = _columns(old, [jump.operands for jump in jumps])
        agreed = [self._agreed(column, block.horizon) for column in columns]
        for jump in jumps:
            jump.operands = [v for v, same in zip(jump.operands, agreed, strict=True) if not same]
        kept = [column for column, same in zip(columns, agreed, strict=True) if not same]
        types = _joined(kept, block.horizon)
        block.results = [Value(type_, block) for type_ in types]
        passed = iter(block.results)
        return [same or next(passed) for same in agreed]

    def _agreed(self, column: _Column, horizon: int) -> Value | None:
        defined = [value for value in column.values if not _is_undefined(value)]
        if not defined:
            return self.builder.one(Undefined(column.values[0].type))
        first = defined[0]
        if not column.has_only_the_sizes_of(first):
            return None
        if first.serial < horizon and all(value is first for value in defined):
            return first
        if constant_of(first) is not None and all(value.op == first.op for value in defined):
            return self.builder.constant(constant_of(first))
        return None

    def _first_guess(self, node: Node, operands: Sequence[Value]) -> list[Type]:
        """All is taken to keep its type, but for the ints that each trip computes anew."""
        assert node.region is not None
        repeats = [jump.operands for jump in node.region.jumps_to(node)]
        counters: dict[Size | None, Size] = {}
        sizes = self._starting_sizes(node, operands)
        types: list[Type] = []
        for position, (parameter, operand) in enumerate(zip(node.receivers, operands, strict=True)):
            is_int = isinstance(parameter.type, Number) and parameter.type.kind is int
            if is_int and any(isinstance(passed[position].op, Arithmetic) for passed in repeats):
                name = counters.setdefault(parameter.type.size, symbol(least=None))
                types.append(Number(int, name))
            elif _is_undefined(operand) and isinstance(operand.type, Array):
                shape = tuple(substitute(size, sizes) for size in parameter.type.shape)
                types.append(_any_of(operand.type, shape))
            else:
                types.append(operand.type)
        return types

    def _starting_sizes(self, loop: Node, operands: Sequence[Value]) -> dict[Symbol, Size]:
        """What the old symbols stand for on the first trip, so that what was equal starts equal."""
        sizes = dict(self._sizes)
        for taken in loop.receivers:
            names = (name for _, name in named_sizes(taken.type) if name.serial >= loop.horizon)
            sizes |= {name: symbol(name.least) for name in names}
        return sizes | _bound_by(loop, operands)

    def _as_constant(self, value: Value) -> Value:
        is_known = isinstance(value.type, Number) and isinstance(value.type.size, int)
        return self.builder.one(Constant(value.type.size)) if is_known else value


def _is_undefined(value: Value) -> bool:
    return isinstance(value.op, Undefined)


def _bound_by(old: Node, arrival: Sequence[Value]) -> dict[Symbol, Size]:
    """What those values that are there give to the symbols of a block or a loop."""
    pairs = zip(old.receivers, arrival, strict=True)
    there = [(taken.type, given.type) for taken, given in pairs if not _is_undefined(given)]
    return bind_sizes([taken for taken, _ in there], [given for _, given in there], old.horizon)


def _sizes_at(old: Node, arrival: Sequence[Value]) -> list[Sizes]:
    """Of each value that arrives at a block or a loop. A missing one borrows from the others.

    Receivers that shared a symbol must go on sharing one: at run time only one may be there.
    """
    known: dict[Size, Size] = {
        Expression({(name,): 1}): size for name, size in _bound_by(old, arrival).items()
    }
    return [
        [*map(known.get, sizes_in(taken.type))] if _is_undefined(given) else sizes_in(given.type)
        for taken, given in zip(old.receivers, arrival, strict=True)
    ]


def _columns(old: Node, arrivals: Sequence[Sequence[Value]]) -> list[_Column]:
    sizes = zip(*(_sizes_at(old, arrival) for arrival in arrivals), strict=True)
    return [*map(_Column, zip(*arrivals, strict=True), sizes)]


def _joined(columns: Sequence[_Column], horizon: int) -> list[Type]:
    join = TypeJoin(horizon)
    types = []
    for values, sizes in columns:
        present = [value.type for value in values if not _is_undefined(value)]
        types.append(join.of_sizes(present or [values[0].type], sizes))
    return types


def _any_of(array: Array, shape: Shape) -> Array:
    strides = None if array.strides is None else (None,) * array.ndim
    return replace(array, shape=shape, strides=strides)

"""Builds a program anew through a `Builder`, which infers its types again and folds constants.

Branches that are decided go away, and so do blocks that are left in one way only.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dy2st_ops.builder import Builder, CertainFailure, constant_of
from dy2st_ops.ir import Node, Program, Region, Value
from dy2st_ops.joins import TypeJoin, is_renaming
from dy2st_ops.library.control import Block, Checkpoint, Exit, Fail, If, Jump, Loop
from dy2st_ops.library.numbers import Arithmetic, Constant, Undefined
from dy2st_ops.op import Op
from dy2st_ops.sizes import Size, Symbol, substitute, symbol
from dy2st_ops.types import Array, Number, Type, named_sizes, sizes_in


class Rewriter:
    """A subclass overrides `rewrite` to give an op other code."""

    def __init__(self, *, with_layouts: bool = False) -> None:
        self.builder = Builder([], with_layouts=with_layouts)
        self.values: dict[Value, Value] = {}
        self._sizes: dict[Symbol, Size] = {}
        self._targets: dict[Node, Node] = {}
        self._optional: set[Value] = set()  # receivers that some path leaves undefined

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
        for before, after in zip(old, new, strict=True):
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
        unseen = [isinstance(operand.op, Undefined) for operand in operands]
        optional = self._may_be_missing([operands])
        while True:
            parameters = [Value(type_) for type_ in types]
            self._optional.update(itertools.compress(parameters, optional))
            self.bind(node.region.parameters, [*map(self._as_constant, parameters)], node.horizon)
            body = self.nested(node.region)
            repeats = [jump.operands for jump in body.jumps_to(loop)]
            assumed = [
                a if new else p for a, p, new in zip(operands, parameters, unseen, strict=True)
            ]
            arrivals = [assumed, operands, *repeats]
            missing = self._may_be_missing(arrivals)
            wider = _joined(arrivals, missing, loop.horizon)
            if missing == optional and is_renaming(types, wider, loop.horizon):
                break
            types, optional, unseen = wider, missing, [False] * len(operands)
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
            self.bind(node.results, self._results(block, jumps), node.horizon)

    def _results(self, block: Node, jumps: list[Node]) -> list[Value]:
        """A value that all jumps agree on does not go through the block."""
        columns = list(zip(*(jump.operands for jump in jumps), strict=True))
        agreed = [self._agreed(column, block.horizon) for column in columns]
        for jump in jumps:
            jump.operands = [v for v, same in zip(jump.operands, agreed, strict=True) if not same]
        arrivals = [jump.operands for jump in jumps]
        missing = self._may_be_missing(arrivals)
        block.results = [Value(type_, block) for type_ in _joined(arrivals, missing, block.horizon)]
        self._optional.update(itertools.compress(block.results, missing))
        passed = iter(block.results)
        return [same or next(passed) for same in agreed]

    def _may_be_missing(self, arrivals: Sequence[Sequence[Value]]) -> list[bool]:
        return [
            any(isinstance(value.op, Undefined) or value in self._optional for value in column)
            for column in zip(*arrivals, strict=True)
        ]

    def _agreed(self, column: Sequence[Value], horizon: int) -> Value | None:
        defined = [value for value in column if not isinstance(value.op, Undefined)]
        if not defined:
            return self.builder.one(Undefined(column[0].type))
        first = defined[0]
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
        types: list[Type] = []
        for position, (parameter, operand) in enumerate(zip(node.receivers, operands, strict=True)):
            is_int = isinstance(parameter.type, Number) and parameter.type.kind is int
            if is_int and any(isinstance(passed[position].op, Arithmetic) for passed in repeats):
                name = counters.setdefault(parameter.type.size, symbol(least=None))
                types.append(Number(int, name))
            elif isinstance(operand.op, Undefined) and isinstance(operand.type, Array):
                types.append(_any_of(operand.type))
            else:
                types.append(operand.type)
        return types

    def _as_constant(self, value: Value) -> Value:
        is_known = isinstance(value.type, Number) and isinstance(value.type.size, int)
        return self.builder.one(Constant(value.type.size)) if is_known else value


def _joined(
    arrivals: Sequence[Sequence[Value]], missing: Sequence[bool], horizon: int
) -> list[Type]:
    join = TypeJoin(horizon)
    types = []
    for may_be_missing, *column in zip(missing, *arrivals, strict=True):
        defined = [None if isinstance(value.op, Undefined) else value.type for value in column]
        types.append(
            join(defined, may_be_missing=may_be_missing) if any(defined) else column[0].type
        )
    return types


def _any_of(array: Array) -> Array:
    strides = None if array.strides is None else (None,) * array.ndim
    return replace(array, shape=tuple(symbol() for _ in array.shape), strides=strides)

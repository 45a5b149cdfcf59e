"""Checks that a program is well formed: scopes, terminators, jumps, signatures and types.

It takes on trust that what an op `requires` of sizes and indices holds where the op stands.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress

from dy2st_ops.ir import Node, Program, Region, Value
from dy2st_ops.joins import bind_sizes
from dy2st_ops.library.control import Block, Checkpoint, Exit, Fail, If, Jump, Loop
from dy2st_ops.library.numbers import Undefined
from dy2st_ops.signatures import takes, wrong_attribute
from dy2st_ops.sizes import Symbol, substitute
from dy2st_ops.text.printer import format_type
from dy2st_ops.types import Array, Type, family, named_sizes, sizes_in, symbols_in


class Malformed(Exception):
    pass


def check_program(program: Program) -> None:
    _Checker().program(program)


class _Checker:
    def __init__(self) -> None:
        self._in_scope: set[Value | Symbol | Node] = set()
        self._defined: set[Value] = set()
        self._passed_to: defaultdict[Value, list[tuple[Node, Value]]] = defaultdict(list)

    def program(self, program: Program) -> None:
        self.region(program.body, horizon=0)
        missing = [value for value in self._passed_to if isinstance(value.op, Undefined)]
        while missing:
            for label, receiver in self._passed_to.pop(missing.pop(), ()):
                _check_sizes_are_its_own(label, receiver)
                missing.append(receiver)

    def region(self, region: Region, horizon: int) -> None:
        entered = self._define(region.parameters, horizon)
        if not all(self._in_scope.issuperset(symbols_in(p.type)) for p in region.parameters):
            raise Malformed("a parameter's type uses a size that is not in scope")
        if not region.nodes or not region.nodes[-1].op.is_terminator:
            raise Malformed("a region does not end in a terminator")
        for node in region.nodes:
            if node.op.is_terminator and node is not region.nodes[-1]:
                raise _malformed(node, "is not the last of its region")
            entered += self._node(node)
        self._in_scope.difference_update(entered)

    def _define(self, values: Iterable[Value], horizon: int) -> list[Value | Symbol]:
        entered: list[Value | Symbol] = []
        for value in values:
            if value in self._defined:
                raise Malformed("a value is defined twice")
            self._defined.add(value)
            names = [name for _, name in named_sizes(value.type) if name.serial >= horizon]
            entered += [value, *(name for name in names if name not in self._in_scope)]
        self._in_scope.update(entered)
        return entered

    def _node(self, node: Node) -> list[Value | Symbol]:
        if not self._in_scope.issuperset(node.operands):
            raise _malformed(node, "uses a value that is not in scope")
        if any(result.node is not node for result in node.results):
            raise _malformed(node, "has a result that belongs to another node")
        if isinstance(node.op, Block | Loop | If) != (node.region is not None):
            raise _malformed(node, "lacks a region, or has one in excess")
        if node.region and node.region.parameters and not isinstance(node.op, Loop):
            raise _malformed(node, "has parameters, which only a loop takes")
        if name := wrong_attribute(node.op):
            raise _malformed(node, f"has a wrong `{name}`")
        if not takes(node.op, node.operand_types):
            raise _malformed(node, f"does not take {_listed(node.operand_types)}")
        self._check_meaning(node)
        if node.region:
            self._in_scope.add(node)
            self.region(node.region, node.horizon)
            self._in_scope.remove(node)
        entered = self._define(node.results, node.horizon)
        if not self._in_scope.issuperset(node.symbols()):
            raise _malformed(node, "uses a size that is not in scope")
        return entered

    def _check_meaning(self, node: Node) -> None:
        if node.results and (node.op.is_terminator or isinstance(node.op, If | Checkpoint)):
            raise _malformed(node, "has results")
        match node.op:
            case Jump():
                if node.target is None or not self._is_a_label(node.target):
                    raise _malformed(node, "has no block or loop around it to go to")
                self._arrive(node, node.target)
            case Loop():
                self._arrive(node, node)
            case If() | Block() | Checkpoint() | Exit() | Fail():
                pass
            case op:
                try:
                    inferred = op.result_types(node.operand_types)
                except Exception as error:
                    raise _malformed(node, f"does not take these operands: {error}") from error
                _check_cover(node, inferred, [result.type for result in node.results], node.horizon)

    def _arrive(self, node: Node, label: Node) -> None:
        _check_arrival(node, label)
        for operand, receiver in zip(node.operands, label.receivers, strict=True):
            self._passed_to[operand].append((label, receiver))

    def _is_a_label(self, node: Node) -> bool:
        return node in self._in_scope and not isinstance(node.op, If)


def _check_arrival(node: Node, target: Node) -> None:
    if len(node.operands) != len(target.receivers):
        raise _malformed(node, "passes the wrong number of values")
    arriving = list(map(_as_received, node.operands, target.receivers))
    declared = [value.type for value in target.receivers]
    _check_families(node, arriving, declared)
    are_defined = [not isinstance(value.op, Undefined) for value in node.operands]
    arriving, declared = ([*compress(types, are_defined)] for types in (arriving, declared))
    _check_cover(node, arriving, declared, target.horizon)


def _as_received(given: Value, receiver: Value) -> Type:
    """`const` says that an array may be read-only, so a writable one can be passed for it."""
    type_: Type = given.type
    if not (isinstance(type_, Array) and isinstance(receiver.type, Array)):
        return type_
    must_stay_const = type_.read_only and not isinstance(given.op, Undefined)
    return replace(type_, read_only=must_stay_const or receiver.type.read_only)


def _check_sizes_are_its_own(label: Node, missing: Value) -> None:
    """A size is read off any value that has its symbol, and a missing one has no size to give."""
    new = {name for name in symbols_in(missing.type) if name.serial >= label.horizon}
    others = (value for value in label.receivers if value is not missing)
    if any(new.intersection(symbols_in(value.type)) for value in others):
        raise _malformed(label, "gives a new size both to a value that may be missing and another")


def _check_cover(
    node: Node, actual: Sequence[Type], declared: Sequence[Type], horizon: int
) -> None:
    """The declared types must follow from the actual ones, whatever their new symbols are."""
    _check_families(node, actual, declared)
    bound = bind_sizes(declared, actual, horizon)
    for given, wanted in zip(actual, declared, strict=True):
        if sizes_in(given) != tuple(substitute(size, bound) for size in sizes_in(wanted)):
            raise _mismatch(node, [given], [wanted])


def _check_families(node: Node, actual: Sequence[Type], declared: Sequence[Type]) -> None:
    if [*map(family, actual)] != [*map(family, declared)]:
        raise _mismatch(node, actual, declared)


def _mismatch(node: Node, actual: Sequence[Type], declared: Sequence[Type]) -> Malformed:
    return _malformed(node, f"gives {_listed(actual)}, where {_listed(declared)} is declared")


def _listed(types: Sequence[Type]) -> str:
    return f"({', '.join(map(format_type, types))})"


def _malformed(node: Node, complaint: str) -> Malformed:
    place = f" from {node.location}" if node.location else ""
    return Malformed(f"`{node.op.name}`{place} {complaint}")

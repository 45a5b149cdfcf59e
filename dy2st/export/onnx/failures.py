"""ONNX has no way out by an error, so a path that must fail becomes a check before it."""

from __future__ import annotations

from collections.abc import Sequence

from dy2st_ops.builder import Builder
from dy2st_ops.ir import Node, Region
from dy2st_ops.library.control import Block, Check, Exit, Fail, If, Jump, Loop
from dy2st_ops.library.numbers import Arithmetic
from dy2st_runtime.saved.contents import Ending


def checks_for_failures(body: Region, endings: Sequence[Ending]) -> Node | None:
    """It works in place. Gives the failure, if there is no other path."""
    return _Paths(endings).fate(body)


class _Paths:
    def __init__(self, endings: Sequence[Ending]) -> None:
        self._endings = endings
        self._doomed: dict[Node | None, Node] = {}  # blocks behind which the program fails

    def fate(self, region: Region) -> Node | None:
        """The failure that a region is sure to end in. Otherwise none is left in it."""
        nodes = region.nodes
        fate = self._end(nodes[-1])
        for position, node in reversed([*enumerate(nodes[:-1])]):
            if node.region is None:
                continue
            if fate and isinstance(node.op, Block):
                self._doomed[node] = fate
            inner = self.fate(node.region)
            if not isinstance(node.op, If):
                nodes[position:] = node.region.nodes if fate else nodes[position:]
                fate = inner
            elif inner and not fate:
                nodes[position : position + 1] = _check(node, not node.op.when, inner)
            elif fate and not inner:
                nodes[position:] = [*_check(node, node.op.when, fate), *node.region.nodes]
                fate = None
        return fate

    def _end(self, node: Node) -> Node | None:
        match node.op:
            case Loop() if node.region:
                return self.fate(node.region)
            case Jump():
                return self._doomed.get(node.target)
            case Exit(number):
                ending = self._endings[number]
                return (
                    Node(ending.failure(), [], location=ending.location) if ending.error else None
                )
        return node


def _check(branch: Node, wanted: bool, failure: Node) -> list[Node]:
    assert isinstance(failure.op, Fail)
    builder, [condition] = Builder([]), branch.operands
    builder.location = failure.location
    if not wanted:
        condition = builder.one(Arithmetic("xor"), condition, builder.constant(True))
    check = Check(failure.op.error, failure.op.message)
    return [*builder.nodes, Node(check, [condition], location=failure.location)]

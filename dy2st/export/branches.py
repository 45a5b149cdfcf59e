"""Decides the branches that an earlier test has settled.

Capture asks for the type of a value each time that it is used, so `if past is not None: past[0]`
has an arm in which `past` is None. Compiled code never gets there, but a file would refuse it.
"""

from __future__ import annotations

from dy2st_ops.builder import Builder, constant_of
from dy2st_ops.ir import Node, Program, Region, Value
from dy2st_ops.library.control import Block, If
from dy2st_ops.library.numbers import Constant


def settle_branches(program: Program) -> Program:
    """It works in place, and leaves the arms that are dead to `simplify`."""
    _settle(program.body, {})
    return program


def _settle(region: Region, outer: dict[Value, bool]) -> None:
    known, nodes = dict(outer), region.nodes
    region.nodes = []
    builder = Builder(region.nodes)
    for node in nodes:
        if isinstance(node.op, If) and node.region:
            condition, when = _as_tested(node.operands[0], node.op.when)
            if condition in known:
                node.op, node.operands = If(when), [builder.constant(known[condition])]
            _settle(node.region, known | {condition: when})
            known.setdefault(condition, not when)
        elif node.region:
            _settle(node.region, known)
        region.nodes.append(node)


def _as_tested(condition: Value, when: bool) -> tuple[Value, bool]:
    """The same test, on the condition itself where a block only turns it into True or False."""
    block = condition.node
    if block is None or block.region is None or not isinstance(block.op, Block):
        return condition, when
    match _without_constants(block.region):
        case [Node(If(taken), [inner], region=Region() as arm), last] if last.target is block:
            [first, *_] = _without_constants(arm)
            position = block.results.index(condition)
            given = [constant_of(j.operands[position]) for j in (first, last) if j.target is block]
            if given in ([True, False], [False, True]):
                return _as_tested(inner, taken if given[0] == when else not taken)
    return condition, when


def _without_constants(region: Region) -> list[Node]:
    return [node for node in region.nodes if not isinstance(node.op, Constant)]

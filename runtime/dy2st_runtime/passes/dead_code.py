"""Removes what no exit, effect or check depends on. It changes the program in place."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from dy2st_ops.ir import Node, Program, Region, Value
from dy2st_ops.library.control import Block, Checkpoint, If, Jump, Loop
from dy2st_ops.library.numbers import Arithmetic
from dy2st_ops.passing import passed_by
from dy2st_ops.sizes import Symbol
from dy2st_ops.types import named_sizes, symbols_in
from dy2st_runtime.passes.aliases import is_fresh, root_of, written_by


def remove_dead_code(program: Program) -> Program:
    _sweep(program.body, _live_in(program))
    return program


def _live_in(program: Program) -> set[Node | Value | Symbol]:
    needs: dict[Node | Value | Symbol, list[Node | Value | Symbol]] = defaultdict(list)
    pending: list[Node | Value | Symbol] = []

    def define(values: list[Value]) -> None:
        for value in values:
            needs[value] += symbols_in(value.type)
            for _, name in named_sizes(value.type):
                needs[name] = needs[name] or [value]

    define(program.body.parameters)
    for node in program.body.walk():
        define(
            node.region.parameters if isinstance(node.op, Loop) and node.region else node.results
        )
        if isinstance(node.op, Jump | Loop):
            for operand, receiver in passed_by(node):
                needs[receiver].append(operand)
        elif not isinstance(node.op, Block):
            needs[node] += [*node.operands, *node.symbols()]
            for result in node.results:
                needs[result].append(node)
            roots = [*map(root_of, written_by(node))]
            for root in roots:
                needs[root].append(node)
            if _always_runs(node) or not all(map(is_fresh, roots)):
                pending.append(node)

    live: set[Node | Value | Symbol] = set()
    while pending:
        item = pending.pop()
        if item not in live:
            live.add(item)
            pending += needs[item]
    return live


def _always_runs(node: Node) -> bool:
    op = node.op
    if isinstance(op, If | Checkpoint) or op.is_terminator or op.is_ordered:
        return True
    # A size may spell the same sum as an int that is never used, and relies on its check.
    fails: Callable[..., bool] = op.may_fail if isinstance(op, Arithmetic) else op.may_raise
    return fails(*node.operand_types)


def _sweep(body: Region, live: set[Node | Value | Symbol]) -> None:
    nodes = list(body.walk())
    for node in nodes:
        if isinstance(node.op, Jump | Loop):
            node.operands = [operand for operand, receiver in passed_by(node) if receiver in live]
    for node in nodes:
        if isinstance(node.op, Block | Loop):
            node.receivers[:] = [receiver for receiver in node.receivers if receiver in live]
    for region in body.regions():
        region.nodes = [
            n for n in region.nodes if n in live or isinstance(n.op, Block | Jump | Loop)
        ]

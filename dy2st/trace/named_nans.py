"""Code looks for `np.nan` and `math.nan` with `is` and `in`, but a register holds no object.

To keep them apart from other floats costs a fork wherever the two meet. So a capture first takes
them for plain floats, and starts again only if Python could get to see one.
"""

from __future__ import annotations

import collections
from collections.abc import Container, Iterator, Sequence
from typing import Any

from dy2st_ops.builder import constant_of
from dy2st_ops.ir import Node, Program, Value
from dy2st_ops.library.control import Checkpoint, Exit, Jump, Loop
from dy2st_ops.library.host import Append, Effect, Host, Pack, leaves
from dy2st_ops.library.numbers import NAMED_NANS, Constant, is_named_nan
from dy2st_ops.types import Object, number


def is_or_lists_one(example: Any) -> bool:
    items = example if type(example) is list else [example]
    return not {*map(id, NAMED_NANS)}.isdisjoint(map(id, items))


def may_show(program: Program, inputs: Sequence[Value], private_exits: Container[int]) -> bool:
    """Whether one of them may reach Python. `inputs` are those that held one at capture."""
    nodes = list(program.body.walk())
    carriers = _connected(
        [*inputs, *(value for node in nodes for value in _given_one(node))], nodes
    )
    shown = [value for value in program.body.parameters if value.type == Object()]
    for node in nodes:
        if isinstance(node.op, Exit | Checkpoint) and node.op.number not in private_exits:
            shown += node.operands
    return not carriers.isdisjoint(shown)


def make_anonymous(program: Program) -> None:
    """Then a list that holds one can stay a bare buffer."""
    for node in program.body.walk():
        if isinstance(node.op, Constant) and is_named_nan(node.op.value):
            node.op = Constant(float("nan"))


def _given_one(node: Node) -> Sequence[Value]:
    if isinstance(node.op, Host) and any(map(is_named_nan, leaves(node.op.arguments))):
        return next(_groups(node), ())
    return [value for value in node.results if is_named_nan(constant_of(value))]


def _connected(values: Sequence[Value], nodes: Sequence[Node]) -> set[Value]:
    groups: dict[Value, list[Sequence[Value]]] = collections.defaultdict(list)
    for node in nodes if values else ():
        for group in _groups(node):
            for value in group:
                groups[value].append(group)
    found, pending = set(values), list(values)
    while pending:
        new = {value for group in groups[pending.pop()] for value in group} - found
        found |= new
        pending += new
    return found


def _groups(node: Node) -> Iterator[Sequence[Value]]:
    """Values that may be, or hold, one another."""
    op: Any = node.op
    if isinstance(op, Jump | Loop):
        yield from zip((node.target or node).receivers, node.operands, strict=True)
    elif isinstance(op, Pack | Append) or (isinstance(op, Host) and op.effect is not Effect.NONE):
        values = (*node.operands, *node.results)
        yield [value for value in values if value.type in (Object(), number(float))]

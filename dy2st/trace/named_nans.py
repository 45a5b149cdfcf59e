"""Code looks for `np.nan` and `math.nan` with `is` and `in`, but a register holds no object.

To keep them apart from other floats costs a fork wherever the two meet, and wherever a float is
read from a list. So a capture first takes them for plain floats, and starts again only if Python
could get to see one. Then it forks at just those reads whose float Python could see.
"""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence

from dy2st_ops.builder import constant_of
from dy2st_ops.ir import Node, Program, Value
from dy2st_ops.library.control import Checkpoint, Exit
from dy2st_ops.library.host import Append, Effect, Host, Pack, leaves
from dy2st_ops.library.numbers import Constant, is_named_nan
from dy2st_ops.passing import Links, passed_by
from dy2st_ops.types import Object, number


class FloatsOnShow:
    """The floats of a program that may reach Python as the objects that they were."""

    def __init__(self, program: Program, private_exits: Container[int]) -> None:
        self._nodes = list(program.body.walk())
        pairs = [pair for node in self._nodes for pair in _handed_on(node)]
        self._forwards = Links(pairs)
        shown = [value for value in program.body.parameters if value.type == Object()]
        for node in self._nodes:
            if isinstance(node.op, Exit | Checkpoint) and node.op.number not in private_exits:
                shown += node.operands
        seen = Links((target, source) for source, target in pairs).reached_from(shown)
        self.values = {value for value in seen if value.type == number(float)}

    def that_may_be_named(self, inputs: Sequence[Value]) -> set[Value]:
        """`inputs` are those that are a named NaN, or may hold one."""
        given = (value for node in self._nodes for value in _given_one(node))
        return self.values & self._forwards.reached_from([*inputs, *given])


def make_anonymous(program: Program) -> None:
    """Then a list that holds one can stay a bare buffer."""
    for node in program.body.walk():
        if isinstance(node.op, Constant) and is_named_nan(node.op.value):
            node.op = Constant(float("nan"))


def _given_one(node: Node) -> Sequence[Value]:
    if isinstance(node.op, Host) and any(map(is_named_nan, leaves(node.op.arguments))):
        return _takers(node)
    return [value for value in node.results if is_named_nan(constant_of(value))]


def _handed_on(node: Node) -> Iterator[tuple[Value, Value]]:
    """From a value to one that may be it, hold it or come out of it. Objects share both ways."""
    pairs = [*passed_by(node)]
    if takers := _takers(node):
        pool = Value(Object())  # stands between them, or a long list would make a pair of each two
        pairs += [(operand, pool) for operand in node.operands]
        pairs += [(pool, taker) for taker in takers]
    for source, target in pairs:
        if source.type in (Object(), number(float)):
            yield source, target
        if source.type == target.type == Object():
            yield target, source


def _takers(node: Node) -> list[Value]:
    """What may hold, or be, any of its operands afterwards."""
    op = node.op
    if isinstance(op, Pack | Append) or (isinstance(op, Host) and op.effect is not Effect.NONE):
        holders = [value for value in node.operands if value.type == Object()]
        return holders + [v for v in node.results if v.type in (Object(), number(float))]
    return []

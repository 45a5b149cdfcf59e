"""How values pass on from one to another."""

from __future__ import annotations

import collections
from collections.abc import Iterable, Iterator

from dy2st_ops.ir import Node, Value
from dy2st_ops.library.control import Jump, Loop


def passed_by(node: Node) -> Iterator[tuple[Value, Value]]:
    """Each operand of a jump or a loop, with its receiver."""
    if isinstance(node.op, Jump | Loop):
        yield from zip(node.operands, (node.target or node).receivers, strict=True)


class Links:
    """Pairs of values, each of which leads from its first to its second."""

    def __init__(self, pairs: Iterable[tuple[Value, Value]]) -> None:
        self._following: dict[Value, list[Value]] = collections.defaultdict(list)
        for source, target in pairs:
            self._following[source].append(target)

    def reached_from(self, starts: Iterable[Value]) -> set[Value]:
        """With the starts themselves."""
        found = set(starts)
        pending = list(found)
        while pending:
            new = set(self._following.get(pending.pop(), ())) - found
            found |= new
            pending += new
        return found

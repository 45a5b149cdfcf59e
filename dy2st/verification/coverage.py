"""Which branches of the programs the inputs have taken."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Sequence
from typing import Any

from dy2st.verification.report import UntakenBranch
from dy2st_ops.ir import Location, Node, Program, Region
from dy2st_ops.library.control import If
from dy2st_runtime.interpreter import Observer


class Coverage(Observer):
    """Branches count by source line, since a helper that is inlined twice is still one helper."""

    def __init__(self) -> None:
        self.ran: set[Node] = set()
        self._programs: dict[Program, None] = {}
        self._conditions: dict[Location | None, set[bool]] = collections.defaultdict(set)

    def started(self, program: Program, inputs: Sequence[Any]) -> None:
        self._programs[program] = None

    def branched(self, node: Node, taken: bool) -> None:
        assert isinstance(node.op, If)
        self._conditions[node.location].add(taken == node.op.when)

    def applied(self, node: Node, operands: Sequence[Any], results: Sequence[Any]) -> Sequence[Any]:
        self.ran.add(node)
        return results

    def untaken(self) -> list[UntakenBranch]:
        """The branches that went one way only. Those behind them were not reached at all."""
        lines_run = {node.location for node in self.ran} | {*self._conditions, None}
        found: dict[Location, UntakenBranch] = {}
        for program in self._programs:
            for node, behind in _branches(program.body):
                assert isinstance(node.op, If)
                seen = self._conditions.get(node.location, set())
                if node.location and len(seen) == 1 and node.region:
                    side = Region(nodes=behind) if node.op.when in seen else node.region
                    missed = (each.location for each in side.walk())
                    first = next((line for line in missed if line not in lines_run), None)
                    found.setdefault(node.location, UntakenBranch(node.location, first))
        return [found[location] for location in sorted(found)]


def _branches(body: Region) -> Iterator[tuple[Node, list[Node]]]:
    """Each `if`, with the nodes that follow it in its region."""
    regions = body.regions()
    for region in regions:
        for position, node in enumerate(region.nodes):
            if isinstance(node.op, If):
                yield node, region.nodes[position + 1 :]

"""Straight runs of nodes, in the tree of their dominators, and how that tree becomes regions.

A merge hangs under the segment that dominates all its paths. It becomes a `block` around that
segment's branch, with the merged code behind it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from dy2st.trace import limits
from dy2st_ops.ir import Location, Node, Region, Value
from dy2st_ops.library.control import Block, If, Jump, Loop
from dy2st_ops.sizes import next_serial


@dataclass(eq=False)
class Segment:
    parent: Segment | None
    nodes: list[Node] = field(default_factory=list)
    parameters: list[Value] = field(default_factory=list)  # of a merge or a loop's header
    end: Fork | Goto | Continue | Repeat | None = None  # None: the last node is a terminator
    merges: list[Segment] = field(default_factory=list)
    horizon: int = 0  # values and symbols from here on are not its own, once it has ended
    checkpoint: int | None = None  # in force at its end

    def __post_init__(self) -> None:
        self.depth: int = self.parent.depth + 1 if self.parent else 0

    def seal(self, checkpoint: int | None) -> None:
        self.horizon, self.checkpoint = next_serial(), checkpoint

    def children(self) -> list[Segment]:
        match self.end:
            case Fork(_, if_true, if_false):
                return [if_true, if_false, *self.merges]
            case Continue(following) | Repeat(following):
                return [following, *self.merges]
        return self.merges


@dataclass
class Fork:
    condition: Value
    if_true: Segment
    if_false: Segment
    location: Location | None


@dataclass
class Goto:
    target: Segment
    arguments: list[Value]


@dataclass
class Continue:
    following: Segment


@dataclass
class Repeat:
    header: Segment
    arguments: list[Value]
    location: Location | None


def common_dominator(segments: Sequence[Segment]) -> Segment:
    found = segments[0]
    for other in segments[1:]:
        while found is not other:
            if found.depth < other.depth:
                found, other = other, found
            assert found.parent is not None
            found = found.parent
    return found


def assemble(root: Segment) -> list[Node]:
    nodes: list[Node] = []
    _Assembler(root).append(root, nodes, 0)
    return nodes


class _Assembler:
    def __init__(self, root: Segment) -> None:
        self._labels: dict[Segment, Node] = {}
        order = [root]
        for segment in order:
            order += segment.children()
        self._weights: dict[Segment, int] = {}
        for segment in reversed(order):
            self._weights[segment] = 1 + sum(map(self._weights.__getitem__, segment.children()))

    def append(self, segment: Segment | None, nodes: list[Node], depth: int) -> None:
        """Goes on in a loop wherever it can, so that only real nesting costs depth."""
        while segment is not None:
            nodes += segment.nodes
            segment = self._append_end(segment, segment.merges, nodes, depth)

    def _append_end(
        self, segment: Segment, merges: list[Segment], nodes: list[Node], depth: int
    ) -> Segment | None:
        if depth > limits.REGION_DEPTH:
            raise limits.TooLarge(f"control flow nests more than {limits.REGION_DEPTH} deep")
        region = Region()
        if merges:
            *earlier, last = merges
            block = Node(Block(), [], last.parameters, region, horizon=segment.horizon)
            for result in block.results:
                result.node = block
            self._labels[last] = block
            nodes.append(block)
            inner = self._append_end(segment, earlier, region.nodes, depth + 1)
            self.append(inner, region.nodes, depth + 1)
            return last
        match segment.end:
            case Fork(condition, if_true, if_false, location):
                when = self._weights[if_true] <= self._weights[if_false]
                nodes.append(Node(If(when), [condition], region=region, location=location))
                self.append(if_true if when else if_false, region.nodes, depth + 1)
                return if_false if when else if_true
            case Repeat(header, arguments, location):
                region.parameters = header.parameters
                loop = Node(Loop(), arguments, [], region, None, location, segment.horizon)
                self._labels[header] = loop
                nodes.append(loop)
                self.append(header, region.nodes, depth + 1)
            case Goto(target, arguments):
                nodes.append(Node(Jump(), arguments, target=self._labels[target]))
            case Continue(following):
                return following
        return None

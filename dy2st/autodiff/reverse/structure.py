"""Where each node stands in a program, and which nodes make up the span of a gradient."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator

from dy2st.autodiff.errors import refusal
from dy2st.autodiff.markers import Pull
from dy2st_ops.ir import Node, Program, Region, Value
from dy2st_ops.library.control import Block, Checkpoint, If, Jump, Loop
from dy2st_ops.sizes import Symbol
from dy2st_ops.types import named_sizes


class Structure:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.nodes = list(program.body.walk())
        self.position = {node: position for position, node in enumerate(self.nodes)}
        self.parent: dict[Node, Node] = {}
        self.loops: dict[Node, tuple[Node, ...]] = {}  # those around a node, outermost first
        self.site: dict[Value, Node] = {}  # the node in front of which a value has just been made
        self.label: dict[Value, Node] = {}  # of the receivers of blocks and loops
        self.arrivals: dict[Node, list[Node]] = defaultdict(list)
        self.users: dict[Value, list[Node]] = defaultdict(list)
        self.definition: dict[Symbol, Value] = {}
        self.following: dict[Node, Node] = {}
        self._scan(program.body, None)

    def _scan(self, region: Region, parent: Node | None) -> None:
        loops = self.loops[parent] if parent else ()
        if parent and isinstance(parent.op, Loop):
            loops += (parent,)
        # Code is added behind a checkpoint and not in front of it, which keeps a loop's first.
        steps = [node for node in region.nodes if not isinstance(node.op, Checkpoint)]
        self.following.update(itertools.pairwise(steps))
        self._define(region.parameters, steps[0])
        for node in region.nodes:
            self.loops[node] = loops
            if parent:
                self.parent[node] = parent
            for operand in node.operands:
                self.users[operand].append(node)
            if isinstance(node.op, Jump | Loop):
                self.arrivals[node.target or node].append(node)
            if isinstance(node.op, Block | Loop):
                self.label.update(dict.fromkeys(node.receivers, node))
            if node.region:
                self._scan(node.region, node)
            if node.results:
                self._define(node.results, self.following[node])

    def _define(self, values: Iterable[Value], site: Node) -> None:
        for value in values:
            self.site[value] = site
            for _, name in named_sizes(value.type):
                self.definition.setdefault(name, value)

    def ancestors(self, node: Node) -> Iterator[Node]:
        while node in self.parent:
            node = self.parent[node]
            yield node

    def siblings(self, node: Node) -> list[Node]:
        region = self.parent[node].region if node in self.parent else self.program.body
        assert region is not None
        return region.nodes

    def first_step(self, node: Node) -> Node:
        assert node.region is not None
        return next(inner for inner in node.region.nodes if not isinstance(inner.op, Checkpoint))

    def last_position(self, node: Node) -> int:
        while node.region:
            node = node.region.nodes[-1]
        return self.position[node]


class Span:
    """All that can run between the `watch` markers of a `pull` and that pull.

    Its `spine` has the nodes that run every time, so their results are in scope at the pull.
    """

    def __init__(self, structure: Structure, pull: Node) -> None:
        assert isinstance(pull.op, Pull)
        self.structure = structure
        self.pull = pull
        count = pull.op.outputs
        self.outputs, self.seeds = pull.operands[:count], pull.operands[count : 2 * count]
        self.inputs = pull.operands[2 * count :]
        self.sparse = set(itertools.compress(self.inputs, pull.op.sparse))
        self.start = max(
            (v.node for v in self.inputs if v.node), key=structure.position.__getitem__
        )
        self.entrance = structure.following[self.start]
        self.spine = self._spine()
        self._labels = {n for n in Region([], self.spine).walk() if isinstance(n.op, Block | Loop)}
        self._targets: dict[Node, set[Node]] = {}
        self.nodes = list(self._running(self.spine))
        self._members = set(self.nodes)

    def __contains__(self, node: Node | None) -> bool:
        return node in self._members

    def _spine(self) -> list[Node]:
        structure, spine = self.structure, list[Node]()
        for node in (self.pull, *structure.ancestors(self.pull)):
            if isinstance(node.op, Loop):
                break
            siblings = structure.siblings(node)
            spine[:0] = siblings[: siblings.index(node)]
            if self.start in siblings:
                return spine[spine.index(self.start) + 1 :]
        cause = "the ways out of a loop in this function cannot be merged"
        raise refusal(self.pull, cause, "return values of one structure from all of them")

    def _running(self, nodes: list[Node]) -> Iterator[Node]:
        for node in nodes:
            if not isinstance(node.op, If) or self.targets(node):
                yield node
                yield from self._running(node.region.nodes if node.region else [])

    def targets(self, node: Node) -> set[Node]:
        """The labels outside `node` that it jumps to, on the way to the pull."""
        if node not in self._targets:
            inner = node.region.nodes if node.region else []
            found = self._labels & {node.target}
            self._targets[node] = found.union(*map(self.targets, inner)) - {node}
        return self._targets[node]

    def loops(self, node: Node) -> tuple[Node, ...]:
        """Those of the span that are around a node."""
        return self.structure.loops[node][len(self.structure.loops[self.pull]) :]

    def site(self, value: Value) -> Node:
        """The earliest node of the span in front of which code can use a value."""
        site, position = self.structure.site[value], self.structure.position
        return site if position[site] > position[self.start] else self.entrance

    def is_older(self, value: Value) -> bool:
        position = self.structure.position
        maker = value.node or self.structure.label.get(value)
        return value not in self.inputs and (not maker or position[maker] < position[self.start])

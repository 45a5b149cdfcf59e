"""Regions and jumps as Python's own `while`, `if`, `break` and `continue`.

A jump out of several loops sets `leaving`, which is tested behind each loop that it passes.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from dy2st.export.errors import refusal
from dy2st.export.python.body import Body
from dy2st.export.python.names import Names, Unspellable, tidied
from dy2st_ops.ir import Node, Region
from dy2st_ops.library import elementwise, memory, products, views
from dy2st_ops.library.control import Block, Exit, If, Jump, Loop, Require
from dy2st_runtime.saved.contents import Ending

# NumPy makes the checks of these itself.
_CHECKING = (elementwise.Ufunc, memory.Load, memory.StoreElement, products.Matmul, views.Index)


@dataclass(slots=True)
class _While:
    continues: Node | None
    breaks: Node | None
    passed_by: dict[Node, None] = field(default_factory=dict)  # targets that lie further out


class ControlFlow:
    def __init__(self, body: Body, names: Names, endings: Sequence[Ending]) -> None:
        self.labels: dict[Node, int] = {}  # the values of `leaving`
        self._body, self._names, self._endings = body, names, endings
        self._whiles: list[_While] = []

    def add(self, nodes: Sequence[Node], tail: Node | None = None) -> None:
        """Running off the end of these nodes' lines is a jump to `tail`."""
        nodes = list(_without_numpys_checks(nodes))
        for position, node in enumerate(nodes):
            match node.op:
                case If():
                    if self._add_if(node, nodes[position + 1 :], tail):
                        return
                case Block():
                    self._add_block(node)
                case Loop():
                    self._add_loop(node, tail)
                case Jump():
                    assert node.target is not None
                    self._assign(node, node.target)
                    self._go_to(node.target, tail)
                case Exit(number):
                    self._add_exit(node, self._endings[number])
                case _:
                    try:
                        self._body.add(node, nodes[min(position + 1, len(nodes) - 1)])
                    except Unspellable as error:
                        raise refusal(node.location, str(error)) from None

    def _add_if(self, node: Node, rest: Sequence[Node], tail: Node | None) -> bool:
        """Whether it has taken care of the rest too."""
        assert isinstance(node.op, If) and node.region is not None
        condition = self._body.value(node.operands[0])
        taken, skipped = (f"if {tidied(prefix + condition)}" for prefix in ("", "not "))
        if not node.op.when:
            taken, skipped = skipped, taken
        if tail and isinstance(tail.op, Block) and _jumps_to(node.region, tail):
            with self._body.suite(taken):
                self.add(node.region.nodes, tail)
            with self._body.suite("else"):
                self.add(rest, tail)
            return True
        if len(rest) == 1 and not rest[0].region and not (tail and rest[0].target is tail):
            with self._body.suite(skipped):
                self.add(rest)
            self.add(node.region.nodes, tail)
            return True
        with self._body.suite(taken):
            self.add(node.region.nodes)
        return False

    def _add_block(self, block: Node) -> None:
        assert block.region is not None
        if _is_left_early(block.region, block):
            self._add_while(_While(None, block), block.region, tail=None)
        else:
            with self._body.scope():
                self.add(block.region.nodes, tail=block)
        self._body.name_sizes(block.results)

    def _add_loop(self, loop: Node, tail: Node | None) -> None:
        assert loop.region is not None
        self._assign(loop, loop)
        if tail and isinstance(tail.op, Loop):
            tail = None  # behind this loop, the outer one goes on by a test of `leaving`
        self._add_while(_While(loop, tail), loop.region, tail=loop)

    def _add_while(self, frame: _While, region: Region, tail: Node | None) -> None:
        self._whiles.append(frame)
        with self._body.suite("while True"):
            self._body.name_sizes(region.parameters)
            self.add(region.nodes, tail)
        self._whiles.pop()
        for target in frame.passed_by:
            with self._body.suite(f"if leaving == {self.labels[target]}"):
                self._body.write("leaving = 0")
                self._go_to(target, tail=None)

    def _assign(self, jump: Node, target: Node) -> None:
        texts = map(self._body.value, jump.operands)
        pairs = zip(map(self._body.variable, target.receivers), texts, strict=True)
        if changed := {name: text for name, text in pairs if text.strip("()") != name}:
            self._body.statement(f"{', '.join(changed)} = {', '.join(changed.values())}")

    def _go_to(self, target: Node, tail: Node | None) -> None:
        if target is tail:
            return
        frame = self._whiles[-1]
        if target not in (frame.continues, frame.breaks):
            frame.passed_by[target] = None
            self._body.write(f"leaving = {self.labels.setdefault(target, len(self.labels) + 1)}")
        self._body.statement("continue" if target is frame.continues else "break")

    def _add_exit(self, node: Node, ending: Ending) -> None:
        values = self._names.literal(ending.pattern, list(map(self._body.value, node.operands)))
        error = ending.error and self._names.reference(ending.error)
        self._body.statement(f"raise {error}{values}" if error else f"return {values}")


def _jumps_to(region: Region, target: Node) -> bool:
    return any(node.target is target for node in region.walk())


def _is_left_early(region: Region, block: Node) -> bool:
    """Whether a jump to the block has an inner block's continuation to skip."""
    return any(
        _is_left_early(node.region, block)
        if isinstance(node.op, If)
        else isinstance(node.op, Block) and _jumps_to(node.region, block)
        for node in region.nodes
        if node.region
    )


def _without_numpys_checks(nodes: Sequence[Node]) -> Iterator[Node]:
    for _, group in itertools.groupby(nodes, key=lambda node: node.region is None):
        run = list(group)
        checking = (node for node in run if isinstance(node.op, _CHECKING))
        made = {r.relation for node in checking for r in node.op.requires(*node.operand_types)}
        yield from (n for n in run if not (isinstance(n.op, Require) and n.op.relation in made))

"""Typed SSA with regions.

Control flow is three nodes that hold a region, and every region ends in a terminator:

- `block`: a jump to it leaves it, and gives its results.
- `loop`: a jump to it starts the next trip, and gives the region's parameters.
- `if`: runs its region or goes on behind it. The region leaves by a jump or an exit.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dy2st_ops.op import Op
from dy2st_ops.sizes import Size, Symbol, next_serial, symbols_of
from dy2st_ops.types import Type, symbols_in


class Location(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Value:
    """The result of `node`, or a parameter if that is None."""

    __slots__ = ("node", "serial", "type")

    def __init__(self, type_: Type, node: Node | None = None) -> None:
        self.type: Any = type_
        self.node = node
        self.serial = next_serial()

    def __repr__(self) -> str:
        return f"%{self.serial}: {self.type}"

    @property
    def op(self) -> Op | None:
        return self.node.op if self.node else None


@dataclass(eq=False, slots=True)
class Region:
    parameters: list[Value] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)

    def walk(self) -> Iterator[Node]:
        """Every node, each before those of its own region."""
        pending = [iter(self.nodes)]
        while pending:
            node = next(pending[-1], None)
            if node is None:
                pending.pop()
                continue
            yield node
            if node.region:
                pending.append(iter(node.region.nodes))

    def regions(self) -> list[Region]:
        """This one and all inside it, each before those that it holds."""
        return [self, *(node.region for node in self.walk() if node.region)]

    def jumps_to(self, target: Node) -> list[Node]:
        return [node for node in self.walk() if node.target is target]


@dataclass(eq=False, slots=True, repr=False)
class Node:
    """One use of an op. It defines the symbols in its types that are not older than `horizon`."""

    op: Op
    operands: list[Value]
    results: list[Value] = field(default_factory=list)
    region: Region | None = None
    target: Node | None = None  # of a jump
    location: Location | None = None
    horizon: int = field(default_factory=next_serial)

    @property
    def result(self) -> Value:
        [result] = self.results
        return result

    @property
    def operand_types(self) -> list[Type]:
        return [operand.type for operand in self.operands]

    @property
    def receivers(self) -> list[Value]:
        """What a jump to this block or loop assigns."""
        assert self.region is not None
        return self.region.parameters or self.results

    def symbols(self) -> set[Symbol]:
        """The symbols that its attributes and types mention."""
        found: set[Symbol] = set()

        def note(size: Size) -> Size:
            found.update(symbols_of(size))
            return size

        self.op.map_sizes(note)
        for value in (*self.operands, *self.results):
            found.update(symbols_in(value.type))
        return found


@dataclass(eq=False, slots=True)
class Program:
    """A region whose parameters are the inputs, and which leaves by numbered exits."""

    name: str
    body: Region
    # A hint: behind these exits and checkpoints, no code but the program's own sees an array.
    private_exits: frozenset[int] = frozenset()

    def __str__(self) -> str:
        from dy2st_ops.text.printer import format_program

        return format_program(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """What IPython and notebooks show."""
        printer.text(str(self))

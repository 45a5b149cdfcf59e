"""What there is to say about a function's captures, line by line."""

from __future__ import annotations

import collections
import enum
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dy2st.explaining.shapes import Shapes
from dy2st.static.captured import Captured
from dy2st.trace.exits import ExitKind, Reason
from dy2st_ops.ir import Location, Node, Program
from dy2st_ops.library.host import Host
from dy2st_ops.text.references import reference_to
from dy2st_ops.types import Array, Scalar
from dy2st_runtime import native

if TYPE_CHECKING:
    from rich.console import RenderableType


class Kind(enum.StrEnum):
    INPUT = "input"
    SHAPE = "shape"
    KERNEL = "kernel"
    HOST = "host"
    BREAK = "break"
    RECAPTURE = "recapture"


@dataclass(frozen=True, slots=True)
class Note:
    location: Location
    kind: Kind
    text: str
    way_out: str = ""

    @classmethod
    def of_break(cls, reason: Reason) -> Note:
        return cls(reason.location, Kind.BREAK, reason.cause, reason.way_out)


@dataclass(slots=True)
class Graph:
    """One capture."""

    start: Location
    program: Program
    inputs: list[str]  # the path of each parameter
    shapes: Shapes
    breaks: dict[int, Reason]  # by the number of the exit
    notes: list[Note] = field(default_factory=list)


@dataclass(slots=True, repr=False)
class Explanation:
    """Print it, show it in a notebook, or take its `html()`."""

    name: str
    location: Location
    graphs: list[Graph]
    notes: list[Note]

    @property
    def summary(self) -> str:
        def count(kind: Kind, noun: str) -> str:
            return _counted(sum(note.kind is kind for note in self.notes), noun)

        if not self.graphs:
            return "runs as Python"
        counts = [count(Kind.BREAK, "break"), count(Kind.HOST, "host op")]
        return ", ".join([_counted(len(self.graphs), "graph"), *counts])

    def html(self) -> str:
        """One page that needs no other file."""
        from dy2st.explaining.page import page

        return page([self])

    def __repr__(self) -> str:
        from dy2st.explaining.listing import as_text

        return as_text(self)

    def __rich__(self) -> RenderableType:
        from dy2st.explaining.listing import render

        return render(self)

    def _repr_html_(self) -> str:
        from dy2st.explaining.page import framed

        return framed(self.html())


def study(captured: Captured) -> Graph:
    entry, start = captured.entry, captured.entrance.location
    inputs = entry.inputs_for(captured.entrance.variables, captured.values)
    paths = [source.path for source in entry.sources]
    shapes = Shapes(entry.program.body.parameters, paths, inputs)
    exits = entry.exits.items()
    breaks = {
        n: state.reason for n, state in exits if state.kind is ExitKind.BREAK and state.reason
    }
    graph = Graph(start, entry.program, paths, shapes, breaks)
    graph.notes += _inputs(graph)
    graph.notes += _shapes(graph)
    if captured.compilation.options.backend == "native" and native.is_available():
        graph.notes += _native_steps(entry.program, inputs)
    graph.notes += _host_ops(entry.program)
    graph.notes += map(Note.of_break, breaks.values())
    return graph


def _inputs(graph: Graph) -> Iterator[Note]:
    for path, parameter in zip(graph.inputs, graph.program.body.parameters, strict=True):
        yield Note(graph.start, Kind.INPUT, f"{path}: {graph.shapes.describe(parameter.type)}")


def _shapes(graph: Graph) -> Iterator[Note]:
    """The last value that each line computes is, as a rule, the one that it names."""
    last: dict[Location, Node] = {}
    for node in graph.program.body.walk():
        is_numeric = node.results and isinstance(node.results[0].type, Array | Scalar)
        if node.location and is_numeric and not node.region:
            last[node.location] = node
    for location, node in last.items():
        yield Note(location, Kind.SHAPE, graph.shapes.describe(node.results[0].type))


def _native_steps(program: Program, inputs: Sequence[Any]) -> Iterator[Note]:
    """A kernel is noted at the last of its lines."""
    hosts = {note.location for note in _host_ops(program)}
    for step in native.describe_plan(program, inputs):
        if not step.locations:
            continue
        *others, last = step.locations
        counts = collections.Counter(step.ops).items()
        ops = ", ".join(name if count == 1 else f"{name} x{count}" for name, count in counts)
        if step.kind != "host":
            lines = ", ".join(str(location.line) for location in others)
            fused = f", fused with line{'s' * (len(others) > 1)} {lines}" if others else ""
            yield Note(last, Kind.KERNEL, ops + fused)
        elif last not in hosts:
            yield Note(last, Kind.HOST, f"leaves {ops} to NumPy")


def _host_ops(program: Program) -> Iterator[Note]:
    for node in program.body.walk():
        if isinstance(node.op, Host) and node.location:
            yield Note(node.location, Kind.HOST, f"calls {reference_to(node.op.function)}")


def _counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"

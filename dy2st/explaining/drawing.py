"""A program as SVG: a row for each op, in order, and each value in a lane until its last use."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from html import escape

from dy2st.explaining.findings import Graph
from dy2st.printable import printable
from dy2st.verification.divergence import op_label
from dy2st_ops.ir import Location, Node, Region, Value
from dy2st_ops.library.control import Block, Checkpoint, Exit, Fail, If, Jump, Loop, Require
from dy2st_ops.library.host import Host
from dy2st_ops.library.numbers import Constant, ToNumber, ToScalar, Undefined
from dy2st_ops.types import Array, Number, Scalar

MOST_ROWS = 3000
_ROW, _LANE, _INDENT, _LETTER = 22, 14, 16, 7.3  # pixels


@dataclass(eq=False, slots=True)
class _Row:
    label: str
    detail: str
    style: str
    location: Location | None
    depth: int
    uses: list[int]  # the rows whose values it reads
    end: int = 0  # of a region: its last row


def draw(graph: Graph, anchor: Callable[[Location | None], str]) -> str:
    """`anchor` gives the attribute that ties a row to its line of source."""
    all_rows = _Rows(graph).rows
    rows = all_rows[:MOST_ROWS]
    if len(all_rows) > MOST_ROWS:
        rows.append(_Row(f"and {len(all_rows) - MOST_ROWS} more", "", "control", None, 0, []))
    lanes = _lanes(rows)
    left = _x(max(lanes, default=0) + 1)
    ends = (row.depth * _INDENT + _LETTER * len(f"{row.label}  {row.detail}") for row in rows)
    width, height = round(left + max(ends, default=0) + 2 * _LANE), len(rows) * _ROW
    parts = [f'<svg width="{width}" height="{height}" role="img" aria-label="the graph">']
    for number, row in enumerate(rows):
        parts += _frame(row, number, left, width)
        parts += (_edge(lanes[used], used, lanes[number], number) for used in row.uses)
    for number, row in enumerate(rows):
        parts.append(
            f'<g class="{row.style}" {anchor(row.location)} transform="translate(0 {_y(number)})">'
            f'<rect y="{-_ROW // 2}" width="{width}" height="{_ROW}"/>'
            f'<circle cx="{_x(lanes[number])}" r="4"/>'
            f'<text x="{left + row.depth * _INDENT}" y="4">{escape(printable(row.label))}'
            f'<tspan dx="12">{escape(printable(row.detail))}</tspan></text></g>'
        )
    return "\n".join([*parts, "</svg>"])


class _Rows:
    """Constants, checks and arithmetic on sizes are left out. An input is at its first use."""

    def __init__(self, graph: Graph) -> None:
        self.rows: list[_Row] = []
        self._graph = graph
        self._inputs = dict(zip(graph.program.body.parameters, graph.inputs, strict=True))
        self._sources: dict[Value, list[int]] = {}
        self._add_region(graph.program.body, depth=0)

    def _add_region(self, region: Region, depth: int) -> None:
        for node in region.nodes:
            if isinstance(node.op, Checkpoint | Constant | Require | Undefined):
                continue
            operands = (value for value in node.operands if not _is_a_size(value) or value.node)
            uses = sorted({row for value in operands for row in self._rows_of(value, depth)})
            if isinstance(node.op, Block) and node.region:
                self._add_region(node.region, depth)
            elif _is_incidental(node, has_sources=bool(uses)):
                self._sources |= dict.fromkeys(node.results, uses)
            else:
                self._add_node(node, uses, depth)

    def _add_node(self, node: Node, uses: list[int], depth: int) -> None:
        types = ", ".join(self._graph.shapes.describe(result.type) for result in node.results)
        style = self._style(node)
        row = _Row(
            "break" if style == "break" else _label(node), types, style, node.location, depth, uses
        )
        number = len(self.rows)
        self.rows.append(row)
        defined = node.region.parameters if node.region else node.results
        if node.target and isinstance(node.target.op, Block):
            defined = node.target.results
        for value in defined:
            self._sources.setdefault(value, []).append(number)
        if node.region:
            self._add_region(node.region, depth + 1)
            row.end = len(self.rows) - 1

    def _rows_of(self, value: Value, depth: int) -> list[int]:
        if value in self._inputs and value not in self._sources:
            self._sources[value] = [len(self.rows)]
            detail = self._graph.shapes.describe(value.type)
            self.rows.append(_Row(self._inputs[value], detail, "input", None, depth, []))
        return self._sources.get(value, [])

    def _style(self, node: Node) -> str:
        if isinstance(node.op, Exit) and node.op.number in self._graph.breaks:
            return "break"
        if node.region or node.op.is_terminator:
            return "control"
        if isinstance(node.op, Host):
            return "host"
        is_on_arrays = any(isinstance(v.type, Array) for v in (*node.operands, *node.results))
        return "kernel" if is_on_arrays and not node.op.is_view else "light"


def _label(node: Node) -> str:
    match node.op:
        case Jump():
            return "repeat" if node.target and isinstance(node.target.op, Loop) else "leave"
        case If(when=False):
            return "if not"
        case Fail(error):
            return f"raise {error.__name__}"
    return op_label(node.op)


def _is_incidental(node: Node, has_sources: bool) -> bool:
    if not node.results or isinstance(node.op, Host):
        return False
    if isinstance(node.op, ToNumber | ToScalar) or _is_a_size(node.results[0]):
        return True
    return not has_sources and isinstance(node.results[0].type, Number | Scalar)


def _is_a_size(value: Value) -> bool:
    return isinstance(value.type, Number) and value.type.kind is int


def _lanes(rows: list[_Row]) -> list[int]:
    last_use = {used: number for number, row in enumerate(rows) for used in row.uses}
    busy_until: dict[int, int] = {}
    lanes = []
    for number in range(len(rows)):
        lane = next(lane for lane in itertools.count() if busy_until.get(lane, 0) <= number)
        busy_until[lane] = last_use.get(number, number)
        lanes.append(lane)
    return lanes


def _frame(row: _Row, number: int, left: int, width: int) -> Iterator[str]:
    if row.end:
        x, y = left + row.depth * _INDENT - 6, number * _ROW + 1
        size = f'width="{width - x - 2}" height="{(row.end - number + 1) * _ROW - 2}"'
        yield f'<rect class="region" x="{x}" y="{y}" {size} rx="5"/>'


def _edge(from_lane: int, from_row: int, to_lane: int, to_row: int) -> str:
    x0, x1, y1 = _x(from_lane), _x(to_lane), _y(to_row)
    return f'<path d="M{x0} {_y(from_row)}V{y1 - _ROW // 2}Q{x0} {y1} {x1} {y1}"/>'


def _x(lane: int) -> int:
    return _LANE * (lane + 1)


def _y(row: int) -> int:
    return _ROW * row + _ROW // 2

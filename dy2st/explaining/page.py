"""Explanations as one HTML page, with each graph drawn beside the source."""

from __future__ import annotations

import importlib.resources
import string
from collections.abc import Iterator, Sequence
from html import escape

from dy2st.explaining.drawing import draw
from dy2st.explaining.excerpts import Line, excerpts
from dy2st.explaining.findings import Explanation
from dy2st.printable import printable
from dy2st_ops.ir import Location


def page(explanations: Sequence[Explanation]) -> str:
    template = importlib.resources.files(__package__).joinpath("page.html").read_text("utf-8")
    title = ", ".join(explanation.name for explanation in explanations)
    sections = (part for each in explanations for part in _Section(each).parts())
    return string.Template(template).substitute(title=_text(title), sections="\n".join(sections))


def framed(html: str) -> str:
    """For a notebook. The frame keeps the page's styles and the notebook's apart."""
    style = "width: 100%; height: 40em; border: 0; resize: vertical"
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{escape(html)}"></iframe>'


class _Section:
    def __init__(self, explanation: Explanation) -> None:
        self._explanation = explanation
        self._anchors: dict[Location, int] = {}

    def parts(self) -> Iterator[str]:
        name, summary = self._explanation.name, self._explanation.summary
        yield f"<section><h1>{_text(name)} <small>{summary}</small></h1>"
        yield '<div class="panes"><div class="pane">'
        for lines in excerpts(self._explanation):
            yield f"<h2>{_text(str(lines[0].location))}</h2>"
            yield from map(self._line, lines)
        yield '</div><div class="pane">'
        for number, graph in enumerate(self._explanation.graphs, start=1):
            if len(graph.program.body.nodes) > 1:  # between two breaks there may be nothing
                yield f"<h2>graph {number}, from line {graph.start.line}</h2>"
                yield draw(graph, self._anchor)
        yield "</div></div></section>"

    def _line(self, line: Line) -> str:
        indent = len(line.text) - len(line.text.lstrip())
        parts = [f"<code><i>{line.location.line}</i>{escape(line.text)}</code>"]
        for note in line.notes:
            way_out = note.way_out and f"<br><b>way out</b> {_text(note.way_out)}"
            text = f"<b>{note.kind}</b> {_text(note.text)}{way_out}"
            parts.append(f'<p class="{note.kind}" style="--indent: {indent}ch">{text}</p>')
        return f"<div {self._anchor(line.location)}>{''.join(parts)}</div>"

    def _anchor(self, location: Location | None) -> str:
        if location is None:
            return ""
        return f'data-line="{self._anchors.setdefault(location, len(self._anchors))}"'


def _text(text: str) -> str:
    return escape(printable(text))

"""An explanation for a terminal: each line of source, with its notes below it."""

from __future__ import annotations

from collections.abc import Iterator

from rich.text import Text

from dy2st.explaining.excerpts import Line, excerpts
from dy2st.explaining.findings import Explanation, Kind
from dy2st.printable import printable

_STYLES = {
    Kind.INPUT: "cyan",
    Kind.SHAPE: "cyan",
    Kind.KERNEL: "green",
    Kind.HOST: "yellow",
    Kind.BREAK: "bold red",
    Kind.RECAPTURE: "bold magenta",
}
_GUTTER = 5


def render(explanation: Explanation) -> Text:
    rows = [Text(printable(f"{explanation.name}: {explanation.summary}"), "bold")]
    for lines in excerpts(explanation):
        rows += [Text(), Text(printable(str(lines[0].location)), "dim")]
        for line in lines:
            rows += _rows(line)
    return Text("\n", no_wrap=True, overflow="ignore").join(rows)


def as_text(explanation: Explanation) -> str:
    return render(explanation).plain


def _rows(line: Line) -> Iterator[Text]:
    yield Text.assemble((f"{line.location.line:{_GUTTER}}", "dim"), f"  {line.text}".rstrip())
    margin = " " * (_GUTTER + 4 + len(line.text) - len(line.text.lstrip()))
    for note in line.notes:
        yield Text(f"{margin}| {note.kind}: {printable(note.text)}", _STYLES[note.kind])
        if note.way_out:
            yield Text(f"{margin}| way out: {printable(note.way_out)}", _STYLES[note.kind])

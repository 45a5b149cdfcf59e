"""The parts of the user's source that an explanation speaks of."""

from __future__ import annotations

import ast
import linecache
import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from dy2st.explaining.findings import Explanation, Kind, Note
from dy2st.printable import printable
from dy2st_ops.ir import Location

_MOST_INPUTS = 12
_MOST_RECAPTURES = 3


class Line(NamedTuple):
    location: Location
    text: str  # empty if the source is not to be had
    notes: list[Note]


def excerpts(explanation: Explanation) -> Iterator[list[Line]]:
    """Each function that has a note, the explained one first."""
    notes: dict[Location, list[Note]] = defaultdict(list, {explanation.location: []})
    for note in explanation.notes:
        notes[_past_decorators(note.location)].append(note)
    functions = {file: _function_lines(file) for file in {place.file for place in notes}}
    spans: dict[tuple[str, range], None] = {}
    for file, line in notes:
        around = (span for span in functions[file] if line in span)
        spans[file, max(around, key=len, default=range(line, line + 1))] = None
    for file, span in spans:
        places = (Location(file, number) for number in span)
        yield [Line(place, _text_at(place), _abridged(notes.get(place, []))) for place in places]


def _past_decorators(location: Location) -> Location:
    while linecache.getline(*location).lstrip().startswith("@"):
        location = Location(location.file, location.line + 1)
    return location


def _function_lines(file: str) -> list[range]:
    """A module's loops count too, since `run` makes functions of them."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return []
    spans = []
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.Lambda | ast.For | ast.While):
            first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
            spans.append(range(first, (node.end_lineno or first) + 1))
    return spans


def _text_at(location: Location) -> str:
    return printable(linecache.getline(*location).rstrip().replace("\f", "").expandtabs(4))


def _abridged(notes: list[Note]) -> list[Note]:
    """A model has hundreds of weights, and a list that grows is captured at every length."""
    inputs = [note for note in notes if note.kind is Kind.INPUT]
    if len(inputs) > _MOST_INPUTS:
        by_length = sorted(inputs, key=lambda note: note.text.index(": "))
        more = Note(inputs[0].location, Kind.INPUT, f"and {len(inputs) - _MOST_INPUTS} more")
        inputs = [*sorted(by_length[:_MOST_INPUTS], key=inputs.index), more]
    surplus = [note for note in notes if note.kind is Kind.RECAPTURE][_MOST_RECAPTURES:]
    others = [note for note in notes if note.kind is not Kind.INPUT and note not in surplus]
    if surplus:
        others.append(Note(surplus[0].location, Kind.RECAPTURE, f"and {len(surplus)} more"))
    return inputs + sorted(others, key=lambda note: list(Kind).index(note.kind))

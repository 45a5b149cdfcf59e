"""`dy2st.explain`, and the record of captures that it shares with the command."""

from __future__ import annotations

import contextlib
import types
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from dy2st.explaining.findings import Explanation, Graph, Kind, Note, study
from dy2st.static.captured import Captured, listening, what_changed
from dy2st.static.compilation import Compilation, Entrance, Options
from dy2st.static.errors import CaptureError
from dy2st.static.function import StaticFunction
from dy2st.trace.exits import Reason
from dy2st.verification.calls import Arguments, Trial, compilation

_WAY_TO_ONE_CAPTURE = "keep it the same between calls, or accept one capture for each"


def explain(fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Explanation:
    """What becomes of `fn(*args, **kwargs)`, with what a compiled function's past calls met.

    To see behind a graph break the call is made, and its changes to Python's state are undone.
    """
    if isinstance(fn, types.MethodType) and isinstance(fn.__func__, StaticFunction):
        return explain(fn.__func__, fn.__self__, *args, **kwargs)
    if not callable(fn):
        raise TypeError(f"explain needs something to call, not a {type(fn).__name__}")
    if isinstance(fn, StaticFunction):
        options = replace(fn._compilation.options, full_graph=False)
        fresh = StaticFunction(fn.__wrapped__, options, fn._input_spec)
    else:
        fresh = StaticFunction(fn, Options(False, "auto", "native"), None)
    with Record().kept() as record:
        with contextlib.suppress(CaptureError):  # the entrance keeps the reason
            fresh.program(*args, **kwargs)
        has_a_break = any(note.kind is Kind.BREAK for note in record.explanation(fresh).notes)
        if has_a_break and record.graphs and (args or kwargs or fresh._input_spec is None):
            with compilation(True):
                Trial(Arguments.of(fn, args, kwargs), {"fn": fresh.__wrapped__}).run(fresh)
    return record.explanation(fresh, past=fn if isinstance(fn, StaticFunction) else None)


class Record:
    """A capture is studied as it is made, which is when its inputs are at hand."""

    def __init__(self) -> None:
        self.graphs: dict[Compilation, list[Graph]] = defaultdict(list)

    @contextlib.contextmanager
    def kept(self) -> Iterator[Record]:
        with listening(self._add):
            yield self

    def explanation(
        self, static: StaticFunction, past: StaticFunction | None = None
    ) -> Explanation:
        graphs = self.graphs.get(static._compilation, [])
        notes = [note for graph in graphs for note in graph.notes]
        for function in filter(None, (static, past)):
            notes += map(Note.of_break, _setbacks(function))
        if past:
            for entry, _ in past._entrance.entries[1:]:
                notes.append(_recapture(past._entrance, what_changed(past._entrance, entry)))
        name = getattr(static, "__qualname__", static._compilation.name)
        return Explanation(name, static._entrance.location, graphs, list(dict.fromkeys(notes)))

    def _add(self, captured: Captured) -> None:
        graph, earlier = study(captured), self.graphs[captured.compilation]
        if change := what_changed(captured.entrance, captured.entry):
            told = {(n.location, n.kind) for g in earlier for n in g.notes if not n.way_out}
            graph.notes = [note for note in graph.notes if (note.location, note.kind) not in told]
            graph.notes.append(_recapture(captured.entrance, change))
        earlier.append(graph)


def _recapture(entrance: Entrance, change: str) -> Note:
    return Note(entrance.location, Kind.RECAPTURE, change, _WAY_TO_ONE_CAPTURE)


def _setbacks(static: StaticFunction) -> Iterator[Reason]:
    yield from static._compilation.breaks
    if static._entrance.refusal:
        yield static._entrance.refusal
    if static._compilation.is_too_fragmented:
        cause = "its breaks cost more than compiling saves, so it runs as Python"
        yield Reason(static._entrance.location, cause, "move the breaks out of its loops")

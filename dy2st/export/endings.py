"""Turns a capture's exits, which hand frames and objects to Python, into ones that a file holds."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from dy2st.export.errors import refusal
from dy2st.export.watching import WatchedTracer
from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.traced import Traced
from dy2st.read import flow
from dy2st.trace.exits import ExitKind, ExitState
from dy2st.trace.locations import frames_location
from dy2st.trace.segments import Segment
from dy2st.trace.state import State
from dy2st.trace.tracer import Undecided
from dy2st.trace.values import UNTOUCHED, Choice, Items, Record, Ref, Source
from dy2st_ops.ir import Location, Node, Region, Value
from dy2st_ops.library.control import Exit, If
from dy2st_ops.library.host import Operand
from dy2st_runtime.saved.contents import Ending, is_plain, leaves_of, like
from dy2st_runtime.saved.names import nearest_error

_MOST_ENDINGS = 1000


def pattern_of(nest: Any, operands: list[Value]) -> Any:
    """What `Tracer.reveal` gave, with each stand-in added to `operands`."""
    if isinstance(nest, Traced):
        operands.append(nest.value)
        return Operand(len(operands) - 1)
    if isinstance(nest, tuple | list):
        return like(nest, [pattern_of(item, operands) for item in nest])
    if isinstance(nest, dict):
        return {pattern_of(key, []): pattern_of(item, operands) for key, item in nest.items()}
    if not is_plain(nest):
        raise Unsupported(f"an object of class `{type(nest).__name__}` is used as data")
    return nest


class Endings:
    """An exit that no file can hold gets its refusal, to be raised if the passes leave it in."""

    def __init__(self, tracer: WatchedTracer, fallback: Location) -> None:
        self.made: list[Ending | Exception] = []
        self._tracer = tracer
        self._fallback = fallback

    def nodes_for(self, state: ExitState, answers: tuple[bool, ...] = ()) -> list[Node]:
        """A result whose form depends on the path leaves by an exit for each form."""
        if len(self.made) > _MOST_ENDINGS:
            raise refusal(self._fallback, f"it ends in more than {_MOST_ENDINGS} ways")
        segment = Segment(None)
        operands: list[Value] = []
        self._tracer.begin(State([], dict(state.heap), segment, answers=answers))
        try:
            self.made.append(self._ending(state, operands))
        except Undecided as undecided:
            taken = Region([], self.nodes_for(state, (*answers, True)))
            branch = Node(If(True), [undecided.condition], region=taken)
            return [*segment.nodes, branch, *self.nodes_for(state, (*answers, False))]
        return [*segment.nodes, Node(Exit(len(self.made) - 1), operands)]

    def _ending(self, state: ExitState, operands: list[Value]) -> Ending | Exception:
        if state.kind is ExitKind.BREAK:
            assert state.reason is not None
            return refusal(state.reason.location, state.reason.cause, state.reason.way_out)
        if state.kind is ExitKind.ERROR:
            return self._error(state, operands)
        for location, what in self._changes(state):
            way_out = "return the new value, or write into an array (`w -= step`, `w[...] = new`)"
            return refusal(location, f"`{what}` is changed, which a file cannot do", way_out)
        try:
            result = self._tracer.reveal(state.result)
            if any(leaf is flow.UNBOUND for _, leaf in leaves_of(result)):
                return Ending(("the variable is not bound",), UnboundLocalError, self._fallback)
            return Ending(pattern_of(result, operands))
        except Unsupported as unsupported:
            way_out = "return arrays, numbers and strings, in tuples, lists and dicts"
            return refusal(self._fallback, f"in the result, {unsupported.cause}", way_out)

    def _error(self, state: ExitState, operands: list[Value]) -> Ending | Exception:
        tracer, frame = self._tracer, state.frames[-1]
        location = frames_location(state.frames)
        if location in tracer.handled:
            return handled_refusal(location)
        if isinstance(frame.instruction, flow.Raise) and isinstance(frame.instruction.source, int):
            raised = tracer.resolve(frame.registers[frame.instruction.source])
            if isinstance(raised, Ref):
                arguments = ()
                with contextlib.suppress(Unsupported):
                    arguments = pattern_of(tracer.reveal(tracer.load(raised, "args")), operands)
                return Ending(arguments, nearest_error(raised.cls), location)
        assert state.error is not None
        error, message = state.error
        return Ending((message,), nearest_error(error), location)

    def _changes(self, state: ExitState) -> Iterator[tuple[Location | None, str]]:
        """`self.w -= step` puts back the array that was there, and so changes no object."""
        outside, writes = self._tracer.outside, self._tracer.writes
        for ref, contents in state.heap.items():
            if ref.source is None:
                continue
            if isinstance(contents, Record):
                for key in (*contents.removed, *contents.entries):
                    is_put_back = key not in contents.removed and self._is_from(
                        contents.entries[key], outside.entry(ref, key)
                    )
                    if not is_put_back:
                        yield writes.get((ref, key)), self._shown(ref.source, key)
            elif not isinstance(contents, Items) or not self._has_its_items(ref, contents):
                yield writes.get((ref, None)), self._shown(ref.source)

    def _has_its_items(self, ref: Ref, items: Items) -> bool:
        if not isinstance(items.contents, tuple):
            return False
        sources = () if items.appended else self._tracer.outside.contents(ref)
        pairs = items.contents, sources
        return len(items.contents) == len(sources) and all(map(self._is_from, *pairs))

    def _is_from(self, value: Any, source: Any) -> bool:
        if isinstance(value, Choice):
            return all(self._is_from(option, source) for option in value.options)
        if value is UNTOUCHED or value is source:
            return True
        if not isinstance(source, Source):
            return False
        original = self._tracer.outside.value(source)
        if isinstance(value, Traced) and isinstance(original, Traced):
            return value.value is original.value
        return value is original

    def _shown(self, source: Source, key: Any = None) -> str:
        path = source.path if key in (None, "cell_contents") else f"{source.path}.{key}"
        return self._tracer.plain_name(path)


def handled_refusal(location: Location | None) -> Exception:
    cause = "this step can fail inside a `try` or a `with`, and a file cannot run the handler"
    return refusal(location, cause, "test the condition before the step")

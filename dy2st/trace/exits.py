"""The ways out of a program, and the state that Python gets back at each."""

from __future__ import annotations

import enum
from typing import Any

from dy2st.numpy_api.traced import Traced
from dy2st.trace.outside import Outside
from dy2st.trace.state import Contents, Frame, State, must_be_closed, reachable_in
from dy2st.trace.values import Ref
from dy2st_ops.ir import Location, Value
from dy2st_ops.records import record


class ExitKind(enum.Enum):
    RETURN = enum.auto()
    CHECKPOINT = enum.auto()  # a check failed somewhere behind it
    ERROR = enum.auto()  # the next instruction raises
    BREAK = enum.auto()  # the next instruction cannot be captured


@record()
class Reason:
    location: Location
    cause: str
    way_out: str = ""


@record(eq=False)
class ExitState:
    kind: ExitKind
    frames: list[Frame]
    heap: dict[Ref, Contents]  # only what can be reached
    outputs: list[Value]
    result: Any = None
    reason: Reason | None = None
    abandons_a_generator: bool = False
    conflict: Reason | None = None  # of the sizes that make the next instruction raise
    error: tuple[type[BaseException], str] | None = None  # that it raises, for a saved program
    is_raise: bool = False  # by `raise`. NumPy may judge a call otherwise, as by its strides


def snapshot(
    kind: ExitKind, state: State, outside: Outside, result: Any = None, reason: Reason | None = None
) -> ExitState:
    if state.frames:
        state.top.drop_dead_registers(waiting=False)
    outputs: dict[Value, None] = {}
    reached = set()
    for value in state.reachable([result]):
        if isinstance(value, Traced) and value.value not in outside.inputs:
            outputs[value.value] = None
        elif isinstance(value, Ref):
            reached.add(value)
    state.heap = {ref: contents for ref, contents in state.heap.items() if ref in reached}
    kept = state.copy(state.segment)
    is_abandoning = _abandons_a_generator(state, result)
    return ExitState(kind, kept.frames, kept.heap, list(outputs), result, reason, is_abandoning)


def _abandons_a_generator(state: State, result: Any) -> bool:
    """Python would have run its `finally` at the moment that it was dropped."""
    unclosed = {ref for ref, contents in state.heap.items() if must_be_closed(ref, contents)}
    if not unclosed:
        return False
    roots = [result, *(ref for ref in state.heap if ref.source)]
    roots += [value for frame in state.frames for value in frame.values()]
    return not unclosed <= {v for v in reachable_in(state.heap, roots) if isinstance(v, Ref)}

"""One capture, from the frames that it starts in to a program and its exits."""

from __future__ import annotations

import types
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dy2st import evaluate
from dy2st.numpy_api.capture import Unsupported, current_capture
from dy2st.read import Frontend
from dy2st.read.flow import UNBOUND, Register
from dy2st.read.liveness import live_across, live_registers
from dy2st.trace import limits
from dy2st.trace.exits import ExitState
from dy2st.trace.explorer import CannotUnroll, Explorer
from dy2st.trace.functions import frame_of
from dy2st.trace.outside import Outside
from dy2st.trace.segments import Segment, assemble
from dy2st.trace.state import Frame, Position, State
from dy2st.trace.tracer import Tracer
from dy2st_ops.ir import Program, Region
from dy2st_ops.types import Type

Start = Callable[[Tracer], list[Frame]]


@dataclass(frozen=True, slots=True)
class Capture:
    program: Program
    exits: list[ExitState]
    outside: Outside
    first_frames: list[Frame]


def capture(name: str, start: Start, frontend: Frontend, declared: Mapping[str, Type]) -> Capture:
    """Raises `Unsupported` if no part can be captured. `declared` has types of inputs, by path."""
    return capture_with(name, start, lambda: Tracer(Outside(declared), frontend))


def capture_with(name: str, start: Start, new_tracer: Callable[[], Tracer]) -> Capture:
    """Each attempt gets a new tracer."""
    rolled: set[Position] = set()
    while True:
        try:
            return _attempt(name, start, new_tracer(), rolled)
        except CannotUnroll as refusal:
            rolled.add(refusal.position)
        except limits.TooLarge as excess:
            raise excess.reason from None
        except RecursionError:
            raise limits.TooLarge("its data or its calls nest too deep").reason from None


def _attempt(name: str, start: Start, tracer: Tracer, rolled: set[Position]) -> Capture:
    root = Segment(None)
    frames = start(tracer)
    state = State([frame.copy() for frame in frames], {}, root)
    explorer = Explorer(tracer, rolled)
    token = current_capture.set(tracer)
    try:
        explorer.explore(state)
    finally:
        current_capture.reset(token)
    body = Region(list(tracer.outside.inputs), assemble(root))
    exits = explorer.exits
    if any(exit_.abandons_a_generator for exit_ in exits):
        raise Unsupported("a generator is dropped inside its `try`", "run it to its end")
    tracer.outside.keep_apart(ref for exit_ in exits for ref in exit_.heap if ref.source)
    return Capture(Program(name, body), exits, tracer.outside, frames)


def argument_name(position: int) -> str:
    """The variable that holds an argument in the entry's code."""
    return f"a{position}"


def at_call(function: types.FunctionType, parameters: Sequence[Any]) -> Start:
    """The start of a call whose parameters have these values."""

    def start(tracer: Tracer) -> list[Frame]:
        names = function.__code__.co_varnames
        sources = [
            tracer.outside.argument(argument_name(position), names[position], value)
            for position, value in enumerate(parameters)
        ]
        callee = tracer.resolve(tracer.outside.hold(function, function.__name__))
        return [frame_of(tracer, callee, sources)]

    return start


def live_in(frames: Sequence[evaluate.Frame]) -> list[list[Register]]:
    """The registers of each frame that the rest of the call needs."""
    return [
        sorted((live_registers if f is frames[-1] else live_across)(f.flow, f.block, f.index))
        for f in frames
    ]


def values_in(frames: Sequence[evaluate.Frame], live: Sequence[Sequence[Register]]) -> list[Any]:
    """The arguments of a capture that starts `at_frames`."""
    values: list[Any] = []
    for frame, registers in zip(frames, live, strict=True):
        values += [frame.globals, frame.handled, *(frame.registers[r] for r in registers)]
    return values


def at_frames(frames: Sequence[evaluate.Frame]) -> Start:
    """The start behind a graph break."""

    def start(tracer: Tracer) -> list[Frame]:
        count = 0

        def source(path: str, value: Any) -> Any:
            nonlocal count
            count += 1
            found = tracer.outside.argument(argument_name(count - 1), path, value)
            return UNBOUND if tracer.outside.is_unbound(found) else found

        traced = []
        for frame, live in zip(frames, live_in(frames), strict=True):
            namespace = source(f"{frame.flow.code.co_name}.__globals__", frame.globals)
            handled = source("the exception being handled", frame.handled)
            names = frame.flow.register_names
            registers = {r: source(names[r] or "a value", frame.registers[r]) for r in live}
            traced.append(
                Frame(frame.flow, namespace, registers, frame.block, frame.index, handled)
            )
        return traced

    return start

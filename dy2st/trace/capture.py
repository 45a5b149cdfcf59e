"""One capture, from the frames that it starts in to a program and its exits."""

from __future__ import annotations

import types
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from dy2st import evaluate
from dy2st.numpy_api.capture import Unsupported, current_capture
from dy2st.read.flow import UNBOUND, Register
from dy2st.read.liveness import live_across, live_registers
from dy2st.trace import deprecations, exposure, limits, named_nans
from dy2st.trace.exits import ExitKind, ExitState
from dy2st.trace.explorer import Explorer
from dy2st.trace.functions import frame_of
from dy2st.trace.outside import Outside
from dy2st.trace.plan import Plan, StartAgain
from dy2st.trace.segments import Segment, assemble
from dy2st.trace.state import Frame, State
from dy2st.trace.tracer import Tracer
from dy2st_ops.ir import Program, Region
from dy2st_ops.library.control import Checkpoint, Exit
from dy2st_ops.records import record

Start = Callable[[Tracer], list[Frame]]


@record()
class Capture:
    program: Program
    exits: list[ExitState]
    outside: Outside
    first_frames: list[Frame]
    meets_handlers: bool
    enters_a_try: bool

    @property
    def has_breaks(self) -> bool:
        return any(exit_.kind is ExitKind.BREAK for exit_ in _in_use(self.exits, self.program.body))


def capture(
    name: str, start: Start, plan: Plan, new_tracer: Callable[[Plan], Tracer] = Tracer
) -> Capture:
    """Raises `Unsupported` if no part can be captured. Each attempt gets a new tracer."""
    while True:
        try:
            return _attempt(name, start, new_tracer(plan))
        except StartAgain as lesson:
            plan = lesson.plan


def _attempt(name: str, start: Start, tracer: Tracer) -> Capture:
    try:
        made = _explored(name, start, tracer)
    except (limits.TooLarge, RecursionError) as excess:
        _retry_with_guarded_lists(tracer)
        if isinstance(excess, limits.TooLarge):
            raise excess.reason from None
        raise limits.TooLarge("its data or its calls nest too deep").reason from None
    if made.has_breaks:
        _retry_with_guarded_lists(tracer)
    exposure.notice_exits(tracer, [*_in_use(made.exits, made.program.body)])
    _settle_nans(made, tracer)
    deprecations.issue(tracer.deprecations)
    return made


def _settle_nans(made: Capture, tracer: Tracer) -> None:
    plan = tracer.plan
    if plan.keeps_nans is not False:
        private = frozenset() if tracer.compares_nans else made.program.private_exits
        on_show = named_nans.FloatsOnShow(made.program, private)
        named = on_show.that_may_be_named(made.outside.inputs_with_named_nans())
        reads = {read for value, read in tracer.float_reads.items() if value in named}
        if reads or (named and not plan.keeps_nans):
            raise StartAgain(replace(plan, keeps_nans=True, nan_reads=plan.nan_reads | reads))
        made.outside.refuse_named_nans(on_show.values)
    if not plan.keeps_nans:
        named_nans.make_anonymous(made.program)


def _retry_with_guarded_lists(tracer: Tracer) -> None:
    """More can be done with a list whose length is known."""
    if tracer.outside.has_taken_a_list_whole:
        raise StartAgain(replace(tracer.plan, takes_lists_whole=False))


def _explored(name: str, start: Start, tracer: Tracer) -> Capture:
    root = Segment(None)
    frames = start(tracer)
    state = State([frame.copy() for frame in frames], {}, root)
    explorer = Explorer(tracer)
    token = current_capture.set(tracer)
    try:
        explorer.explore(state)
    finally:
        current_capture.reset(token)
    body = Region(list(tracer.outside.inputs), assemble(root))
    exits = explorer.exits
    if any(exit_.abandons_a_generator for exit_ in _in_use(exits, body)):
        raise Unsupported("a generator is dropped inside its `try`", "run it to its end")
    written = [ref for exit_ in exits for ref in exit_.heap if ref.source]
    tracer.outside.keep_apart(written)
    # Behind a failure, Python raises or repeats the program. Only these two can let an array out.
    private = frozenset() if written or tracer.enters_a_try else _failures_among(exits)
    program = Program(name, body, private)
    return Capture(
        program, exits, tracer.outside, frames, tracer.meets_handlers, tracer.enters_a_try
    )


def _failures_among(exits: Sequence[ExitState]) -> frozenset[int]:
    return frozenset(
        number
        for number, exit_ in enumerate(exits)
        if exit_.kind is ExitKind.CHECKPOINT or exit_.is_raise
    )


def _in_use(exits: list[ExitState], body: Region) -> Iterator[ExitState]:
    """Without those of the trips that were tried and dropped."""
    return (exits[node.op.number] for node in body.walk() if isinstance(node.op, Exit | Checkpoint))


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
            paths = {r: names[r] or f"value {r} of {frame.flow.code.co_name}" for r in live}
            registers = {r: source(paths[r], frame.registers[r]) for r in live}
            # Text that Python has just made is seldom the same twice.
            made = (r for r in live if not names[r] and type(frame.registers[r]) is str)
            tracer.outside.restless.update(paths[r] for r in made)
            traced.append(
                Frame(frame.flow, namespace, registers, frame.block, frame.index, handled)
            )
        return traced

    return start

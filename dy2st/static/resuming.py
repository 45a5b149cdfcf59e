"""Behind a side exit: the evaluator carries the call on, and compiled code is entered again."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dy2st.evaluate import Frame, Machine
from dy2st.read.flow import UNBOUND, Register
from dy2st.static.compilation import Compilation, Entrance
from dy2st.static.entry import Entry, SideExit
from dy2st.static.gate import GATE, error_state
from dy2st.trace.capture import argument_name, at_frames, live_in, values_in
from dy2st.trace.exits import ExitKind, Reason
from dy2st.trace.libraries import has_users_finaliser
from dy2st.trace.locations import frames_location
from dy2st.trace.plan import Plan
from dy2st_runtime.faults import report_fault
from dy2st_runtime.interrupts import is_interrupt
from dy2st_runtime.locking import COMPILING

_MISSED: Any = object()

# Leaving and entering again takes some microseconds, which pieces this short cannot win back.
_SHORT_PIECE_SECONDS = 50e-6
_MOST_SHORT_PIECES = 200
# The evaluator is slower than Python, so checks that fail as a rule cost more than they save.
_MOST_FAILED_CHECKS = 16
_MOST_EVALUATED_SECONDS = 0.05


@dataclass(slots=True)
class _Reentry:
    entrance: Entrance
    live: list[list[Register]]
    call: Callable[..., Any] = lambda *values: _MISSED

    def install(self, entry: Entry) -> None:
        self.call = entry.ahead_of(self.call, self.entrance.variables, lambda leaving: leaving)


class Resumer:
    def __init__(
        self,
        compilation: Compilation,
        give_up: Callable[[], None],
        start_afresh: Callable[[], None] = lambda: None,
    ) -> None:
        self._compilation = compilation
        self._give_up = give_up
        self._start_afresh = start_afresh
        self._reentries: dict[object, _Reentry] = {}
        self._short_pieces = 0
        self._failed_checks = 0
        self._evaluated_seconds = 0.0

    def resume(self, outcome: Any) -> Any:
        kept: list[dict[str, Any]] = []
        while type(outcome) is SideExit:
            if outcome.state.kind is not ExitKind.BREAK:
                return self._finish(outcome)
            assert outcome.state.reason is not None
            self._compilation.note_break(outcome.state.reason)
            started = time.perf_counter()
            machine = Machine(outcome.frames)
            outcome = None
            machine.step()
            while not machine.done and any(frame.generator for frame in machine.frames):
                machine.step()
            if machine.done:
                return machine.finish()
            is_safe = _keep_variables(machine.frames, kept)
            outcome = self._enter(machine) if is_safe else _MISSED
            if outcome is _MISSED:
                return self._finish_slowly(machine)
            self._count_piece(time.perf_counter() - started)
        return outcome

    def _finish(self, leaving: SideExit) -> Any:
        """A check has failed, or an error is due. Mostly the evaluator raises it."""
        location, predicted = frames_location(leaving.frames), leaving.state.reason
        machine = Machine(leaving.frames)
        if leaving.thrown is not None:
            machine.throw(leaving.thrown)
            return machine.finish()
        if predicted:
            machine.step()
            if not machine.done and not _stands_in_a_handler(machine, leaving):
                report_fault(f"capturing {predicted.location}", predicted.cause)
        result = machine.finish()
        compilation = self._compilation
        if compilation.meets_handlers and not compilation.catches_failures:
            compilation.catches_failures = True
            self._reentries.clear()
            self._start_afresh()
        cause = "a check failed from here on, and Python went on without an error"
        way_out = "test the condition before the step that can fail, and keep ints within 64 bits"
        compilation.note_break(Reason(location, cause, way_out))
        self._failed_checks += 1
        if self._failed_checks == _MOST_FAILED_CHECKS:
            self._give_up()
        return result

    def _finish_slowly(self, machine: Machine) -> Any:
        """No compiled code takes the call on. If that is costly, later calls run as Python."""
        started = time.perf_counter()
        result = machine.finish()
        self._evaluated_seconds += time.perf_counter() - started
        if self._evaluated_seconds > _MOST_EVALUATED_SECONDS and GATE.admits():
            self._give_up()
        return result

    def _enter(self, machine: Machine) -> Any:
        frames = machine.frames
        if self._compilation.is_too_fragmented:
            return _MISSED
        if error_state() is not GATE.open_for and not GATE.admits():
            return _MISSED
        position = tuple((frame.flow, frame.block, frame.index) for frame in frames)
        reentry = self._reentries.get(position)
        if reentry is None:
            reentry = self._reentries.setdefault(position, _new_reentry(frames))
        values = values_in(frames, reentry.live)
        outcome = reentry.call(*values)
        if outcome is not _MISSED:
            return outcome
        try:
            is_captured = self._capture(reentry, frames, values)
        except BaseException as error:
            if not is_interrupt(error):
                raise
            interrupt = error
        else:
            return reentry.call(*values) if is_captured else _MISSED
        machine.throw(interrupt)  # the frames may stand inside a `with` or a `try`
        return machine.finish()

    def _capture(self, reentry: _Reentry, frames: Sequence[Frame], values: list[Any]) -> bool:
        entrance = reentry.entrance
        with COMPILING:
            if entrance.find(values):  # another thread was quicker
                return True
            start = at_frames(frames)
            entry = self._compilation.add_entry(entrance, start, values, Plan(), reentry.install)
        return entry is not None

    def _count_piece(self, seconds: float) -> None:
        """A long piece makes up for as many short ones as would fit in it."""
        self._short_pieces = max(0, self._short_pieces + 1 - int(seconds / _SHORT_PIECE_SECONDS))
        if self._short_pieces == _MOST_SHORT_PIECES:
            self._give_up()


def _keep_variables(frames: Sequence[Frame], kept: list[dict[str, Any]]) -> bool:
    """Hold what the variables hold, which compiled code drops once it has no use for it: a
    temporary folder, say. False if an object must also die at the very moment that it does."""
    del kept[len(frames) :]
    kept += ({} for _ in frames[len(kept) :])
    for frame, variables in zip(frames, kept, strict=True):
        for name, value in zip(frame.flow.register_names, frame.registers, strict=True):
            if value is not UNBOUND and type(value) is not np.ndarray:
                if has_users_finaliser(type(value)):
                    kept.clear()
                    return False
                variables[name or ""] = value
    return True


def _new_reentry(frames: Sequence[Frame]) -> _Reentry:
    live = live_in(frames)
    count = len(values_in(frames, live))
    variables = "".join(f"{argument_name(position)}, " for position in range(count))
    return _Reentry(Entrance(frames_location(frames), variables), live)


def _stands_in_a_handler(machine: Machine, leaving: SideExit) -> bool:
    """Whether the one step that the machine took raised an exception that a frame caught."""
    before = leaving.state.frames[len(machine.frames) - 1]
    handler = before.flow.blocks[before.block].handler
    frame = machine.frames[-1]
    return handler is not None and (frame.block, frame.index) == (handler.block, 0)

"""A stack of frames, and what moves between them: results, yielded values and exceptions."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias

from dy2st.evaluate.frame import Frame
from dy2st.evaluate.stand_ins import add_traceback_entry, drop_own_traceback_entries
from dy2st.evaluate.steps import prepare_block, prepared_blocks, spent_temporaries, value_of
from dy2st.read import flow as ir
from dy2st.read.flow import UNBOUND, Instruction
from dy2st.read.liveness import live_registers

# Executes instructions of a frame, and returns the one that it leaves to the machine, if any.
_Runner: TypeAlias = Callable[[Frame], Instruction | None]

_set_context = BaseException.__dict__["__context__"].__set__  # even if the class is frozen


class Machine:
    """Runs frames, given outermost first.

    The last frame stands before an instruction. Each of the others stands at the `Call`,
    `CallSpread` or `Next` whose outcome the frame above it will deliver.
    """

    def __init__(self, frames: list[Frame]) -> None:
        self.frames = frames
        self.done = False
        self.result: Any = None
        self._escaped: BaseException | None = None

    def step(self) -> None:
        """Execute one instruction."""
        self._advance(_run_instruction)
        if self._escaped is not None:
            self._raise_escaped()

    def finish(self) -> Any:
        """Run to the end, and return the outermost frame's result."""
        while not self.done:
            self._advance(_run_until_needed)
        if self._escaped is not None:
            self._raise_escaped()
        return self.result

    def throw(self, exception: BaseException) -> None:
        """Raise an exception at the current position."""
        handled = self._handled()
        if exception.__context__ is None and handled is not exception:
            _set_context(exception, handled)
        self._unwind(exception)
        del exception, handled  # its traceback is about to hold this frame
        if self._escaped is not None:
            self._raise_escaped()

    def resume(self, sent: Any) -> None:
        """Move the last frame past the `Yield` at which it stands, with `sent` as its value."""
        self._deliver(sent)

    def _advance(self, runner: _Runner) -> None:
        frame = self.frames[-1]
        handled = self._handled()
        try:
            pending = runner(frame) if handled is None else _while_handling(handled, runner, frame)
        except BaseException as exception:
            drop_own_traceback_entries(exception)
            failure = exception
        else:
            if pending is not None:
                self._carry_out(pending, frame)
            return
        self._unwind(failure)

    def _handled(self) -> BaseException | None:
        for frame in reversed(self.frames):
            if frame.handled is not None:
                return frame.handled
        return None

    def _carry_out(self, instruction: Instruction, frame: Frame) -> None:
        registers = frame.registers
        match instruction:
            case ir.Return(source):
                self._return(value_of(source, registers))
            case ir.Yield(_, source):
                self._yield(value_of(source, registers))
            case ir.SwapHandled(_, source):
                previous, frame.handled = frame.handled, value_of(source, registers)
                self._deliver(previous)
            case ir.Raise(None):
                self._raise_handled()
            case ir.Raise(source, again=True) if source is not None:
                self._unwind(value_of(source, registers), is_new=False)
            case ir.Raise():
                self._advance(_raise_anew)

    def _return(self, value: Any) -> None:
        is_generator = self.frames[-1].generator is not None
        self._pop()
        if is_generator:
            self._unwind(StopIteration() if value is None else StopIteration(value))
        else:
            self._deliver(value)

    def _yield(self, value: Any) -> None:
        frame = self.frames.pop()
        for register in spent_temporaries(frame.flow, frame.block, frame.index):
            frame.registers[register] = UNBOUND
        if generator := frame.generator:
            generator.started, generator.running = True, False
            generator.frame, frame.generator = frame, None
        self._deliver(value)

    def _deliver(self, value: Any) -> None:
        """Complete the instruction at which the last frame stands."""
        if not self.frames:
            self.done, self.result = True, value
            return
        frame = self.frames[-1]
        instruction: Any = frame.instruction
        frame.registers[instruction.target] = value
        if isinstance(instruction, ir.Next):
            frame.block, frame.index = instruction.body, 0
            return
        for register in spent_temporaries(frame.flow, frame.block, frame.index):
            frame.registers[register] = UNBOUND
        frame.index += 1

    def _pop(self) -> None:
        frame = self.frames.pop()
        if generator := frame.generator:
            generator.frame, generator.running = None, False
        frame.generator = frame.handled = None
        registers = frame.registers
        for register in range(len(registers)):  # finalizers run in this order
            registers[register] = UNBOUND

    def _raise_handled(self) -> None:
        handled = self._handled()
        exception = sys.exception() if handled is None else handled
        if exception is None:
            self._unwind(RuntimeError("No active exception to reraise"))
        else:
            self._unwind(exception, is_new=False)

    def _unwind(self, exception: BaseException, is_new: bool = True) -> None:
        """Take an exception to its handler. `is_new`: the last frame is not in its traceback."""
        while self.frames:
            frame = self.frames[-1]
            instruction = frame.instruction
            if isinstance(instruction, ir.Next) and isinstance(exception, StopIteration):
                _enter(frame, instruction.exhausted)
                return
            if is_new:
                add_traceback_entry(exception, frame)
            is_new = True
            if handler := frame.flow.blocks[frame.block].handler:
                _enter(frame, handler.block)
                frame.registers[handler.target] = exception
                return
            if frame.generator is not None and isinstance(exception, StopIteration):
                exception = _stopped_generator_error(exception)
            self._pop()
        self.done, self._escaped = True, exception

    def _raise_escaped(self) -> NoReturn:
        exception, self._escaped = self._escaped, None
        assert exception is not None
        context, traceback = exception.__context__, exception.__traceback__
        try:
            raise exception
        finally:  # passing an exception on changes neither
            _set_context(exception, context)
            BaseException.with_traceback(exception, traceback)
            del exception


def _run_instruction(frame: Frame) -> Instruction | None:
    steps = prepared_blocks(frame.flow)[frame.block] or prepare_block(frame.flow, frame.block)
    outcome = steps[frame.index](frame, frame.registers)
    if outcome is None:
        frame.index += 1
    elif isinstance(outcome, int):
        frame.block, frame.index = outcome, 0
    else:
        return outcome
    return None


def _run_until_needed(frame: Frame) -> Instruction:
    blocks, registers = prepared_blocks(frame.flow), frame.registers
    block, index = frame.block, frame.index
    try:
        while True:
            steps = blocks[block] or prepare_block(frame.flow, block)
            while (outcome := steps[index](frame, registers)) is None:
                index += 1
            if not isinstance(outcome, int):
                return outcome
            block, index = outcome, 0
    finally:
        frame.block, frame.index = block, index


def _raise_anew(frame: Frame) -> NoReturn:
    """Really raise, so that Python links the exception to the one being handled."""
    instruction: Any = frame.instruction
    raise value_of(instruction.source, frame.registers)


def _while_handling(handled: BaseException, runner: _Runner, frame: Frame) -> Instruction | None:
    """Run inside a real `except` clause, for `sys.exc_info()` and the context of new exceptions."""
    context, traceback = handled.__context__, handled.__traceback__
    try:
        raise handled
    except BaseException:
        _set_context(handled, context)
        BaseException.with_traceback(handled, traceback)
        return runner(frame)


def _enter(frame: Frame, block: int) -> None:
    """Leave an instruction unfinished, and drop the temporaries that `block` has no use for."""
    frame.block, frame.index = block, 0
    live, names = live_registers(frame.flow, block, 0), frame.flow.register_names
    for register in reversed(range(len(names))):
        if names[register] is None and register not in live:
            frame.registers[register] = UNBOUND


def _stopped_generator_error(stop: StopIteration) -> RuntimeError:
    error = RuntimeError("generator raised StopIteration")
    error.__cause__ = error.__context__ = stop
    return error

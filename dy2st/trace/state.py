"""Where one path through the function stands, and what it holds."""

from __future__ import annotations

import types
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from dy2st.numpy_api.temporaries import Holding
from dy2st.read import intrinsics
from dy2st.read.flow import UNBOUND, BlockIndex, Flow, Instruction, Register
from dy2st.read.liveness import live_across, live_registers
from dy2st.trace.segments import Segment
from dy2st.trace.values import (
    Choice,
    Compound,
    Items,
    Pause,
    Place,
    Record,
    Ref,
    class_of,
    options_of,
    parts_of,
)
from dy2st_ops.records import record

Contents: TypeAlias = Record | Items
Heap: TypeAlias = dict[Ref, Contents]
Position: TypeAlias = tuple[Place, ...]


@dataclass(slots=True, eq=False)
class Frame:
    flow: Flow
    globals: Any
    registers: dict[Register, Any]
    block: BlockIndex = 0
    index: int = 0
    handled: Any = None
    generator: Any = None
    holdings: dict[Register, Holding] = field(default_factory=dict)  # until a register is used

    @property
    def instruction(self) -> Instruction:
        return self.flow.blocks[self.block].instructions[self.index]

    @property
    def place(self) -> Place:
        return id(self.flow), self.block, self.index

    def copy(self) -> Frame:
        return replace(self, registers=dict(self.registers), holdings=dict(self.holdings))

    def go_to(self, block: BlockIndex) -> None:
        self.block, self.index = block, 0

    def drop_dead_registers(self, *, waiting: bool) -> None:
        """`waiting`: the instruction has taken its operands, and awaits a result."""
        live = (live_across if waiting else live_registers)(self.flow, self.block, self.index)
        self.registers = {r: value for r, value in self.registers.items() if r in live}

    def values(self) -> list[Any]:
        return [self.globals, self.handled, self.generator, *self.registers.values()]


def suspended(frame: Frame, *, has_started: bool) -> Record:
    """A generator's record. Its frame is a value, so that paths merge wherever each has paused."""
    liveness = live_across if has_started else live_registers
    live = tuple(sorted(liveness(frame.flow, frame.block, frame.index)))
    pause = Pause(frame.flow, frame.block, frame.index, live, has_started)
    values = (frame.registers.get(register, UNBOUND) for register in live)
    held = Compound(pause, (frame.globals, frame.handled, *values))
    return Record({"frame": held, "started": has_started, "running": False})


RUNNING = Record({"frame": None, "started": True, "running": True})
FINISHED = Record({"frame": None, "started": True, "running": False})


@record()
class Activation:
    """The outcome of a call that a frame will give. A generator's may stand at a `Yield`."""

    frame: Frame
    thrown: Ref | None = None
    is_suspended: bool = False
    sent: Any = None


@dataclass(slots=True, eq=False)
class State:
    """Only the last frame changes in place, so copies share the others, and all heap contents."""

    frames: list[Frame]
    heap: Heap
    segment: Segment
    checkpoint: int | None = None
    chosen: dict[Choice, Any] = field(default_factory=dict)
    answers: tuple[bool, ...] = ()  # to the questions that the next instruction will ask
    left_loop: Segment | None = None  # that leads into a loop which this path is leaving
    error_states: tuple[bool, ...] = ()  # whether each `np.errstate` that it is inside raises

    @property
    def top(self) -> Frame:
        return self.frames[-1]

    @property
    def position(self) -> Position:
        """In this order, a path comes before every position that it may still reach."""
        return tuple(frame.place for frame in self.frames)

    def copy(self, segment: Segment) -> State:
        frames = [*self.frames[:-1], *(frame.copy() for frame in self.frames[-1:])]
        heap, chosen = dict(self.heap), dict(self.chosen)
        return State(
            frames, heap, segment, self.checkpoint, chosen, self.answers, None, self.error_states
        )

    def pop(self) -> Frame:
        frame = self.frames.pop()
        if self.frames:
            self.frames[-1] = self.frames[-1].copy()
        return frame

    def kept_objects(self) -> list[Ref]:
        """What matters even if no variable holds it: outside objects that were written, and
        generators that have a `finally` still to run."""
        return [ref for ref, held in self.heap.items() if ref.source or must_be_closed(ref, held)]

    def reachable(self, extra: Iterable[Any] = ()) -> Iterator[Any]:
        """Every value in the frames, in the heap behind them, and in `extra`. A `Ref` comes once
        for each place that holds it."""
        pending = [*extra, *self.kept_objects()]
        for frame in self.frames:
            pending += frame.values()
        return reachable_in(self.heap, pending)


def reachable_in(heap: Heap, pending: list[Any]) -> Iterator[Any]:
    seen: set[Ref] = set()
    while pending:
        value = pending.pop()
        yield value
        if not isinstance(value, Ref):
            pending += parts_of(value)
        elif value in heap and value not in seen:
            seen.add(value)
            pending += values_in(heap[value])


def must_be_closed(ref: Ref, contents: Any) -> bool:
    """Whether it is a generator that may stand inside a `try`, which dropping it would run."""
    if ref.cls is not types.GeneratorType:
        return False
    return any(held and _has_cleanup(held) for held in options_of(contents.entries["frame"]))


def _has_cleanup(held: Any) -> bool:
    pause: Pause = held.make
    handler = pause.flow.blocks[pause.block].handler
    if handler is None or not pause.has_started:
        return False
    block = pause.flow.blocks[handler.block]
    callees = (getattr(step, "callee", None) for step in block.instructions)
    if not any(getattr(c, "value", None) is intrinsics.throw_into_delegate for c in callees):
        return True
    # `yield from` only closes its delegate, and a generator answers for itself.
    classes = {class_of(option) for part in held.parts for option in options_of(part)}
    return bool(block.handler) or any(hasattr(c, "close") for c in classes - {types.GeneratorType})


def values_in(contents: Contents) -> Iterable[Any]:
    return contents.entries.values() if isinstance(contents, Record) else [contents.contents]

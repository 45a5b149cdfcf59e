"""Where one path through the function stands, and what it holds."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from dy2st.read.flow import BlockIndex, Flow, Instruction, Register
from dy2st.read.liveness import live_across, live_registers
from dy2st.trace.segments import Segment
from dy2st.trace.values import Choice, Items, Record, Ref, Suspension, parts_of

Contents: TypeAlias = Record | Items | Suspension
Position: TypeAlias = tuple[tuple[int, BlockIndex, int], ...]


@dataclass(slots=True, eq=False)
class Frame:
    flow: Flow
    globals: Any
    registers: dict[Register, Any]
    block: BlockIndex = 0
    index: int = 0
    handled: Any = None
    generator: Any = None

    @property
    def instruction(self) -> Instruction:
        return self.flow.blocks[self.block].instructions[self.index]

    @property
    def place(self) -> tuple[int, BlockIndex, int]:
        return id(self.flow), self.block, self.index

    def copy(self) -> Frame:
        return replace(self, registers=dict(self.registers))

    def go_to(self, block: BlockIndex) -> None:
        self.block, self.index = block, 0

    def drop_dead_registers(self, *, waiting: bool) -> None:
        """`waiting`: the instruction has taken its operands, and awaits a result."""
        live = (live_across if waiting else live_registers)(self.flow, self.block, self.index)
        self.registers = {r: value for r, value in self.registers.items() if r in live}

    def values(self) -> list[Any]:
        return [self.globals, self.handled, self.generator, *self.registers.values()]


@dataclass(frozen=True, slots=True)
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
    heap: dict[Ref, Contents]
    segment: Segment
    checkpoint: int | None = None
    chosen: dict[Choice, Any] = field(default_factory=dict)
    answers: tuple[bool, ...] = ()  # to the questions that the next instruction will ask
    left_loop: Segment | None = None  # that leads into a loop which this path is leaving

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
        return State(frames, heap, segment, self.checkpoint, chosen, self.answers)

    def pop(self) -> Frame:
        frame = self.frames.pop()
        if self.frames:
            self.frames[-1] = self.frames[-1].copy()
        return frame

    def kept_objects(self) -> list[Ref]:
        """What matters even if no variable holds it: outside objects that were written, and
        generators that have a `finally` still to run."""
        return [ref for ref, held in self.heap.items() if ref.source or must_be_closed(held)]

    def reachable(self, extra: Iterable[Any] = ()) -> Iterator[Any]:
        """Every value in the frames, in the heap behind them, and in `extra`. A `Ref` comes once
        for each place that holds it."""
        pending = [*extra, *self.kept_objects()]
        for frame in self.frames:
            pending += frame.values()
        return self.reachable_from(pending)

    def reachable_from(self, pending: list[Any]) -> Iterator[Any]:
        seen: set[Ref] = set()
        while pending:
            value = pending.pop()
            yield value
            if not isinstance(value, Ref):
                pending += parts_of(value)
            elif value in self.heap and value not in seen:
                seen.add(value)
                pending += _values_in(self.heap[value])


def must_be_closed(contents: Contents) -> bool:
    return isinstance(contents, Suspension) and contents.must_be_closed


def _values_in(contents: Contents) -> list[Any]:
    if isinstance(contents, Record):
        return [*contents.entries.values()]
    if isinstance(contents, Items):
        return [contents.contents]
    return contents.frame.values() if contents.frame else []

"""Loops whose number of trips is known when they begin, and what a trip of a loop costs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from dy2st_ops.ir import Node, Region, Value
from dy2st_ops.library.control import Checkpoint, Loop
from dy2st_ops.library.elementwise import Ufunc
from dy2st_ops.library.memory import Load, StoreElement
from dy2st_ops.library.numbers import Arithmetic, Constant, Math, SizeOf
from dy2st_ops.records import record
from dy2st_ops.sizes import Size, at_most, substitute, symbols_of
from dy2st_ops.types import Number
from dy2st_runtime.native.counters import header_test, synonyms
from dy2st_runtime.native.kernels.ufuncs import LOOP_COST, cost_of
from dy2st_runtime.native.plan.fusion import Kernel
from dy2st_runtime.native.plan.steps import Step, walk
from dy2st_runtime.passes.aliases import is_memory

_INSTRUCTIONS_IN_A_NANOSECOND = 4
_LONGEST_STEP = 2**32
_MOST_LIGHT_NANOSECONDS = 15
_MANY_ELEMENTS = 10_000


@record()
class Counted:
    """It goes on while `counter` is at least `gap` short of `stop`."""

    loop: Node
    branch: Node  # by which it is left then
    trip: list[Step]  # all steps but that branch
    counter: Value
    stop: Size
    gap: int
    moves: dict[Value, int]  # of the parameters that change by a constant

    @property
    def step(self) -> int:
        return self.moves[self.counter]

    @property
    def start(self) -> Value:
        return self.loop.operands[self.loop.receivers.index(self.counter)]

    @property
    def is_light(self) -> bool:
        """Whether a trip is only a few scalar instructions."""
        if any(map(is_memory, self.loop.receivers)):
            return False
        is_scalar = all(_is_scalar(step.work) for step in walk(self.trip))
        return is_scalar and scalar_nanoseconds(self.trip) <= _MOST_LIGHT_NANOSECONDS


def counted(step: Step) -> Counted | None:
    loop = step.work
    assert isinstance(loop, Node)
    test = header_test(loop)
    if test is None or any(node.target is loop for node in Region([], [test.branch]).walk()):
        return None
    moves = _constant_moves(loop)
    is_rising = moves.get(test.small, 0) > 0
    counter, stop = (test.small, test.large) if is_rising else (test.large, test.small)
    is_fixed = all(name.serial < loop.horizon for name in symbols_of(stop.type.size))
    if not is_fixed or not (is_rising or moves.get(counter, 0) < 0):
        return None
    trip = [each for each in step.body if each.work is not test.branch]
    return Counted(loop, test.branch, trip, counter, stop.type.size, test.gap, moves)


def _constant_moves(loop: Node) -> dict[Value, int]:
    assert loop.region is not None
    counters, moves = synonyms(loop), {}
    repeats = [jump.operands for jump in loop.region.jumps_to(loop)]
    for parameter, *passed in zip(loop.receivers, *repeats, strict=True):
        if isinstance(parameter.type, Number) and parameter.type.kind is int and passed:
            now: Any = parameter.type.size
            move, *others = {substitute(value.type.size, counters) - now for value in passed}
            if not others and isinstance(move, int) and abs(move) < _LONGEST_STEP:
                moves[parameter] = move
    return moves


def _is_scalar(work: Kernel | Node) -> bool:
    if isinstance(work, Kernel) or isinstance(work.op, Loop) or work.op.is_ordered:
        return False
    takes_memory = isinstance(work.op, Load | StoreElement | Checkpoint) or work.op.is_terminator
    return takes_memory or not any(map(is_memory, (*work.operands, *work.results)))


def has_short_trips(loop: Step) -> bool:
    """Whether its own code could count beside that of its kernels."""
    kernels = (step.work for step in loop.body if isinstance(step.work, Kernel))
    return not any(at_most(_MANY_ELEMENTS, s.elements) for k in kernels for s in k.statements)


def scalar_nanoseconds(steps: Sequence[Step]) -> int:
    """A rough estimate, without kernels, calls of Python and inner loops."""
    return 1 + _cost(steps) // _INSTRUCTIONS_IN_A_NANOSECOND


def _cost(steps: Sequence[Step]) -> int:
    total = 0
    for step in steps:
        match step.work:
            case Kernel() | Node(op=Loop() | Constant() | SizeOf() | Checkpoint()):
                pass
            case Node(op=Math() | Arithmetic("pow")):
                total += LOOP_COST
            case Node(op=Ufunc() as op, operands=operands):
                total += cost_of(op, [operand.type.dtype for operand in operands])
            case _:
                total += 1 + _cost(step.body)
    return total

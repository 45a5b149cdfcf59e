"""Follows every path through a function: forks, merges, and loops.

The path that stands earliest always runs next, so paths that can meet do.
"""

from __future__ import annotations

import dataclasses
import heapq
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from dy2st.numpy_api.capture import Unsupported
from dy2st.read import flow
from dy2st.trace import limits
from dy2st.trace.exits import ExitKind, ExitState, Reason, snapshot
from dy2st.trace.instructions import Uncaught, execute
from dy2st.trace.libraries import is_own_code
from dy2st.trace.merge import Merge, Unmergeable
from dy2st.trace.models.iteration import known_trips
from dy2st.trace.segments import Continue, Fork, Goto, Repeat, Segment, common_dominator
from dy2st.trace.state import Position, State
from dy2st.trace.tracer import NotConcrete, Tracer, Undecided
from dy2st_ops.builder import CertainFailure, SizesConflict
from dy2st_ops.ir import Location, Node, Value
from dy2st_ops.library.control import Checkpoint, Exit
from dy2st_ops.sizes import next_serial

_FEW_TRIPS = 32
_MOST_ATTEMPTS = 16


@dataclass(eq=False)
class Trip:
    """One pass through a loop's body, and the paths that come out of it."""

    position: Position
    blocks: range
    parameters: Sequence[Value] = ()
    repeats: list[State] = field(default_factory=list)
    leaves: list[State] = field(default_factory=list)

    def takes(self, state: State) -> bool:
        """Keep a path that has come back to the header or has left the loop."""
        depth = len(self.position)
        if len(state.frames) > depth:
            return False
        if len(state.frames) < depth or state.top.block not in self.blocks:
            self.leaves.append(state)
        elif state.top.block == self.blocks.start and state.top.index == 0:
            self.repeats.append(state)
        else:
            return False
        return True


class MustUnroll(Exception):
    def __init__(self, trip: Trip) -> None:
        self.trip = trip


class CannotUnroll(Exception):
    """Capture must start again, and leave the loop at `position` a loop."""

    def __init__(self, position: Position) -> None:
        self.position = position


class Explorer:
    def __init__(self, tracer: Tracer, rolled: set[Position]) -> None:
        self.exits: list[ExitState] = []
        self._tracer = tracer
        self._rolled = rolled
        self._trips: list[Trip] = []
        self._steps = 0

    def explore(self, start: State, trip: Trip | None = None) -> None:
        waiting: list[tuple[Position, int, State]] = []
        order = itertools.count()
        following = self._step(start)
        while True:
            following = [state for state in following if not (trip and trip.takes(state))]
            if len(following) == 1 and not waiting and not following[0].left_loop:
                following = self._advance(*following)
                continue
            for state in following:
                heapq.heappush(waiting, (state.position, next(order), state))
            if not waiting:
                return
            earliest, meeting = waiting[0][0], []
            while waiting and waiting[0][0] == earliest:
                meeting.append(heapq.heappop(waiting)[2])
            following = [new for state in self._merged(meeting) for new in self._advance(state)]

    def _advance(self, state: State) -> list[State]:
        frame = state.top
        if frame.index == 0 and frame.block in frame.flow.loop_ends:
            return self._loop(state)
        return self._step(state)

    def _step(self, state: State) -> list[State]:
        """Run one instruction to its end, on every path that it makes."""
        finished, asking = [], [state]
        while asking:
            state = asking.pop()
            try:
                finished += self._attempt(state)
            except Undecided as undecided:
                asking += self._fork(state, undecided.condition)
            if len(finished) + len(asking) > limits.PATHS:
                raise limits.TooLarge(f"one step makes more than {limits.PATHS} paths")
        return finished

    def _attempt(self, state: State) -> list[State]:
        self._steps += 1
        if self._steps > limits.INSTRUCTIONS:
            raise limits.TooLarge(f"capture takes more than {limits.INSTRUCTIONS:,} steps")
        tracer, nodes = self._tracer, state.segment.nodes
        tracer.begin(state)
        tracer.builder.location = location = user_location(state)
        count, born, conflict = len(nodes), next_serial(), None
        try:
            returned = execute(tracer)
        except (Undecided, limits.TooLarge, RecursionError):
            tracer.undo()
            raise
        except Unsupported as unsupported:
            self._unroll_if_it_helps(unsupported)
            kind, reason = ExitKind.BREAK, Reason(location, unsupported.cause, unsupported.way_out)
        except (Uncaught, CertainFailure) as failure:
            kind, reason = ExitKind.ERROR, None
            if isinstance(failure, SizesConflict) and failure.error is not IndexError:
                conflict = Reason(location, failure.message, "make the shapes agree")
        except Exception as error:  # a prediction, which the side exit puts to the test
            kind, reason = ExitKind.ERROR, Reason(location, f"{type(error).__name__}: {error}")
        else:
            state.answers = ()
            state.chosen |= tracer.chosen
            if returned is not None:
                self._leave(ExitKind.RETURN, state, returned.value)
                return []
            if any(_has_effect(node, born) for node in nodes[count:]):
                self._checkpoint(state)
            return [state]
        tracer.undo()
        del nodes[count:]
        self._leave(kind, state, reason=reason)
        if conflict and not any(f.flow.blocks[f.block].handler for f in state.frames):
            self.exits[-1] = dataclasses.replace(self.exits[-1], conflict=conflict)
        return []

    def _fork(self, state: State, condition: Value) -> list[State]:
        parent = state.segment
        parent.seal(state.checkpoint)
        parent.end = Fork(condition, Segment(parent), Segment(parent), user_location(state))
        paths = [state.copy(parent.end.if_false), state.copy(parent.end.if_true)]
        for path, answer in zip(paths, (False, True), strict=True):
            path.answers += (answer,)
        return paths

    def _leave(
        self, kind: ExitKind, state: State, result: Any = None, reason: Reason | None = None
    ) -> None:
        self.exits.append(snapshot(kind, state, self._tracer.outside, result, reason))
        number = len(self.exits) - 1
        op = Checkpoint(number) if kind is ExitKind.CHECKPOINT else Exit(number)
        state.segment.nodes.append(Node(op, self.exits[number].outputs))

    def _checkpoint(self, state: State) -> None:
        state.checkpoint = len(self.exits)
        self._leave(ExitKind.CHECKPOINT, state)

    def _merged(self, states: list[State]) -> list[State]:
        """As few states as cover these, which stand at one position."""
        if len(states) == 1 and not states[0].left_loop:
            return states
        try:
            return [self._merge(states)]
        except Unmergeable:
            if len(states) > limits.PATHS:
                raise limits.TooLarge(f"more than {limits.PATHS} paths cannot be merged") from None
            return [self._merge([state]) if state.left_loop else state for state in states]

    def _merge(self, states: list[State]) -> State:
        dominator = common_dominator([state.left_loop or state.segment for state in states])
        merge = Merge(self._tracer, states, dominator)
        for row, state in enumerate(states):
            state.segment.end = Goto(merge.state.segment, merge.arguments(row))
        dominator.merges.append(merge.state.segment)
        if any(state.checkpoint != dominator.checkpoint for state in states):
            self._checkpoint(merge.state)
        return merge.state

    def _loop(self, entry: State) -> list[State]:
        """Run trips from exact states until one can stand for all the rest. Gives the exits."""
        if len(self._trips) >= limits.LOOP_DEPTH:
            raise limits.TooLarge(f"loops nest more than {limits.LOOP_DEPTH} deep")
        position, entries = entry.position, [entry]
        leaves: list[State] = []
        unrolling, is_unsure = False, False
        for count in itertools.count():
            if not entries:
                break
            if count > (limits.UNROLLED_UNSURE_TRIPS if is_unsure else limits.UNROLLED_TRIPS):
                if unrolling:
                    raise CannotUnroll(position)
                raise limits.TooLarge("a loop makes objects that cannot be carried round it")
            entry = entries.pop()
            entry.segment.seal(entry.checkpoint)
            first = Segment(entry.segment)
            trip = self._run_trip(entry.copy(first))
            is_unsure |= bool(trip.leaves and trip.repeats) and not unrolling
            if trip.repeats and not unrolling:
                try:
                    leaves += self._repeat(entry, trip.repeats)
                    continue
                except Unmergeable:
                    pass
                except MustUnroll as demand:
                    if demand.trip.position != position:
                        raise
                    if _trips_left(trip.repeats[0], 0) > limits.UNROLLED_TRIPS:
                        raise CannotUnroll(position) from None
                    unrolling = True
            entry.segment.end = Continue(first)
            leaves += trip.leaves
            entries += self._merged(trip.repeats) if trip.repeats else []
        return leaves

    def _run_trip(self, state: State, parameters: Sequence[Value] = ()) -> Trip:
        header = state.top.block
        trip = Trip(state.position, range(header, state.top.flow.loop_ends[header]), parameters)
        counters = self._tracer.counters
        if trip.position not in self._rolled:
            self._tracer.counters = counters | set(parameters)
        self._trips.append(trip)
        try:
            self.explore(state, trip)
        finally:
            self._trips.pop()
            self._tracer.counters = counters
        return trip

    def _repeat(self, entry: State, repeats: list[State]) -> list[State]:
        """Widen the state at the header until a trip from it comes back within it."""
        before = entry.segment
        merge = Merge(self._tracer, [entry, *repeats], before)
        if merge.grows_a_list and _trips_left(repeats[0], _FEW_TRIPS + 1) <= _FEW_TRIPS:
            raise Unmergeable  # unrolled, the list stays one whose items are known
        for _ in range(_MOST_ATTEMPTS):
            header = merge.state.segment
            start = merge.state.copy(header)
            self._checkpoint(start)
            trip = self._run_trip(start, merge.parameters)
            wider = Merge(self._tracer, [merge.state, entry, *trip.repeats], before)
            if wider.changes_nothing(merge):
                before.end = Repeat(header, wider.arguments(1), user_location(entry))
                for row, state in enumerate(trip.repeats, start=2):
                    state.segment.end = Goto(header, wider.arguments(row))
                for state in trip.leaves:
                    state.left_loop = before
                return trip.leaves
            merge = wider
        raise Unmergeable

    def _unroll_if_it_helps(self, unsupported: Unsupported) -> None:
        if isinstance(unsupported, NotConcrete) and unsupported.obstacles <= self._tracer.counters:
            for trip in self._trips:
                if not unsupported.obstacles.isdisjoint(trip.parameters):
                    raise MustUnroll(trip)


def _trips_left(state: State, unknown: int) -> int:
    instruction = state.top.instruction
    if not isinstance(instruction, flow.Next) or not isinstance(instruction.iterator, int):
        return unknown
    trips = known_trips(state, state.top.registers[instruction.iterator])
    return unknown if trips is None else trips


def user_location(state: State) -> Location:
    return frames_location(state.frames)


def frames_location(frames: Sequence[Any]) -> Location:
    """The innermost line of the user's, for traced frames and for real ones."""
    frame = next((f for f in reversed(frames) if not is_own_code(f.flow.code)), frames[-1])
    return Location(frame.flow.code.co_filename, frame.instruction.line)


def _has_effect(node: Node, born: int) -> bool:
    """Whether it acts on the world, or writes what existed before serial number `born`."""
    for position in node.op.writes(len(node.operands)):
        base = node.operands[position]
        while base.node is not None and base.node.op.is_view:
            base = base.node.operands[0]
        if base.serial < born or base.node is None:
            return True
    return node.op.is_ordered

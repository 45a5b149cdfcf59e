"""The order in which paths run, and how a loop is traced.

The path that stands earliest always runs next, so paths that can meet do.
"""

from __future__ import annotations

import heapq
import itertools
import operator
from collections.abc import Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Any

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.traced import Traced
from dy2st.read import flow
from dy2st.trace import growing_lists, limits
from dy2st.trace.locations import user_location
from dy2st.trace.merge import HoldsObjects, Merge, TooManyTypes, Unmergeable
from dy2st.trace.models.iteration import known_trips
from dy2st.trace.paths import Paths
from dy2st.trace.plan import StartAgain
from dy2st.trace.segments import Continue, Goto, Repeat, Segment
from dy2st.trace.state import Position, State
from dy2st.trace.tracer import NotConcrete, Tracer
from dy2st.trace.values import Ref
from dy2st_ops.ir import Value

_FEW_TRIPS = 32
_MOST_ATTEMPTS = 16


@dataclass(eq=False)
class Trip:
    """One pass through a loop's body, and the paths that come out of it."""

    position: Position
    blocks: range
    counters: Set[Value] = frozenset()  # the parameters that unrolling would make constants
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


class Explorer:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._trips: list[Trip] = []
        self._paths = Paths(tracer, self._unroll_if_it_helps)
        self.exits = self._paths.exits

    def explore(self, start: State, trip: Trip | None = None) -> None:
        waiting: list[tuple[Position, int, State]] = []
        order = itertools.count()
        following = self._paths.step(start)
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
            if not _is_about_to_branch(meeting):
                meeting = self._paths.merged(meeting)
            following = [new for state in meeting for new in self._advance(state)]

    def _advance(self, state: State) -> list[State]:
        frame = state.top
        if frame.index == 0 and frame.block in frame.flow.loop_ends:
            return self._loop(state)
        return self._paths.step(state)

    def _loop(self, entry: State) -> list[State]:
        """Run trips from exact states until one can stand for all the rest. Gives the exits."""
        if len(self._trips) >= limits.LOOP_DEPTH:
            raise limits.TooLarge(f"loops nest more than {limits.LOOP_DEPTH} deep")
        position, entries, asked = entry.position, [entry], len(self._paths.questions)
        leaves: list[State] = []
        is_unrolling, is_hopeless, unsure_trips = False, False, 0
        for count in itertools.count():
            if not entries:
                break
            entry = entries.pop()
            entry.segment.seal(entry.checkpoint)
            first = Segment(entry.segment)
            trip = self._run_trip(entry.copy(first))
            unsure_trips += bool(trip.leaves and trip.repeats)
            is_due = count & (count - 1) == 0  # after a failure, twice as many trips go by
            if trip.repeats and is_due and not (is_unrolling or is_hopeless):
                # Unrolled, a list stays one whose items are known.
                trips = count + _trips_left(trip.repeats[0], 0)
                keeps_lists = not unsure_trips and trips < _FEW_TRIPS
                try:
                    leaves += self._repeat(entry, trip.repeats, keeps_lists)
                    continue
                except Unmergeable as obstacle:
                    is_hopeless = isinstance(obstacle, TooManyTypes)
                except MustUnroll as demand:
                    if demand.trip.position != position:
                        raise
                    is_unrolling = True
            if unsure_trips == limits.PATIENCE:
                self._paths.pin_inputs(condition for _, condition in self._paths.questions[asked:])
            if trip.repeats and _is_too_long(trip.repeats[0], count, unsure_trips, is_unrolling):
                if not is_unrolling:
                    raise limits.TooLarge("a loop makes objects that cannot be carried round it")
                plan = self._tracer.plan
                raise StartAgain(replace(plan, rolled=plan.rolled | {position}))
            entry.segment.end = Continue(first)
            leaves += trip.leaves
            entries = self._paths.merged(entries + trip.repeats) if trip.repeats else entries
        return leaves

    def _run_trip(self, state: State, own_counters: Set[Value] = frozenset()) -> Trip:
        header = state.top.block
        trip = Trip(state.position, range(header, state.top.flow.loop_ends[header]), own_counters)
        counters = self._tracer.counters
        if trip.position not in self._tracer.plan.rolled:
            self._tracer.counters = counters | own_counters
        self._trips.append(trip)
        try:
            self.explore(state, trip)
        finally:
            self._trips.pop()
            self._tracer.counters = counters
        return trip

    def _repeat(self, entry: State, repeats: list[State], keeps_lists: bool) -> list[State]:
        """Widen the state at the header until a trip from it comes back within it."""
        before = entry.segment
        try:
            merge = Merge(self._tracer, [entry, *repeats], before)
        except HoldsObjects as obstacle:
            if keeps_lists or not self._can_become_real([entry, *repeats], obstacle.lists):
                raise
            return self._repeat_with_real_list(entry, obstacle.lists[0])
        if merge.grows_a_list and keeps_lists:
            raise Unmergeable
        counters = self._counters(merge, len(repeats), set())
        for _ in range(_MOST_ATTEMPTS):
            header = merge.state.segment
            start = merge.state.copy(header)
            self._paths.checkpoint(start)
            trip = self._run_trip(start, counters)
            wider = Merge(self._tracer, [merge.state, entry, *trip.repeats], before)
            if wider.changes_nothing(merge):
                before.end = Repeat(header, wider.arguments(1), user_location(entry))
                for row, state in enumerate(trip.repeats, start=2):
                    state.segment.end = Goto(header, wider.arguments(row))
                for state in trip.leaves:
                    state.left_loop = before
                return trip.leaves
            merge, counters = wider, self._counters(wider, len(trip.repeats), counters)
        raise Unmergeable

    def _counters(self, merge: Merge, repeats: int, earlier: set[Value]) -> set[Value]:
        """The parameters that every trip advances alike, whatever the data."""
        known = self._tracer.counters | earlier

        def is_counter(column: Sequence[Any]) -> bool:
            passed = column[len(column) - repeats :]
            forms = {value.value if isinstance(value, Traced) else repr(value) for value in passed}
            if len(forms) > 1:
                return False
            traced = (value.value for value in passed if isinstance(value, Traced))
            return all(self._tracer.obstacles_to(value) <= known for value in traced)

        pairs = zip(merge.parameters, merge.columns, strict=True)
        return {parameter for parameter, column in pairs if is_counter(column)}

    def _can_become_real(self, states: list[State], lists: Sequence[Any]) -> bool:
        if not all(isinstance(ref, Ref) for ref in lists):
            return False
        for row in reversed(range(len(states))):
            self._tracer.begin(states[row])
            if not growing_lists.can_become_real(self._tracer, lists[row], may_fork=row > 0):
                return False
        return isinstance(self._tracer.list_contents(lists[0]).contents, tuple)

    def _repeat_with_real_list(self, entry: State, ref: Ref) -> list[State]:
        before, start = entry.segment, entry.copy(Segment(entry.segment))
        self._tracer.begin(start)
        growing_lists.become_real(self._tracer, ref)
        start.segment.seal(start.checkpoint)
        trip = self._run_trip(start.copy(Segment(start.segment)))
        leaves = self._repeat(start, trip.repeats, keeps_lists=False)
        before.end = Continue(start.segment)
        return leaves

    def _unroll_if_it_helps(self, unsupported: Unsupported) -> None:
        if isinstance(unsupported, NotConcrete) and unsupported.obstacles <= self._tracer.counters:
            for trip in self._trips:
                if not unsupported.obstacles.isdisjoint(trip.counters):
                    raise MustUnroll(trip)


def _is_about_to_branch(states: list[State]) -> bool:
    """Paths that bring their own answers to a test stay apart for it, with all that they know."""
    if len(states) > limits.ALTERNATIVES or any(state.left_loop for state in states):
        return False
    frame = states[0].top
    match frame.instruction:
        case flow.Branch(int(tested)) | flow.Return(int(tested)):
            pass
        case flow.Call(_, flow.Literal(operator.truth | operator.not_), [int(tested)]):
            pass
        case _:
            return False
    are_known = all(type(state.top.registers.get(tested)) is bool for state in states)
    return are_known and frame.block not in frame.flow.loop_ends


def _is_too_long(state: State, count: int, unsure_trips: int, is_unrolling: bool) -> bool:
    """Whether a loop that has been peeled so far will not end within the limits."""
    if is_unrolling or count >= _FEW_TRIPS:
        count = max(count, _trips_left(state, 0))
    has_no_known_end = unsure_trips > limits.UNROLLED_UNSURE_TRIPS and _trips_left(state, -1) < 0
    return count >= limits.UNROLLED_TRIPS or has_no_known_end


def _trips_left(state: State, unknown: int) -> int:
    instruction = state.top.instruction
    if not isinstance(instruction, flow.Next) or not isinstance(instruction.iterator, int):
        return unknown
    trips = known_trips(state, state.top.registers[instruction.iterator])
    return unknown if trips is None else trips

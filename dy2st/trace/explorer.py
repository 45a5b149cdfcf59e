"""Follows every path through a function: forks, merges, and loops.

The path that stands earliest always runs next, so paths that can meet do.
"""

from __future__ import annotations

import heapq
import itertools
import operator
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Any

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.traced import Traced
from dy2st.read import flow
from dy2st.trace import growing_lists, limits
from dy2st.trace.exits import ExitKind, ExitState, Reason, snapshot
from dy2st.trace.failures import has_effect
from dy2st.trace.instructions import Uncaught, execute
from dy2st.trace.libraries import is_own_code
from dy2st.trace.merge import HoldsObjects, Merge, Unmergeable
from dy2st.trace.models.iteration import known_trips
from dy2st.trace.plan import StartAgain
from dy2st.trace.segments import Continue, Fork, Goto, Repeat, Segment, common_dominator
from dy2st.trace.state import Position, State
from dy2st.trace.tracer import NotConcrete, Tracer, Undecided
from dy2st.trace.values import Ref
from dy2st_ops.builder import CertainFailure, SizesConflict
from dy2st_ops.ir import Location, Node, Value
from dy2st_ops.library.control import Checkpoint, Exit
from dy2st_ops.sizes import next_serial

_FEW_TRIPS = 32
_MOST_ATTEMPTS = 16
_PATIENCE = 8  # trips, or levels of a recursion, before the sizes that end it become constants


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
        self.exits: list[ExitState] = []
        self._tracer = tracer
        self._trips: list[Trip] = []
        self._questions: list[tuple[flow.Flow, Value]] = []  # of the forks, with who asked
        self._flows: set[flow.Flow] = set()
        self._steps_left = limits.STEPS
        self._recursive_calls = 0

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
            if not _is_about_to_branch(meeting):
                meeting = self._merged(meeting)
            following = [new for state in meeting for new in self._advance(state)]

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
        self._count_step(state.top.flow)
        tracer, nodes = self._tracer, state.segment.nodes
        tracer.begin(state)
        tracer.builder.location = location = user_location(state)
        count, born, depth, conflict = len(nodes), next_serial(), len(state.frames), None
        try:
            returned = execute(tracer)
        except Undecided:
            if not has_effect(nodes[count:], born):
                tracer.undo()
                raise
            kind, reason = ExitKind.BREAK, Reason(location, "a step branches after its effect")
        except (StartAgain, limits.TooLarge, RecursionError):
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
            if len(state.frames) > depth:
                self._watch_recursion(state)
            if has_effect(nodes[count:], born):
                self._checkpoint(state)
            return [state]
        tracer.undo()
        del nodes[count:]
        self._leave(kind, state, reason=reason)
        if conflict and not any(f.flow.blocks[f.block].handler for f in state.frames):
            self.exits[-1] = replace(self.exits[-1], conflict=conflict)
        return []

    def _count_step(self, body: flow.Flow) -> None:
        if body not in self._flows:
            self._flows.add(body)
            size = sum(len(block.instructions) for block in body.blocks)
            self._steps_left += size * limits.STEPS_PER_INSTRUCTION
        self._steps_left -= 1
        if self._steps_left < 0:
            raise limits.TooLarge("inlined and unrolled, the code is too long to capture")

    def _watch_recursion(self, state: State) -> None:
        """A recursion ends at capture only if the sizes that bound it are constants."""
        called = state.top.flow
        flows = [frame.flow for frame in state.frames]
        if flows.count(called) == 1 or is_own_code(called.code):
            return
        if flows.count(called) == _PATIENCE:
            cycle = flows[flows.index(called) :]
            self._pin_inputs(condition for asker, condition in self._questions if asker in cycle)
        self._recursive_calls += bool(self._questions)
        if self._recursive_calls > limits.RECURSIVE_CALLS:
            raise limits.TooLarge(f"a recursion makes more than {limits.RECURSIVE_CALLS} calls")

    def _pin_inputs(self, conditions: Iterable[Value]) -> None:
        """Start again, if constants for some sizes and ints would decide any of these."""
        plan = self._tracer.plan
        axes = {axis for condition in conditions for axis in self._tracer.axes_behind(condition)}
        if not axes <= plan.pinned:
            raise StartAgain(replace(plan, pinned=plan.pinned | axes))

    def _fork(self, state: State, condition: Value) -> list[State]:
        self._questions.append((_user_frame(state.frames).flow, condition))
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
        position, entries, asked = entry.position, [entry], len(self._questions)
        leaves: list[State] = []
        is_unrolling, unsure_trips = False, 0
        for count in itertools.count():
            if not entries:
                break
            entry = entries.pop()
            entry.segment.seal(entry.checkpoint)
            first = Segment(entry.segment)
            trip = self._run_trip(entry.copy(first))
            unsure_trips += bool(trip.leaves and trip.repeats)
            is_due = count & (count - 1) == 0  # after a failure, twice as many trips go by
            if trip.repeats and is_due and not is_unrolling:
                # Unrolled, a list stays one whose items are known.
                trips = count + _trips_left(trip.repeats[0], 0)
                keeps_lists = not unsure_trips and trips < _FEW_TRIPS
                try:
                    leaves += self._repeat(entry, trip.repeats, keeps_lists)
                    continue
                except Unmergeable:
                    pass
                except MustUnroll as demand:
                    if demand.trip.position != position:
                        raise
                    is_unrolling = True
            if unsure_trips == _PATIENCE:
                self._pin_inputs(condition for _, condition in self._questions[asked:])
            if trip.repeats and _is_too_long(trip.repeats[0], count, unsure_trips, is_unrolling):
                if not is_unrolling:
                    raise limits.TooLarge("a loop makes objects that cannot be carried round it")
                plan = self._tracer.plan
                raise StartAgain(replace(plan, rolled=plan.rolled | {position}))
            entry.segment.end = Continue(first)
            leaves += trip.leaves
            entries += self._merged(trip.repeats) if trip.repeats else []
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
            self._checkpoint(start)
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
            if (
                len({value.value if isinstance(value, Traced) else repr(value) for value in passed})
                > 1
            ):
                return False
            traced = (value.value for value in passed if isinstance(value, Traced))
            return all(self._tracer.obstacles_to(value) <= known for value in traced)

        pairs = zip(merge.parameters, merge.columns, strict=True)
        return {parameter for parameter, column in pairs if is_counter(column)}

    def _can_become_real(self, states: list[State], lists: Sequence[Any]) -> bool:
        for state, ref in zip(states, lists, strict=True):
            self._tracer.begin(state)
            is_entry = state is states[0]
            if not isinstance(ref, Ref) or not growing_lists.can_become_real(
                self._tracer, ref, may_fork=not is_entry
            ):
                return False
        self._tracer.begin(states[0])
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


def user_location(state: State) -> Location:
    return frames_location(state.frames)


def frames_location(frames: Sequence[Any]) -> Location:
    """The innermost line of the user's, for traced frames and for real ones."""
    frame = _user_frame(frames)
    return Location(frame.flow.code.co_filename, frame.instruction.line)


def _user_frame(frames: Sequence[Any]) -> Any:
    for frame in reversed(frames):
        if not is_own_code(frame.flow.code):
            return frame
    return frames[-1]

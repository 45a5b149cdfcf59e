"""What happens to one path: it takes a step, forks, merges with others, or leaves the program."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from dy2st.numpy_api.capture import Unsupported
from dy2st.read import flow
from dy2st.trace import limits
from dy2st.trace.exits import ExitKind, ExitState, Reason, snapshot
from dy2st.trace.failures import has_effect
from dy2st.trace.instructions import Uncaught, execute
from dy2st.trace.libraries import is_own_code
from dy2st.trace.locations import user_frame, user_location
from dy2st.trace.merge import Merge, Unmergeable
from dy2st.trace.models.iteration import by_progress
from dy2st.trace.plan import StartAgain
from dy2st.trace.segments import Fork, Goto, Segment, common_dominator
from dy2st.trace.state import State
from dy2st.trace.tracer import Raised, Tracer, Undecided
from dy2st_ops.builder import CertainFailure, SizesConflict
from dy2st_ops.ir import Node, Value
from dy2st_ops.library.control import Checkpoint, Exit
from dy2st_ops.sizes import next_serial


class Paths:
    """`before_a_break` may raise, if it knows a way round what is not supported."""

    def __init__(self, tracer: Tracer, before_a_break: Callable[[Unsupported], None]) -> None:
        self.exits: list[ExitState] = []
        self.questions: list[tuple[flow.Flow, Value]] = []  # of the forks, with who asked
        self._tracer = tracer
        self._before_a_break = before_a_break
        self._flows: set[flow.Flow] = set()
        self._steps_left = limits.STEPS
        self._recursive_calls = 0

    def step(self, state: State) -> list[State]:
        """Run one instruction to its end, on every path that it makes."""
        finished, asking, forks = [], [state], 0
        while asking:
            state = asking.pop()
            try:
                finished += self._attempt(state)
            except Undecided as undecided:
                asking += self._fork(state, undecided.condition)
                forks += 1
            if forks > limits.FORKS:
                raise limits.TooLarge(f"one step branches more than {limits.FORKS} times")
            if len(finished) + len(asking) > limits.PATHS:
                raise limits.TooLarge(f"one step makes more than {limits.PATHS} paths")
        return finished

    def _attempt(self, state: State) -> list[State]:
        self._count_step(state.top.flow)
        tracer, nodes = self._tracer, state.segment.nodes
        tracer.begin(state)
        tracer.builder.location = location = user_location(state)
        count, born, depth = len(nodes), next_serial(), len(state.frames)
        conflict, is_raise = None, False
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
            self._before_a_break(unsupported)
            kind, reason = ExitKind.BREAK, Reason(location, unsupported.cause, unsupported.way_out)
        except (Uncaught, CertainFailure) as failure:
            kind, reason, due = ExitKind.ERROR, None, _error_due(failure)
            is_raise = isinstance(failure, Uncaught)
            if isinstance(failure, SizesConflict) and failure.error is not IndexError:
                conflict = Reason(location, failure.message, "make the shapes agree")
        except Exception as error:  # a prediction, which the side exit puts to the test
            kind, reason = ExitKind.ERROR, Reason(location, f"{type(error).__name__}: {error}")
            due = _error_due(error)
        else:
            state.answers = ()
            state.chosen |= tracer.chosen
            if returned is not None:
                self._leave(ExitKind.RETURN, state, returned.value)
                return []
            if len(state.frames) > depth:
                self._watch_recursion(state)
            if has_effect(nodes[count:], born):
                self.checkpoint(state)
            return [state]
        tracer.undo()
        del nodes[count:]
        self._leave(kind, state, reason=reason)
        if kind is ExitKind.ERROR:
            self.exits[-1] = replace(self.exits[-1], error=due, is_raise=is_raise)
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
        if flows.count(called) == limits.PATIENCE:
            cycle = flows[flows.index(called) :]
            self.pin_inputs(condition for asker, condition in self.questions if asker in cycle)
        self._recursive_calls += 1
        if self._recursive_calls > limits.RECURSIVE_CALLS:
            raise limits.TooLarge(f"a recursion makes more than {limits.RECURSIVE_CALLS:,} calls")

    def pin_inputs(self, conditions: Iterable[Value]) -> None:
        """Start again, if constants for some sizes and ints would decide any of these."""
        plan = self._tracer.plan
        axes = {axis for condition in conditions for axis in self._tracer.axes_behind(condition)}
        if not axes <= plan.pinned:
            raise StartAgain(replace(plan, pinned=plan.pinned | axes))

    def _fork(self, state: State, condition: Value) -> list[State]:
        self.questions.append((user_frame(state.frames).flow, condition))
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

    def checkpoint(self, state: State) -> None:
        state.checkpoint = len(self.exits)
        self._leave(ExitKind.CHECKPOINT, state)

    def merged(self, states: list[State]) -> list[State]:
        """As few states as cover these, which stand at one position."""
        groups = by_progress(states) if len(states) > 1 else [states]
        return [state for group in groups for state in self._merged_if_alike(group)]

    def _merged_if_alike(self, states: list[State]) -> list[State]:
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
            self.checkpoint(merge.state)
        return merge.state


def _error_due(failure: Exception) -> tuple[type[BaseException], str]:
    """The class and the message. The exception itself would keep this capture alive."""
    if isinstance(failure, CertainFailure):
        return failure.error, failure.message
    if not isinstance(failure, Uncaught):
        return type(failure), str(failure)
    raised = failure.__context__.exception if isinstance(failure.__context__, Raised) else None
    if isinstance(raised, BaseException):
        return type(raised), str(raised)
    return raised.cls if raised else StopIteration, ""

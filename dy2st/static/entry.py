"""The generated function that guards a capture, runs its program and leaves by one of its exits.

A user's text never enters this code: every name and key is a constant that it refers to.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import CodeType
from typing import TYPE_CHECKING, Any

from dy2st import evaluate
from dy2st.autodiff.markers import Marker
from dy2st.static.exit_code import exit_lines, restart_state
from dy2st.trace.capture import Capture
from dy2st.trace.exits import ExitKind, ExitState
from dy2st.trace.values import Source
from dy2st_ops.ir import Program
from dy2st_ops.library.control import RESTART, Exit
from dy2st_ops.records import record
from dy2st_runtime.interpreter import Outcome
from dy2st_runtime.interrupts import take_outcome
from dy2st_runtime.passes import optimise
from dy2st_runtime.runner import Backend, Runner

if TYPE_CHECKING:
    from dy2st.static.steps import Route

_INLINE_RETURNS = 4


class Miss(Exception):
    """A guard does not hold."""


@record()
class SideExit:
    """The call is not over: Python takes it on from these frames."""

    state: ExitState
    frames: list[evaluate.Frame]
    thrown: BaseException | None = None  # an interrupt, which is raised where they stand


class Entry:
    def __init__(self, capture: Capture, backend: Backend) -> None:
        self.program = optimise(with_gradients(capture))
        self.program.private_exits = capture.program.private_exits
        self.runner = Runner(self.program, backend)
        self._outside = capture.outside
        self._outside.forget_examples()
        self._states = {
            **dict(enumerate(capture.exits)),
            RESTART: restart_state(capture.first_frames),
        }
        self._leavers: dict[int, tuple[CodeType, CodeType]] = {}
        self._inputs = "".join(f"{source.variable}, " for source in self._outside.inputs.values())
        numbers = [node.op.number for node in self.program.body.walk() if isinstance(node.op, Exit)]
        self.exits = {number: self._states[number] for number in numbers}
        logging.getLogger("dy2st").debug("captured %s", self.program)

    @property
    def facts(self) -> Mapping[str, str]:
        return self._outside.facts

    @property
    def sources(self) -> list[Source]:
        """Where each input of the program is read from."""
        return list(self._outside.inputs.values())

    def inputs_for(self, variables: str, values: Iterable[Any]) -> list[Any]:
        """The program's inputs for arguments that this entry is for."""
        read = self._define(variables, self._guarded([f"return [{self._inputs}]"]), {})
        return list(read(*values))

    def function(
        self, signature: str, prologue: Iterable[str], missed: str, names: Mapping[str, Any]
    ) -> Callable[..., Any]:
        """`prologue` sets the arguments' variables. `names` has `resume`, for a `SideExit`."""
        running = [
            "try:",
            f"    outcome = runner.call({self._inputs})",
            "except BaseException as error:",
            "    if (outcome := take_outcome(error)) is None:",
            "        raise",
            "    thrown = error",
            "if outcome:",
            *_indented(self._leaving()),
        ]
        body = [*prologue, *self._guarded(running), f"return {missed}"]
        return self._define(signature, body, names)

    def ahead_of(
        self, following: Callable[..., Any], variables: str, resume: Callable[[SideExit], Any]
    ) -> Callable[..., Any]:
        """A `function` of plain positional arguments, which hands a miss to `following`."""
        names = {"following": following, "resume": resume}
        return self.function(variables, [], f"following({variables})", names)

    def route(self, variables: str, prologue: Sequence[str], names: Mapping[str, Any]) -> Route:
        """What `function` does, for native code. Only a plain return needs no Python."""
        from dy2st.static.steps import Route

        signature = ", ".join(["outcome", *self._outside.variables, variables])
        taking = [
            "if isinstance(outcome, BaseException):",
            "    thrown, outcome = outcome, take_outcome(outcome)",
            "    if outcome is None:",
            "        raise thrown",
        ]
        finish = self._define(signature, [*taking, *self._leaving()], names)
        return Route(
            guards=[*prologue, *self._outside.lines],
            run=f"outcome = runner.call({self._inputs})",
            returns=[(number, result) for number, lines, result in self._returns() if not lines],
            leave=f"result = finish({signature})",
            constants={**self._outside.constants, "runner": self.runner, "finish": finish, **names},
        )

    def _returns(self) -> list[tuple[int, list[str], str]]:
        returns = [item for item in self.exits.items() if item[1].kind is ExitKind.RETURN]
        return [(n, *exit_lines(state, self._outside)) for n, state in returns[:_INLINE_RETURNS]]

    def _leaving(self) -> list[str]:
        lines = []
        for number, statements, result in self._returns():
            lines += [f"if outcome[0] == {number}:", *_indented([*statements, f"return {result}"])]
        return [*lines, "return leave(outcome, locals(), resume)"]

    def tester(self, variables: str) -> Callable[..., bool]:
        """A function that tells whether this entry is for such arguments, and runs nothing."""
        body = [*self._guarded([f"return runner.accepts([{self._inputs}])"]), "return False"]
        return self._define(variables, body, {})

    def _guarded(self, lines: list[str]) -> list[str]:
        # A read raises when an object has lost the attribute, item or content that it had.
        handler = ["except (Miss, AttributeError, LookupError, ValueError):", "    pass"]
        guards = self._outside.lines or ["pass"]
        return ["try:", *_indented(guards), *handler, "else:", *_indented(lines)]

    def _define(
        self, signature: str, body: list[str], names: Mapping[str, Any]
    ) -> Callable[..., Any]:
        source = "\n".join([f"def entry({signature}):", *_indented(body)])
        namespace = {**self._outside.constants, "Miss": Miss, "runner": self.runner}
        namespace |= {"leave": self._leave, "take_outcome": take_outcome, **names}
        exec(compile(source, "<dy2st entry>", "exec"), namespace)
        entry: Callable[..., Any] = namespace.pop("entry")
        return entry

    def _leave(
        self, outcome: Outcome, variables: dict[str, Any], resume: Callable[[SideExit], Any]
    ) -> Any:
        """Most exits are never taken, so their code is made when one first is."""
        number = outcome[0]
        state = self._states[number]
        if number not in self._leavers:
            statements, result = exit_lines(state, self._outside)
            self._leavers[number] = (
                compile("\n".join(statements), "<dy2st exit>", "exec"),
                compile(result, "<dy2st exit>", "eval"),
            )
        statements_code, result_code = self._leavers[number]
        exec(statements_code, self._outside.constants, variables)
        left = eval(result_code, self._outside.constants, variables)
        thrown = variables.get("thrown")
        variables.clear()
        return left if state.kind is ExitKind.RETURN else resume(SideExit(state, left, thrown))


def with_gradients(capture: Capture) -> Program:
    if not any(isinstance(node.op, Marker) for node in capture.program.body.walk()):
        return capture.program
    from dy2st.autodiff.expansion import expand_gradients  # most programs never need it

    return expand_gradients(capture)


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]

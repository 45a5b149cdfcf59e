"""The first op to go wrong. NumPy judges the interpreter, and the interpreter native code."""

from __future__ import annotations

import functools
import time
from collections.abc import Sequence
from typing import Any

from dy2st.verification.calls import Arguments, Trial, compilation
from dy2st.verification.checker import Checker
from dy2st.verification.pairing import agree, first_unmatched
from dy2st.verification.report import Culprit
from dy2st.verification.steps import Steps, probed, run_stepwise
from dy2st.verification.subjects import Subject
from dy2st_ops.ir import Node, Program, Value
from dy2st_ops.library.elementwise import Ufunc
from dy2st_ops.library.memory import Empty, EmptyLike, Store
from dy2st_ops.op import Failure, Op
from dy2st_runtime.interpreter import Observer, interpret
from dy2st_runtime.passes.aliases import root_of
from dy2st_runtime.runner import Runner

_LIMIT_SECONDS = 60
_MOST_SUSPECTS = 8


def interpreter_culprit(
    checker: Checker, interpreted: Subject, trial: Trial, seconds: float
) -> Culprit | None:
    eager, recorder = Steps(), _RecorderOfWholes()
    with compilation(False):
        run = trial.run(functools.partial(run_stepwise, eager, checker.function), _LIMIT_SECONDS)
    checker.run(interpreted, trial, _LIMIT_SECONDS, recorder)
    if suspects := first_unmatched(eager, recorder.steps, time.monotonic() + seconds):
        return _culprit(suspects)
    failed = recorder.failure
    return _culprit([failed]) if failed and (recorder.is_our_failure or not run.error) else None


def native_culprit(
    checker: Checker, interpreted: Subject, trial: Trial, end: float
) -> Culprit | None:
    prober = _NativeProber(end)
    checker.run(interpreted, trial, end - time.monotonic() + _LIMIT_SECONDS, prober)
    return prober.culprit


def op_label(op: Op) -> str:
    """Its name, and that of the function that it applies."""
    applied = getattr(op, "ufunc", None) or getattr(op, "function", None)
    name = getattr(applied, "__name__", applied)
    return op.name if name is None else str(name) if isinstance(op, Ufunc) else f"{op.name} {name}"


class _Recorder(Observer):
    def __init__(self) -> None:
        self.steps = Steps()
        self.failure: Node | None = None
        self.is_our_failure = False

    def applied(self, node: Node, operands: Sequence[Any], results: Sequence[Any]) -> Sequence[Any]:
        self.steps.note_op(node, operands, results)
        return results

    def failed(self, node: Node, error: Exception) -> None:
        self.failure = node
        self.is_our_failure = isinstance(error, Failure) or not node.op.may_fail(
            *node.operand_types
        )


class _RecorderOfWholes(_Recorder):
    """NumPy has one value for a composite that fills an array piece by piece, as `stack` does."""

    def __init__(self) -> None:
        super().__init__()
        self._blanks: dict[Value, Any] = {}

    def applied(self, node: Node, operands: Sequence[Any], results: Sequence[Any]) -> Sequence[Any]:
        if isinstance(node.op, Empty | EmptyLike):
            self._blanks[node.result] = results[0]
        elif isinstance(node.op, Store) and (whole := root_of(node.operands[0])) in self._blanks:
            is_one_call = whole.node is not None and whole.node.location == node.location
            operands = [self._blanks[whole]] if is_one_call else operands
        return super().applied(node, operands, results)


def _culprit(nodes: list[Node]) -> Culprit:
    labels = dict.fromkeys(op_label(node.op) for node in nodes)
    return Culprit(tuple(labels)[-_MOST_SUSPECTS:], nodes[-1].location)


class _NativeProber(Observer):
    """Before the interpreter runs a program, runs it natively with probes, and compares."""

    def __init__(self, end: float) -> None:
        self.culprit: Culprit | None = None
        self._end = end

    def started(self, program: Program, inputs: Sequence[Any]) -> None:
        names = tuple(f"input {position}" for position in range(len(inputs)))
        trial = Trial(Arguments(tuple(inputs), {}, names), {})
        recorder = _Recorder()
        trial.run(lambda *values: interpret(program, values), observer=recorder)
        nodes = list(dict.fromkeys(step.maker for step in recorder.steps))
        # A probe keeps its op from fusing with those behind it, which can hide the fault.
        for watched in (set(nodes), *({node} for node in nodes)):
            if self.culprit or time.monotonic() > self._end:
                return
            native = Steps()
            with probed(program, watched, native):
                trial.run(Runner(program, "native").call)
            expected = (step for step in recorder.steps if step.maker in watched)
            for wanted, got in zip(expected, native, strict=False):
                if wanted.maker is not got.maker or not agree(wanted, got):
                    self.culprit = _culprit([wanted.maker])
                    return

"""The first op to go wrong. NumPy judges the interpreter, and the interpreter native code."""

from __future__ import annotations

import collections
import functools
import itertools
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from dy2st.verification.calls import Arguments, Trial, compilation
from dy2st.verification.checker import Checker
from dy2st.verification.comparison import Tolerance
from dy2st.verification.report import Culprit
from dy2st.verification.steps import Step, Steps, probed, run_stepwise
from dy2st.verification.subjects import Subject
from dy2st_ops.ir import Location, Node, Program
from dy2st_ops.library.memory import Store
from dy2st_ops.op import Failure, Op
from dy2st_runtime.interpreter import Observer, interpret
from dy2st_runtime.runner import Runner

_LIMIT_SECONDS = 60
_MOST_SUSPECTS = 4
_MOST_LOOKED_AT = 200  # of the steps on one line


def interpreter_culprit(checker: Checker, interpreted: Subject, trial: Trial) -> Culprit | None:
    eager, recorder = Steps(), _Recorder()
    with compilation(False):
        run = trial.run(functools.partial(run_stepwise, eager, checker.function), _LIMIT_SECONDS)
    checker.run(interpreted, trial, _LIMIT_SECONDS, recorder)
    failed = recorder.failure
    if failed and (recorder.is_our_failure or not run.error):
        return _first_unmatched(eager, recorder.steps) or _culprit([failed])
    return _first_unmatched(eager, recorder.steps)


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
    return op.name if name is None else str(name) if op.name == "ufunc" else f"{op.name} {name}"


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


def _first_unmatched(eager: Steps, compiled: Steps) -> Culprit | None:
    """The first value of NumPy's that the ops of its line should have made, and did not.

    Passes move, merge and drop ops, so steps are paired by their values and not by their order.
    """
    unpaired: dict[Location | None, list[Step]] = collections.defaultdict(list)
    for step in compiled:
        unpaired[step.location].append(step)
    for position, wanted in enumerate(eager):
        line = unpaired[wanted.location]
        candidates = [step for step in _one_visit(line) if _are_alike(step, wanted)]
        if paired := next((step for step in candidates if _agree(wanted, step)), None):
            del line[: line.index(paired) + 1]
        elif candidates:
            later = _one_visit(s for s in eager[position:] if s.location == wanted.location)
            owed = [step for step in later if _are_alike(step, wanted)]
            # If the line goes on well, this value had no op of its own: it was folded or shared.
            if not any(_agree(step, candidate) for step in owed for candidate in candidates):
                suspects = [step for step in candidates if not _is_target(step, line)] or candidates
                last = suspects[max(0, len(suspects) - len(owed))]
                return _culprit([step.maker for step in _up_to(last, line)])
    return None


def _one_visit(steps: Iterable[Step]) -> Iterator[Step]:
    """The steps before a loop comes round again."""
    seen = collections.Counter[Any]()
    for step in itertools.islice(steps, _MOST_LOOKED_AT):
        seen[step.maker] += 1
        if seen[step.maker] > max(1, len(getattr(step.maker, "results", ()))):
            return
        yield step


def _is_target(step: Step, line: list[Step]) -> bool:
    """Whether it is the view that a store goes through, which NumPy has no value for."""
    stores = (each.maker for each in _one_visit(line) if isinstance(each.maker.op, Store))
    return step.maker.op.is_view and any(store.operands[0].node is step.maker for store in stores)


def _up_to(last: Step, line: list[Step]) -> list[Step]:
    """With the ops that feed it and that NumPy has no value for, since a composite hides them."""
    feeding = [last]
    for step in reversed(line[: line.index(last)]):
        operands = [each.node for later in feeding for each in later.maker.operands]
        if step.maker in operands and not step.maker.op.is_view:
            feeding.insert(0, step)
    return feeding


def _are_alike(one: Step, other: Step) -> bool:
    return (one.value.dtype, one.value.size) == (other.value.dtype, other.value.size)


def _agree(expected: Step, actual: Step) -> bool:
    return not Tolerance().outliers(expected.value, actual.value).any()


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
                if not (
                    wanted.maker is got.maker and _are_alike(wanted, got) and _agree(wanted, got)
                ):
                    self.culprit = _culprit([wanted.maker])
                    return

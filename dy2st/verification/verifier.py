"""`verify`: the example, then its variations, then the search for the cause of a mismatch."""

from __future__ import annotations

import dataclasses
import functools
import os
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dy2st.read import Frontend
from dy2st.static.function import StaticFunction, to_static
from dy2st.verification.calls import Arguments, Function, Run, Trial, compilation
from dy2st.verification.checker import Checker, Subject, Unrepeatable
from dy2st.verification.comparison import Difference, Tolerance, largest_error
from dy2st.verification.coverage import Coverage
from dy2st.verification.deadline import OutOfTime
from dy2st.verification.divergence import interpreter_culprit, native_culprit
from dy2st.verification.effects import noticing_effects
from dy2st.verification.report import Culprit, Mismatch, Report, Row
from dy2st.verification.reproducer import summary, write_reproducer
from dy2st.verification.shrinking import shrink
from dy2st.verification.variations import Variation, variations

_EXAMPLE = "the example"
_EXAMPLE_SECONDS = 60  # for the interpreter
_TIMING_SECONDS = 0.1
_DIAGNOSIS_SECONDS = 10


def verify(
    fn: Function,
    /,
    *args: Any,
    against: Function | None = None,
    kwargs: Mapping[str, Any] | None = None,
    variations: bool = True,
    seconds: float = 10,
    seed: int = 0,
    rtol: float | None = None,
    atol: float | None = None,
    timing: bool = True,
    frontend: Frontend = "auto",
    reproducers: str | os.PathLike[str] | None = None,
) -> Report:
    """Compare `fn(*args, **kwargs)`, run eagerly, with the interpreter and with native code.

    `against` is another function to take as the reference. `variations` of the arguments are tried
    for about `seconds`. With `rtol` or `atol`, any larger difference counts, rounding or not.
    A script that shows a mismatch again is written under the folder `reproducers`.
    """
    for role, function in (("fn", fn), ("against", against or fn)):
        if not callable(function):
            raise TypeError(f"`{role}` must be something to call, not a {type(function).__name__}")
    folder = None if reproducers is None else Path(reproducers)
    options = _Options(against, Tolerance(rtol, atol), frontend, folder)
    verification = _Verification(fn, Arguments.of(fn, args, dict(kwargs or {})), options)
    try:
        verification.check_example(timing)
        if variations:
            verification.check_variations(seed, seconds)
        verification.conclude()
    except Unrepeatable as error:
        verification.report.obstacle = f"The function is not repeatable: {error}"
    return verification.report


@dataclass(frozen=True, slots=True)
class _Options:
    against: Function | None
    tolerance: Tolerance
    frontend: Frontend
    reproducers: Path | None


class _Verification:
    def __init__(self, function: Function, example: Arguments, options: _Options) -> None:
        compiled = functools.partial(to_static, frontend=options.frontend)
        self._interpreted = compiled(function, backend="interpreter")
        reference = options.against or function
        noisy = compiled(reference, backend="interpreter") if options.against else self._interpreted
        self._checker = Checker(function, reference, noisy, options.tolerance)
        self._interpreter = Subject("interpreter", self._interpreted)
        self._native = Subject("native", compiled(function, backend="native"))
        subjects = [Subject("eager", function, is_compiled=False)] if options.against else []
        self._rows = {each: Row(each.name) for each in (*subjects, self._interpreter, self._native)}
        first_row = Row(_name_of(reference) if options.against else "eager")
        self.report = Report(_name_of(function), first_row, list(self._rows.values()))
        self._example, self._options = example, options
        self._coverage = Coverage()
        self._eager_seconds = 0.0
        self._effect: str | None = None
        self._first_failure: tuple[Subject, Arguments] | None = None

    def check_example(self, timing: bool) -> None:
        trial = self._checker.trial(self._example)
        if iterator := next((n for n, x in self._example.by_name.items() if _is_one_shot(x)), None):
            self.report.obstacle = (
                f"`{iterator}` is an iterator, which one call uses up: pass a list"
            )
            return
        with noticing_effects() as effects:
            expected = self._checker.run_reference(trial)
        self._eager_seconds, self._effect = expected.seconds, next(iter(effects), None)
        runs = self._compare_all(_EXAMPLE, trial, expected, time.monotonic() + _EXAMPLE_SECONDS)
        for subject, run in runs.items():
            self._rows[subject].largest_error = largest_error(expected.facts, run.facts)
        if self._interpreter not in runs:
            self.report.notes.append(f"The interpreter was stopped after {_EXAMPLE_SECONDS} s.")
        if expected.error:
            raised = f"{type(expected.error).__name__}: {expected.error}"
            self.report.obstacle = f"The reference fails on the example, with {raised}"
            return
        stats = self._interpreted.stats
        is_idle = not any(node.results or node.op.writes(1) for node in self._coverage.ran)
        self.report.fell_back = bool(stats.eager_calls or (stats.graph_breaks and is_idle))
        self.report.graph_breaks = list(_breaks_of(self._interpreted))
        if timing and not self._effect and not self.report.mismatches:
            self._time(trial, expected, runs)

    def check_variations(self, seed: int, seconds: float) -> None:
        if self._effect:
            self.report.notes.append(f"Only the example was tried, since the call {self._effect}.")
        if self._effect or not self.report.ok:
            return
        end = time.monotonic() + seconds

        def is_accepted(arguments: Arguments) -> bool:
            return time.monotonic() < end and not self._reference_on(arguments)[1].error

        for make in variations(self._example, seed, is_accepted):
            if self.report.mismatches:
                break
            if time.monotonic() < end:
                self._check_variation(make(), end)
            else:
                self.report.not_tried += 1

    def conclude(self) -> None:
        if self._first_failure:
            self._diagnose(self.report.mismatches[0], *self._first_failure)
        elif self.report.ok:
            self.report.untaken_branches = self._coverage.untaken()

    def _check_variation(self, variation: Variation, end: float) -> None:
        tried = []
        for arguments in variation.attempts:
            tried.append(self._reference_on(arguments))
            if not tried[-1][1].error or isinstance(tried[-1][1].error, OutOfTime):
                break
        trial, expected = tried[0] if tried[-1][1].error else tried[-1]
        if not isinstance(expected.error, OutOfTime):
            self._compare_all(variation.label, trial, expected, end)
        (self.report.skipped if expected.error else self.report.varied).append(variation.label)

    def _reference_on(self, arguments: Arguments) -> tuple[Trial, Run]:
        trial = self._checker.trial(arguments)
        return trial, self._checker.run_reference(trial, 0.25 + 3 * self._eager_seconds)

    def _compare_all(
        self, label: str, trial: Trial, expected: Run, end: float
    ) -> dict[Subject, Run]:
        """The interpreter is slow on scalar loops, so it gives up at `end`."""
        runs = {}
        is_counted = not expected.error
        self.report.reference.inputs += is_counted
        for subject, row in self._rows.items():
            is_interpreter = subject is self._interpreter
            limit = max(1, end - time.monotonic()) if is_interpreter else _patience(expected)
            run = self._checker.run(
                subject, trial, limit, self._coverage if is_interpreter else None
            )
            if is_interpreter and isinstance(run.error, OutOfTime):
                continue
            runs[subject] = run
            row.inputs += is_counted
            if found := self._checker.compare(trial, expected, run):
                self.report.mismatches.append(Mismatch(subject.name, label, found))
                self._first_failure = self._first_failure or (subject, trial.arguments)
        return runs

    def _time(self, trial: Trial, expected: Run, runs: dict[Subject, Run]) -> None:
        with compilation(False):
            self.report.reference.seconds = _best(trial, self._checker.reference, expected)
        for subject, run in runs.items():
            with compilation(subject.is_compiled):
                is_warm = subject is not self._native  # its first call is mostly compilation
                self._rows[subject].seconds = _best(
                    trial, subject.function, run if is_warm else None
                )

    def _diagnose(self, mismatch: Mismatch, subject: Subject, arguments: Arguments) -> None:
        """The first subject to differ is the nearest to the cause; the later ones inherit it."""
        for other in self.report.mismatches[1:]:
            other.differences = other.differences[:1]
        if not self._effect:
            end = time.monotonic() + _DIAGNOSIS_SECONDS
            arguments = shrink(
                arguments, functools.partial(self._still_differs, mismatch, subject), end
            )
            mismatch.arguments = {name: summary(x) for name, x in arguments.by_name.items()}
            mismatch.culprit = self._culprit(subject, self._checker.trial(arguments))
        options = self._options
        settings = {"variations": False, "frontend": options.frontend, "against": options.against}
        settings |= dataclasses.asdict(options.tolerance)
        given = {name: value for name, value in settings.items() if value is not None}
        try:
            function = self._checker.function
            mismatch.reproducer = write_reproducer(function, arguments, given, options.reproducers)
        except Exception as error:  # pickling runs the user's code
            self.report.notes.append(f"No script could be written to reproduce it: {error}")

    def _still_differs(self, mismatch: Mismatch, subject: Subject, arguments: Arguments) -> bool:
        trial, expected = self._reference_on(arguments)
        if isinstance(expected.error, OutOfTime):
            return False
        run = self._checker.run(subject, trial, _patience(expected))
        found = self._checker.compare(trial, expected, run)
        if not found or _kind_of(found[0]) != _kind_of(mismatch.differences[0]):
            return False
        mismatch.differences = found
        return True

    def _culprit(self, subject: Subject, trial: Trial) -> Culprit | None:
        if subject is self._interpreter:
            return interpreter_culprit(self._checker, subject, trial)
        if subject is self._native:
            end = time.monotonic() + _DIAGNOSIS_SECONDS
            return native_culprit(self._checker, self._interpreter, trial, end)
        return None


def _best(trial: Trial, function: Function, first: Run | None) -> float:
    """A call of a second or more is not repeated for its time alone."""
    if first and first.seconds >= 1:
        return first.seconds
    return trial.best_seconds(function, _TIMING_SECONDS)


def _patience(expected: Run) -> float:
    """Seconds after which a compiled call counts as one that does not end."""
    return 120 + 1000 * expected.seconds


def _kind_of(difference: Difference) -> tuple[str, str]:
    return difference.path, difference.aspect


def _is_one_shot(value: Any) -> bool:
    return isinstance(value, Iterator)


def _breaks_of(function: StaticFunction) -> Iterator[str]:
    return (f"{reason.location}: {reason.cause}" for reason in function._compilation.breaks)


def _name_of(function: Callable[..., Any]) -> str:
    name = str(getattr(function, "__qualname__", type(function).__name__))
    return name.rpartition("<locals>.")[2]

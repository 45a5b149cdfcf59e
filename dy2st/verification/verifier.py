"""`verify`: the example, then its variations, then the search for the cause of a mismatch."""

from __future__ import annotations

import functools
import time
from typing import Any

from dy2st.static.function import StaticFunction
from dy2st.verification.calls import Arguments, Function, Run, Trial, compilation
from dy2st.verification.checker import Checker, Unrepeatable
from dy2st.verification.comparison import Tolerance, largest_error
from dy2st.verification.coverage import Coverage
from dy2st.verification.deadline import OutOfTime
from dy2st.verification.diagnosis import culprit_for, narrow_down, patience_for, reproducer_for
from dy2st.verification.effects import noticing_effects
from dy2st.verification.gradients import NoGradient, check_gradients
from dy2st.verification.options import Options
from dy2st.verification.report import Mismatch, Report, Row
from dy2st.verification.subjects import Compiled, Subject, exported_subject
from dy2st.verification.variations import Variation, variations

_EXAMPLE = "the example"
_EXAMPLE_SECONDS = 60  # for the interpreter
_TIMING_SECONDS = 0.1


def verify(fn: Function, /, *args: Any, against: Function | None = None, **options: Any) -> Report:
    """Compare `fn(*args)`, run eagerly, with the interpreter and with native code.

    `against` is another function to take as the reference. The other options are `kwargs`,
    `gradients`, `exported`, `variations`, `seconds`, `seed`, `rtol`, `atol`, `timing`, `frontend`
    and `reproducers`.
    """
    for role, function in (("fn", fn), ("against", against or fn)):
        if not callable(function):
            raise TypeError(f"`{role}` must be something to call, not a {type(function).__name__}")
    for name in options.keys() - set(Options.__slots__):
        raise TypeError(f"verify has no option `{name}`; the function's keywords go in `kwargs`")
    return _Verification(fn, args, Options(against=against, **options)).run()


class _Verification:
    def __init__(self, function: Function, args: tuple[Any, ...], options: Options) -> None:
        spec = getattr(function, "_input_spec", None)
        compiled = functools.partial(Compiled, frontend=options.frontend)
        self._interpreter = compiled(function, "interpreter", input_spec=spec)
        self._native = compiled(function, "native", input_spec=spec)
        subjects: list[Subject] = [self._interpreter, self._native]
        if options.against:
            subjects.insert(0, Subject("eager", function, is_compiled=False))
        if options.exported:
            subjects.append(exported_subject(options.exported))
        self._rows = {subject: Row(subject.name) for subject in subjects}

        reference = options.against or function
        noisy = compiled(reference, "interpreter") if options.against else self._interpreter
        others = {subject.name: subject.function for subject in subjects}
        tolerance = Tolerance(options.rtol, options.atol)
        self._checker = Checker(function, reference, noisy, tolerance, others)
        first_row = Row(_name_of(reference) if options.against else "eager")
        self._report = Report(_name_of(function), first_row, list(self._rows.values()))
        self._example = Arguments.of(function, args, dict(options.kwargs))
        self._options = options
        self._coverage = Coverage()
        self._reference_limit = 0.0  # seconds for a call with made-up arguments
        self._effect: str | None = None  # outside the process
        self._first_failure: tuple[Subject, Arguments] | None = None

    def run(self) -> Report:
        report = self._report
        try:
            self._check_example()
            if self._effect:
                report.notes.append(f"Only the example was tried, since the call {self._effect}.")
            if self._options.gradients and report.ok:
                self._check_gradients()
            if self._options.variations and report.ok and not self._effect:
                self._check_variations()
            if report.mismatches:
                self._diagnose(report.mismatches[0])
        except Unrepeatable as error:
            report.obstacle = f"The function is not repeatable: {error}"
        if report.ok:
            report.untaken_branches = self._coverage.untaken()
        return report

    def _check_example(self) -> None:
        report, trial = self._report, self._checker.trial(self._example)
        for path in trial.snapshot.reach.iterators:
            report.obstacle = f"`{path}` is an iterator, which one call uses up: make it a list"
            return
        for path in trial.snapshot.reach.outlets:
            self._effect = f"can write to `{path}`"
        with noticing_effects() as effects:
            expected = self._checker.run_reference(trial)
        self._reference_limit = 0.25 + 3 * expected.seconds
        self._effect = next(iter(effects), self._effect)
        runs = self._compare_all(None, trial, expected, time.monotonic() + _EXAMPLE_SECONDS)
        for subject, run in runs.items():
            self._rows[subject].largest_error = largest_error(expected.facts, run.facts)
        if self._interpreter not in runs:
            report.notes.append(f"The interpreter was stopped after {_EXAMPLE_SECONDS} s.")
        if self._native not in runs:
            report.notes.append("No machine code is made for this call: it is interpreted.")
        if expected.error:
            raised = f"{type(expected.error).__name__}: {expected.error}"
            report.obstacle = f"The reference fails on the example, with {raised}"
            return
        stats = self._interpreter.function.stats
        is_idle = not any(node.results or node.op.writes(1) for node in self._coverage.ran)
        report.fell_back = bool(stats.eager_calls or (stats.graph_breaks and is_idle))
        report.graph_breaks = _breaks_of(self._interpreter.function)
        if self._options.timing and report.ok and not self._effect:
            self._time(trial, expected, runs)

    def _check_gradients(self) -> None:
        report = self._report
        try:
            if self._effect:
                raise NoGradient(f"the call {self._effect}")
            check = check_gradients(self._checker.function, self._example, self._options.seed)
        except NoGradient as error:
            report.obstacle = f"Its gradient cannot be had: {error}".rstrip(".")
            return
        report.rows.append(
            Row("gradient", int(check.largest_error is not None), check.largest_error)
        )
        if check.differences:
            mismatch = Mismatch("gradient", _EXAMPLE, check.differences, culprit=check.culprit)
            report.mismatches.append(mismatch)
        if check.undecided:
            names = ", ".join(check.undecided)
            report.notes.append(f"The gradient by {names} is unchecked: no clear slope is there.")

    def _check_variations(self) -> None:
        end = time.monotonic() + self._options.seconds

        def is_accepted(arguments: Arguments) -> bool:
            return time.monotonic() < end and not self._reference_on(arguments)[1].error

        for make in variations(self._example, self._options.seed, is_accepted):
            if self._report.mismatches:
                break
            if time.monotonic() < end:
                self._check_variation(make(), end)
            else:
                self._report.not_tried += 1

    def _check_variation(self, variation: Variation, end: float) -> None:
        for subject in (self._interpreter, self._native, self._checker.interpreted_reference):
            if subject.function.stats.eager_calls and not self._report.fell_back:
                subject.start_again()  # it takes no more captures
        tried = []
        for arguments in variation.attempts:
            tried.append(self._reference_on(arguments))
            if not tried[-1][1].error or isinstance(tried[-1][1].error, OutOfTime):
                break
        trial, expected = tried[0] if tried[-1][1].error else tried[-1]
        if not isinstance(expected.error, OutOfTime):
            self._compare_all(variation, trial, expected, end)
        (self._report.skipped if expected.error else self._report.varied).append(variation.label)

    def _reference_on(self, arguments: Arguments) -> tuple[Trial, Run]:
        trial = self._checker.trial(arguments)
        return trial, self._checker.run_reference(trial, self._reference_limit)

    def _compare_all(
        self, variation: Variation | None, trial: Trial, expected: Run, end: float
    ) -> dict[Subject, Run]:
        runs = {}
        self._report.reference.inputs += not expected.error
        for subject, row in self._rows.items():
            if variation and not subject.is_for(expected, variation.parts_equal_sizes):
                continue
            run = self._run(subject, trial, expected, end)
            if run is None or (variation and subject.refused(run)):
                continue
            runs[subject] = run
            row.inputs += not expected.error
            if found := self._checker.compare(subject, trial, expected, run):
                label = variation.label if variation else _EXAMPLE
                self._report.mismatches.append(Mismatch(subject.name, label, found))
                self._first_failure = self._first_failure or (subject, trial.arguments)
        return runs

    def _run(self, subject: Subject, trial: Trial, expected: Run, end: float) -> Run | None:
        """None where the subject has no answer of its own."""
        if subject is self._interpreter:  # it is slow on scalar loops, so it gives up at `end`
            run = self._checker.run(subject, trial, max(1, end - time.monotonic()), self._coverage)
            return None if isinstance(run.error, OutOfTime) else run
        for _ in range(2):
            interpreted = Coverage()
            run = self._checker.run(subject, trial, patience_for(expected.seconds), interpreted)
            if subject is not self._native or run.faults or not interpreted.ran:
                return run
            self._native.start_again()  # it has used up its variants
        return None

    def _time(self, trial: Trial, expected: Run, runs: dict[Subject, Run]) -> None:
        with compilation(False):
            self._report.reference.seconds = _best(trial, self._checker.reference, expected)
        for subject, run in runs.items():
            is_warm = subject is self._interpreter or not subject.is_compiled
            function = subject.to_time()
            with compilation(subject.is_compiled):
                if function is not subject.function:
                    trial.run(function)  # it has yet to be compiled
                self._rows[subject].seconds = _best(trial, function, run if is_warm else None)

    def _diagnose(self, mismatch: Mismatch) -> None:
        """The first subject to differ is the nearest to the cause. The later ones inherit it."""
        checker, arguments = self._checker, self._example
        for other in self._report.mismatches[1:]:
            del other.differences[1:]
        if self._first_failure and not self._effect:
            subject, arguments = self._first_failure
            arguments = narrow_down(mismatch, checker, subject, arguments, self._reference_limit)
            mismatch.culprit = culprit_for(subject.name, checker, self._interpreter, arguments)
        try:
            mismatch.reproducer = reproducer_for(checker.function, arguments, self._options)
        except Exception as error:  # pickling runs the user's code
            self._report.notes.append(f"No script could be written to reproduce it: {error}")


def _best(trial: Trial, function: Function, first: Run | None) -> float:
    """A call of a second or more is not repeated for its time alone."""
    if first and first.seconds >= 1:
        return first.seconds
    return trial.best_seconds(function, _TIMING_SECONDS)


def _breaks_of(function: StaticFunction) -> list[str]:
    return [f"{reason.location}: {reason.cause}" for reason in function._compilation.breaks]


def _name_of(function: Function) -> str:
    name = str(getattr(function, "__qualname__", type(function).__name__))
    return name.rpartition("<locals>.")[2]

"""Compares each way of running a function with the reference, on one input at a time."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from dy2st.verification.calls import ENDING, Arguments, Function, Run, Trial, compilation
from dy2st.verification.comparison import Difference, Tolerance, are_alike, differences
from dy2st.verification.deadline import OutOfTime
from dy2st.verification.noise import in_higher_precision, noises
from dy2st.verification.overflow import DIRECTIONS, Overflow, unexplained_by_overflow
from dy2st.verification.rounding import Witness, borne_out, unexplained
from dy2st.verification.snapshot import Fact, Facts
from dy2st.verification.subjects import Compiled, Subject
from dy2st_runtime.faults import FaultWarning
from dy2st_runtime.interpreter import Observer

_NOISY_SECONDS = 12
_FEWEST_NOISY_RUNS, _MOST_NOISY_RUNS = 3, 80


class Unrepeatable(Exception):
    """The reference differs from itself."""


@dataclass(frozen=True, slots=True)
class Checker:
    function: Function
    reference: Function
    interpreted_reference: Compiled
    tolerance: Tolerance
    others: Mapping[str, Function] = field(default_factory=dict)  # whose state is put back too

    def trial(self, arguments: Arguments) -> Trial:
        functions = {"the function": self.function, "the reference": self.reference}
        return Trial(arguments, {**functions, **self.others})

    def run_reference(self, trial: Trial, limit: float | None = None) -> Run:
        with compilation(False):
            return trial.run(self.reference, limit)

    def run(
        self, subject: Subject, trial: Trial, limit: float, observer: Observer | None = None
    ) -> Run:
        with compilation(subject.is_compiled):
            return trial.run(subject.function, limit, observer)

    def compare(
        self, subject: Subject, trial: Trial, expected: Run, actual: Run
    ) -> list[Difference]:
        """The differences that rounding does not explain."""
        wanted, got = expected.facts, actual.facts
        if wanted[ENDING].kind != got[ENDING].kind:
            wanted, got = {ENDING: wanted[ENDING]}, {ENDING: got[ENDING]}
        elif expected.error and self.reference is not self.function:
            return []  # a rewrite need not fail in the same words, or at the same point
        found = subject.answers_for(differences(wanted, got, self.tolerance), trial.arguments)
        if found:
            witnesses = self._witnesses(trial, expected, found)
            found = unexplained(found, wanted, got, self.tolerance, witnesses)
        if found and not self._has_fixed_tolerance:
            found = self._beyond_overflow(found, trial, expected, wanted, got)
        return found + [Difference("dy2st", "fault", fault) for fault in actual.faults[:1]]

    @property
    def _has_fixed_tolerance(self) -> bool:
        """Whether the user has said how much is rounding."""
        return bool(self.tolerance.rtol or self.tolerance.atol)

    def _interpret(self, trial: Trial, limit: float, observer: Observer | None = None) -> Run:
        return self.run(self.interpreted_reference, trial, limit, observer)

    def _disturb(self, trial: Trial, plain: Run, limit: float, observer: Observer) -> Run:
        """A run that a fault of our own cut short must excuse nothing, such as a wrong error."""
        run = self._interpret(trial, limit, observer)
        if run.faults and not plain.faults:
            warnings.warn(run.faults[0], FaultWarning, stacklevel=2)
            return plain
        return run

    def _beyond_overflow(
        self, found: list[Difference], trial: Trial, expected: Run, wanted: Facts, got: Facts
    ) -> list[Difference]:
        plain = self._interpret(trial, _most_interpreted_seconds(expected))
        runs = []
        for observer in map(Overflow, DIRECTIONS):
            runs.append(self._disturb(trial, plain, 1 + 20 * plain.seconds, observer).facts)
            if not observer.has_met_one:
                return found
        return unexplained_by_overflow(found, wanted, got, self.tolerance, plain.facts, runs)

    def _witnesses(self, trial: Trial, expected: Run, found: list[Difference]) -> Iterator[Witness]:
        limit = 1 + 100 * expected.seconds
        again = self.run_reference(trial, limit)
        for difference in differences(expected.facts, again.facts, self.tolerance):
            if any(difference.path == other.path for other in found):
                raise Unrepeatable(f"two eager calls differ from each other in {difference.path}")
        if self._has_fixed_tolerance:
            return
        yield self.eager_witness(trial.arguments, limit)
        plain = self._interpret(trial, _most_interpreted_seconds(expected))
        for done, noise in enumerate(itertools.islice(noises(), _MOST_NOISY_RUNS)):
            if done >= _FEWEST_NOISY_RUNS and done * plain.seconds > _NOISY_SECONDS:
                return
            noisy = self._disturb(trial, plain, 1 + 10 * plain.seconds, noise)
            # A run that was only slow must not excuse the results that it did not get to.
            if found[0].path == ENDING or not isinstance(noisy.error, OutOfTime):
                witness = Witness(plain.facts, noisy.facts, noise.is_exhaustive)
                yield borne_out(witness, expected.facts) if noise.is_a_guess else witness

    def eager_witness(self, arguments: Arguments, limit: float) -> Witness:
        """A run in higher precision. Both are on copies, so that they differ in nothing else."""
        copies = arguments.copied("K")
        plain = self.run_reference(self.trial(copies), limit).facts
        precise = self.run_reference(self.trial(copies.map(in_higher_precision)), limit).facts
        narrowed = {path: _narrowed(precise.get(path, fact), fact) for path, fact in plain.items()}
        return Witness(plain, narrowed, is_precise=True)


def _most_interpreted_seconds(eager: Run) -> float:
    return 70 + 1000 * eager.seconds


def _narrowed(precise: Fact, plain: Fact) -> Fact:
    """Other types and shapes are no news of rounding, here."""
    if (
        not are_alike(precise.value, plain.value)
        or precise.value.dtype.kind != plain.value.dtype.kind
    ):
        return plain
    with np.errstate(all="ignore"):
        return replace(plain, value=precise.value.astype(plain.value.dtype))

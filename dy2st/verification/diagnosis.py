"""From a mismatch to a small input, the op to blame, and a script that shows it again."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Any

from dy2st.verification.calls import Arguments
from dy2st.verification.checker import Checker
from dy2st.verification.deadline import OutOfTime
from dy2st.verification.divergence import interpreter_culprit, native_culprit
from dy2st.verification.options import Options
from dy2st.verification.report import Culprit, Mismatch
from dy2st.verification.reproducer import summary, write_reproducer
from dy2st.verification.shrinking import shrink
from dy2st.verification.subjects import Subject

_SECONDS_FOR_EACH_SEARCH = 10
_OPTIONS_TO_KEEP = ("against", "gradients", "exported", "seed", "rtol", "atol", "frontend")


def narrow_down(
    mismatch: Mismatch, checker: Checker, subject: Subject, arguments: Arguments, limit: float
) -> Arguments:
    """Shrink the input, and restate the mismatch for it. The reference has `limit` for a call."""
    first = mismatch.differences[0]

    def still_differs(candidate: Arguments) -> bool:
        trial = checker.trial(candidate)
        expected = checker.run_reference(trial, limit)
        if isinstance(expected.error, OutOfTime) or not subject.is_for(expected, False):
            return False
        run = checker.run(subject, trial, patience_for(expected.seconds))
        found = [] if subject.refused(run) else checker.compare(subject, trial, expected, run)
        if not found or (found[0].path, found[0].aspect) != (first.path, first.aspect):
            return False
        mismatch.differences = found
        return True

    smallest = shrink(arguments, still_differs, time.monotonic() + _SECONDS_FOR_EACH_SEARCH)
    mismatch.arguments = {name: summary(value) for name, value in smallest.by_name.items()}
    return smallest


def culprit_for(
    name: str, checker: Checker, interpreter: Subject, arguments: Arguments
) -> Culprit | None:
    trial = checker.trial(arguments)
    if name == "native":
        end = time.monotonic() + _SECONDS_FOR_EACH_SEARCH
        return native_culprit(checker, interpreter, trial, end)
    if name == "interpreter":
        return interpreter_culprit(checker, interpreter, trial, _SECONDS_FOR_EACH_SEARCH)
    return None


def reproducer_for(function: Any, arguments: Arguments, options: Options) -> Path:
    defaults = Options()
    given = {name: getattr(options, name) for name in _OPTIONS_TO_KEEP}
    kept = {name: value for name, value in given.items() if value != getattr(defaults, name)}
    if options.exported:
        kept["exported"] = os.path.abspath(options.exported)
    folder = None if options.reproducers is None else Path(options.reproducers)
    return write_reproducer(function, arguments, {**kept, "variations": False}, folder)


def patience_for(eager_seconds: float) -> float:
    """The seconds after which a compiled call counts as one that does not end."""
    return 120 + 1000 * eager_seconds

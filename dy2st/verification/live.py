"""`DY2ST_VERIFY=1`: a program's real calls are checked, and have their effects once."""

from __future__ import annotations

import contextlib
import logging
import sys
import threading
import warnings
import weakref
from typing import Any

from dy2st.printable import printable
from dy2st.static.errors import CaptureError
from dy2st.static.function import StaticFunction
from dy2st.static.gate import GATE
from dy2st.verification.calls import UNDER_TRIAL, Arguments, Function, Run, Trial, facts_of
from dy2st.verification.checker import Checker, Unrepeatable
from dy2st.verification.comparison import Tolerance
from dy2st.verification.output import Recorder, this_thread_alone
from dy2st.verification.subjects import Compiled, Subject

_ONE_AT_A_TIME = threading.RLock()
_WARNED_OF: weakref.WeakSet[StaticFunction] = weakref.WeakSet()
# These come of the settings or the machine, so the eager call need not raise them.
_NOT_THE_FUNCTIONS_OWN = (CaptureError, Warning, MemoryError, RecursionError, OSError)


class MismatchError(AssertionError):
    """A compiled call did not do what the eager call does."""


def checked_call(static: StaticFunction, call: Function, /, *args: Any, **kwargs: Any) -> Any:
    """The compiled call is the real one. An eager one follows from the same state, and is undone.

    That is safe only for a call that ran as one graph: all its effects are then known.
    """
    if UNDER_TRIAL.get() or not _is_whole(static):
        return call(*args, **kwargs)
    with _ONE_AT_A_TIME, this_thread_alone():
        if not GATE.enabled:
            return call(*args, **kwargs)
        checker = _checker_of(static)
        trial = checker.trial(Arguments.of(static, args, kwargs))
        eager_calls, output = static.stats.eager_calls, Recorder(sys.stdout, passes_on=True)

        def check(result: Any, error: Exception | None) -> None:
            if obstacle := _obstacle(static, trial, eager_calls, error):
                _leave_unchecked(static, obstacle)
                return
            facts = facts_of(trial.snapshot, result, error, output.text)
            subject, actual = Subject("compiled", call), Run(facts, 0, error)
            if not subject.refused(actual):
                _compare(static, checker, subject, trial, actual)

        try:
            with contextlib.redirect_stdout(output.stand_in):
                result = call(*args, **kwargs)
        except _NOT_THE_FUNCTIONS_OWN:
            raise
        except Exception as error:
            check(None, error)
            raise
        check(result, None)
    return result


def _obstacle(
    static: StaticFunction, trial: Trial, eager_calls: int, error: Exception | None
) -> str | None:
    """Why an eager call might have an effect that cannot be undone."""
    went_astray = error is not None and static._compilation.has_untraced_paths
    if not _is_whole(static) or static.stats.eager_calls != eager_calls or went_astray:
        return "Python runs a part of it"
    return next((f"it can write to `{path}`" for path in trial.snapshot.reach.outlets), None)


def _leave_unchecked(static: StaticFunction, obstacle: str) -> None:
    if static not in _WARNED_OF:
        _WARNED_OF.add(static)
        message = "DY2ST_VERIFY leaves `%s` unchecked, since %s"
        logging.getLogger("dy2st").warning(message, _name_of(static), printable(obstacle))


def _compare(
    static: StaticFunction, checker: Checker, subject: Subject, trial: Trial, actual: Run
) -> None:
    outcome = trial.snapshot.contents()
    try:
        trial.snapshot.restore()
        found = checker.compare(subject, trial, checker.run_reference(trial), actual)
    except Unrepeatable as error:
        warnings.warn(f"DY2ST_VERIFY cannot check `{_name_of(static)}`: {error}", stacklevel=4)
        return
    finally:
        trial.snapshot.restore(outcome)
    if found:
        headline = f"the compiled `{_name_of(static)}` differs from the eager one"
        lines = [headline, *map(str, found[:5]), "`dy2st.verify` on this call names the op."]
        raise MismatchError("\n  ".join(lines))


def _is_whole(static: StaticFunction) -> bool:
    return not static.stats.graph_breaks


def _name_of(static: StaticFunction) -> str:
    return str(getattr(static, "__name__", static))


def _checker_of(static: StaticFunction) -> Checker:
    function = static.__wrapped__
    return Checker(function, function, Compiled(function, "interpreter"), Tolerance())

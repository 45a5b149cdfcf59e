"""`DY2ST_VERIFY=1`: a program's real calls are checked, and have their effects once."""

from __future__ import annotations

import contextlib
import io
import logging
import sys
import threading
import warnings
from typing import Any, TextIO

from dy2st.static.function import StaticFunction
from dy2st.static.gate import GATE
from dy2st.verification.calls import UNDER_TRIAL, Arguments, Function, Run, facts_of
from dy2st.verification.checker import Checker, Unrepeatable
from dy2st.verification.comparison import Tolerance
from dy2st.verification.subjects import Compiled, Subject

_ONE_AT_A_TIME = threading.RLock()


class MismatchError(AssertionError):
    """A compiled call did not do what the eager call does."""


def checked_call(static: StaticFunction, call: Function, /, *args: Any, **kwargs: Any) -> Any:
    """The compiled call is the real one. The eager one follows from the same state, and is undone.

    That is safe only for a call that ran as one graph: all its effects are then known.
    """
    if UNDER_TRIAL.get() or not _is_whole(static):
        return call(*args, **kwargs)
    with _ONE_AT_A_TIME:
        if not GATE.enabled:
            return call(*args, **kwargs)
        checker = _checker_of(static)
        trial = checker.trial(Arguments.of(static, args, kwargs))
        eager_calls = static.stats.eager_calls
        with contextlib.redirect_stdout(_Tee(sys.stdout)) as output:
            result = call(*args, **kwargs)
        if not _is_whole(static) or static.stats.eager_calls != eager_calls:
            message = "DY2ST_VERIFY leaves `%s` unchecked, since Python runs a part of it"
            logging.getLogger("dy2st").warning(message, _name_of(static))
            return result
        actual = Run(facts_of(trial.snapshot, result, None, output.getvalue()), seconds=0)
        outcome = trial.snapshot.contents()
        try:
            trial.snapshot.restore()
            expected = checker.run_reference(trial)
            found = checker.compare(Subject("compiled", call), trial, expected, actual)
        except Unrepeatable as error:
            warnings.warn(f"DY2ST_VERIFY cannot check `{_name_of(static)}`: {error}", stacklevel=2)
            found = []
        finally:
            trial.snapshot.restore(outcome)
    if found:
        lines = [
            f"the compiled `{_name_of(static)}` differs from the eager one",
            *map(str, found[:5]),
        ]
        raise MismatchError("\n  ".join([*lines, "`dy2st.verify` on this call names the op."]))
    return result


def _is_whole(static: StaticFunction) -> bool:
    return not static.stats.graph_breaks


def _name_of(static: StaticFunction) -> str:
    return str(getattr(static, "__name__", static))


def _checker_of(static: StaticFunction) -> Checker:
    function = static.__wrapped__
    return Checker(function, function, Compiled(function, "interpreter"), Tolerance())


class _Tee(io.StringIO):
    def __init__(self, stream: TextIO) -> None:
        super().__init__()
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(text)
        return super().write(text)

    def flush(self) -> None:
        self._stream.flush()

"""Tells an interrupt from the failure of a step, and lets it carry where the program stood."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import inspect
import itertools
import sys
import traceback
from types import FrameType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dy2st_runtime.interpreter import Outcome

_OUTCOME_ATTRIBUTE = "dy2st_outcome"


def is_interrupt(error: BaseException) -> bool:
    """Whether it is like Ctrl-C, which will not come again when the step is repeated."""
    if not isinstance(error, Exception):
        return True
    asker = sys._getframe().f_back  # to read its variables would tie the error into a cycle
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    return any(frame is not asker and _is_a_handlers(frame) for frame in frames)


def _is_a_handlers(frame: FrameType) -> bool:
    """A handler is given a signal's number, which it may rebind, and the frame that it stops."""
    names, spread, _, values = inspect.getargvalues(frame)
    rest = values.get(spread) if spread else ()
    arguments = [*map(values.get, names), *(rest if type(rest) is tuple else ())]
    if frame.f_back and any(argument is frame.f_back for argument in arguments):
        return True
    return any(
        type(second) is FrameType and isinstance(first, int) and first in _signal.valid_signals()
        for first, second in itertools.pairwise(arguments)
    )


def attach_outcome(interrupt: BaseException, outcome: Outcome) -> None:
    """Whoever keeps the exits can then hand the exception to the frames as they stood."""
    vars(interrupt)[_OUTCOME_ATTRIBUTE] = outcome


def take_outcome(error: BaseException) -> Outcome | None:
    outcome: Outcome | None = vars(error).pop(_OUTCOME_ATTRIBUTE, None)
    return outcome

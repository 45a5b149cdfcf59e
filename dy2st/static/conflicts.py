"""Sizes that cannot agree for any input that an `input_spec` allows."""

from __future__ import annotations

from collections.abc import Iterable

from dy2st.static.errors import CaptureError
from dy2st.trace.exits import ExitState


class SizeConflict(CaptureError, ValueError):
    """Also the class of error that NumPy would raise there."""

    last_resort = ""


def refuse_conflicts(exits: Iterable[ExitState]) -> None:
    for state in exits:
        if state.conflict:
            raise SizeConflict(state.conflict)

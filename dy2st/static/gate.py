"""Whether compiled code may run at all: it is switched on, and NumPy's error state is lenient."""

from __future__ import annotations

import os
from collections.abc import Callable

import numpy as np


class Gate:
    """An entry tests `error_state() is gate.open_for` first, since `np.geterr` is slow."""

    __slots__ = ("enabled", "open_for")

    def __init__(self) -> None:
        self.enabled = os.environ.get("DY2ST_DISABLE", "").lower() in ("", "0", "false", "no")
        self.open_for: object = None

    def admits(self) -> bool:
        if not self.enabled or not set(np.geterr().values()) <= {"ignore", "warn"}:
            return False
        self.open_for = error_state()
        return True


def _error_state_getter() -> Callable[[], object]:
    variable = getattr(np._core.umath, "_extobj_contextvar", None)  # type: ignore[attr-defined]
    return variable.get if variable else object


error_state = _error_state_getter()
GATE = Gate()


def enable_to_static(enabled: bool) -> None:
    """Switch compilation on or off for the whole process. Off, every call runs as Python."""
    GATE.enabled, GATE.open_for = bool(enabled), None

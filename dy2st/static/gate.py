"""Whether compiled code may run at all: it is switched on, and NumPy's error state is lenient."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np


class Gate:
    """An entry tests `error_state() is gate.open_for` first, since `np.geterr` is slow."""

    __slots__ = ("enabled", "open_for", "supervisor")

    def __init__(self) -> None:
        self.enabled = not _is_set("DY2ST_DISABLE")
        self.open_for: object = None
        # If there is one, `supervisor(static, call, *args, **kwargs)` makes each call.
        self.supervisor: Callable[..., Any] | None = _verify if _is_set("DY2ST_VERIFY") else None

    def admits(self) -> bool:
        if not self.enabled or not set(np.geterr().values()) <= {"ignore", "warn"}:
            return False
        self.open_for = error_state()
        return True


def _is_set(setting: str) -> bool:
    return os.environ.get(setting, "").lower() not in ("", "0", "false", "no")


def _verify(*args: Any, **kwargs: Any) -> Any:
    from dy2st.verification.live import checked_call

    return checked_call(*args, **kwargs)


def _error_state_getter() -> Callable[[], object]:
    variable = getattr(np._core.umath, "_extobj_contextvar", None)  # type: ignore[attr-defined]
    return variable.get if variable else object


error_state = _error_state_getter()
GATE = Gate()


@contextlib.contextmanager
def supervised_by(supervisor: Callable[..., Any]) -> Iterator[None]:
    """It makes the calls of the functions that are decorated meanwhile."""
    before, GATE.supervisor = GATE.supervisor, supervisor
    try:
        yield
    finally:
        GATE.supervisor = before


def enable_to_static(enabled: bool) -> None:
    """Switch compilation on or off for the whole process. Off, every call runs as Python."""
    GATE.enabled, GATE.open_for = bool(enabled), None

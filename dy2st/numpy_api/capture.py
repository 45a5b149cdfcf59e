"""What a composite may ask of the capture in progress."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Protocol

from dy2st_ops.builder import Builder
from dy2st_ops.ir import Location, Value


class Unsupported(Exception):
    """Valid code that cannot be captured: a graph break.

    Any other exception from a composite predicts that NumPy raises too. The side exit then lets
    NumPy raise its own error, and reports a fault of ours if it does not.
    """

    def __init__(self, cause: str, way_out: str = "", location: Location | None = None) -> None:
        super().__init__(cause)
        self.location = location  # if it is not where capture stands
        self.cause = cause
        self.way_out = way_out or "move this step out of the compiled function"


class Capture(Protocol):
    builder: Builder

    def decide(self, condition: Value) -> bool:
        """The truth of a run-time bool. The composite runs once for each answer."""

    def concrete(self, number: Value) -> int:
        """The value of a run-time int, which the capture is then valid for alone."""

    def warn(self, deprecation: Warning) -> None:
        """Issue it at the user's line, if the capture comes to an end."""


current_capture: ContextVar[Capture] = ContextVar("current_capture")

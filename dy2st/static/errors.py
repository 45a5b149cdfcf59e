"""What the user is told when code does not become one graph."""

from __future__ import annotations

import linecache

from dy2st.printable import printable
from dy2st.trace.exits import Reason


class CaptureError(Exception):
    """A function with `full_graph=True` cannot run as one graph."""

    last_resort = ", or drop `full_graph=True`"

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.file, self.line = reason.location
        self.cause, self.way_out = reason.cause, reason.way_out

    def __str__(self) -> str:
        lines = [f"{self.file}:{self.line}: {self.cause}"]
        if source := linecache.getline(self.file, self.line).strip():
            lines.append(f"    {source}")
        lines.append(f"To go on, {self.way_out}{self.last_resort}.")
        return "\n".join(map(printable, lines))


class RecaptureWarning(UserWarning):
    """A function was captured so often that new kinds of call now run as Python."""

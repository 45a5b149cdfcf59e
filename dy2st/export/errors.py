"""The refusal of a function that a file cannot hold."""

from __future__ import annotations

from dy2st.static.errors import CaptureError
from dy2st.trace.exits import Reason
from dy2st_ops.ir import Location


class ExportError(CaptureError):
    """A function does something that needs Python, or that the format cannot express."""

    last_resort = ""


def refusal(location: Location | None, cause: str, way_out: str = "") -> ExportError:
    way_out = way_out or "move this step out of the function"
    return ExportError(Reason(location or Location("<unknown>", 0), cause, way_out))

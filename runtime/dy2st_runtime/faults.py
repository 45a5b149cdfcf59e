"""A fault of our own costs the user speed and never an answer, but it does not pass in silence."""

from __future__ import annotations

import logging
import warnings


class FaultWarning(UserWarning):
    """dy2st met a defect of its own, and went on by a slower way."""


def report_fault(doing: str, error: BaseException | str) -> None:
    cause = error if isinstance(error, str) else f"{type(error).__name__}: {error}"
    details = None if isinstance(error, str) else error
    logging.getLogger("dy2st").debug("fault while %s", doing, exc_info=details)
    message = f"dy2st failed while {doing}, and went on more slowly. Please report this: {cause}"
    warnings.warn(message, FaultWarning, stacklevel=2)

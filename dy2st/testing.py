"""The verifier as an assertion, for pytest and unittest."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

from dy2st.verification.report import Report, Verdict
from dy2st.verification.verifier import verify

__all__ = ["FallbackWarning", "assert_equivalent"]


class FallbackWarning(UserWarning):
    """The function ran as Python, so its passing says nothing of compiled code."""


def assert_equivalent(fn: Callable[..., Any], /, *args: Any, **options: Any) -> Report:
    """Fail with the report of `dy2st.verify`, whose options these are, unless that is `ok`."""
    __tracebackhide__ = True
    report = verify(fn, *args, **{"timing": False, **options})
    if not report.ok:
        raise AssertionError(f"\n{report}")
    if report.verdict is Verdict.FELL_BACK:
        warnings.warn(f"\n{report}", FallbackWarning, stacklevel=2)
    if any(row.subject == "gradient" and not row.inputs for row in report.rows):
        warnings.warn(f"no gradient could be checked\n{report}", stacklevel=2)
    return report

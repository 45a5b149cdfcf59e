"""The warnings about deprecated calls, which a capture issues once for all that it will run."""

from __future__ import annotations

import warnings
from collections.abc import Iterable

from dy2st.numpy_api.capture import Unsupported
from dy2st_ops.ir import Location
from dy2st_ops.records import record


@record()
class Deprecation:
    message: str
    category: type[Warning]
    location: Location
    module: str


def issue(deprecations: Iterable[Deprecation]) -> None:
    for each in dict.fromkeys(deprecations):
        try:
            warnings.warn_explicit(each.message, each.category, *each.location, each.module)
        except each.category:  # only Python can raise it at the right moment
            cause = f"a `{each.category.__name__}` is set to be an error: {each.message}"
            raise Unsupported(cause, "do as the warning says", each.location) from None

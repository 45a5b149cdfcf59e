"""`save`."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

from dy2st.export.errors import refusal
from dy2st.export.freezing import freeze
from dy2st_runtime.saved.allowed import objection_to
from dy2st_runtime.saved.loading import save_contents


def save(
    fn: Callable[..., Any], path: str | os.PathLike[str], input_spec: Sequence[Any] | None = None
) -> None:
    """Write a function, with the arrays that it reads, to one file that `load` runs without it.

    `input_spec` has an `InputSpec` or an example for each argument. A compiled function needs none
    if it has its own, or has been called. What only Python can do raises `CaptureError`.
    """
    contents = freeze(fn, input_spec)
    for node in contents.program.body.walk():
        if objection := objection_to(node):
            raise refusal(node.location, objection)
    save_contents(contents, path)

"""`save`."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from dy2st.export.calls import location_of
from dy2st.export.errors import refusal
from dy2st.export.freezing import freeze
from dy2st_ops.ir import Location
from dy2st_ops.library.host import Host, TapedArray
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
        if isinstance(node.op, TapedArray):  # what a file says of a result must be checked
            node.op = Host(**vars(node.op))
        if objection := objection_to(node):
            raise refusal(node.location or location_of(fn), objection)
        node.location = _without_folder(node.location)
    endings = [replace(e, location=_without_folder(e.location)) for e in contents.endings]
    save_contents(replace(contents, endings=endings), path)


def _without_folder(location: Location | None) -> Location | None:
    """A file that is passed on should not tell of the machine that it was made on."""
    return location and Location(os.path.basename(location.file), location.line)

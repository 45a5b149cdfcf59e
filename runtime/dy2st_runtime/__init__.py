"""Runs programs: the passes, the reference interpreter, the native back end and saved files."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dy2st_runtime.runner import Backend
    from dy2st_runtime.saved.loaded import LoadedProgram

if setting := os.environ.get("DY2ST_LOG"):
    from dy2st_runtime.log import switch_on

    switch_on(setting)


def load(path: str | os.PathLike[str], *, backend: Backend = "native") -> LoadedProgram:
    """The function that `dy2st.save` wrote. A file that is damaged raises a `ValueError`."""
    from dy2st_runtime.saved.loading import load_program

    return load_program(path, backend)

"""From a file to a program that can be called, and from contents to a file."""

from __future__ import annotations

import os
from typing import get_args

from dy2st_runtime.runner import Backend
from dy2st_runtime.saved import archive
from dy2st_runtime.saved.contents import Contents
from dy2st_runtime.saved.description import describe, read_weights
from dy2st_runtime.saved.loaded import LoadedProgram, code_for

_LONGEST_CAUSE = 300


class LoadError(ValueError):
    """A file is not a saved program that this release can run."""


def save_contents(contents: Contents, path: str | os.PathLike[str]) -> None:
    archive.write(path, *describe(contents))


def load_program(path: str | os.PathLike[str], backend: Backend) -> LoadedProgram:
    if backend not in get_args(Backend):
        raise ValueError(f"backend must be one of {get_args(Backend)}, not {backend!r}")
    try:
        description, weights = archive.read(path)
    except ValueError as error:
        raise _refusal(path, str(error)) from None
    except MemoryError:
        raise _refusal(path, "it is oversized: its weights do not fit in memory") from None
    try:
        named = read_weights(code_for(description, backend).contents, weights)
    except Exception as error:  # the text is anyone's, so any step of reading it may trip
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise _refusal(path, f"its program is malformed: {cause}") from error
    return LoadedProgram(description, backend, named)


def _refusal(path: str | os.PathLike[str], cause: str) -> LoadError:
    printable = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in cause[:_LONGEST_CAUSE])
    return LoadError(f"cannot load {os.fspath(path)!r}: {printable}")

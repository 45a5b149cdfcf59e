"""A user's file, read as Python reads it."""

from __future__ import annotations

import ast
import os
import warnings
from pathlib import Path

MOST_BYTES = 16 << 20


class UsageError(Exception):
    """A command cannot do as it was asked. The message names what is wrong, and is all to show."""


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MOST_BYTES:
        raise UsageError(f"{path} is larger than {MOST_BYTES >> 20} MiB, the limit for a script")
    return data


def parse(data: bytes, path: str | os.PathLike[str]) -> ast.Module:
    """The tree of a file that Python would accept. Compiling finds errors that parsing does not."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(data, path, "exec", dont_inherit=True)
        return ast.parse(data, path)
    except SyntaxError as error:
        place = f"{path}:{error.lineno}" if error.lineno else path
        line = f"\n    {error.text.strip()}" if error.text else ""
        raise UsageError(f"{place}: syntax error: {error.msg}{line}") from None
    except ValueError as error:
        raise UsageError(f"{path} is not Python source: {error}") from None
    except (RecursionError, MemoryError):
        raise UsageError(f"{path} nests too deep for Python to compile") from None

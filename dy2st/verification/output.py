"""Takes what a call prints."""

from __future__ import annotations

import contextlib
import contextvars
import io
import threading
from collections.abc import Iterator
from typing import TextIO

_IS_ALONE = contextvars.ContextVar("is_alone", default=False)


@contextlib.contextmanager
def this_thread_alone() -> Iterator[None]:
    """For calls that are known to use no other thread: what those print is then left to them."""
    token = _IS_ALONE.set(True)
    try:
        yield
    finally:
        _IS_ALONE.reset(token)


def recorder(stream: TextIO | None, *, passes_on: bool = False) -> io.StringIO:
    """To stand in for `stream`, which is None in a program without a console."""
    recorded = io.StringIO()  # of that very class, to which `print` is no graph break
    if stream is None or not _IS_ALONE.get():
        return recorded
    record, caller = recorded.write, threading.get_ident()

    def write(text: str) -> int:
        is_the_calls = threading.get_ident() == caller
        if passes_on or not is_the_calls:
            stream.write(text)
        return record(text) if is_the_calls else len(text)

    vars(recorded).update(write=write, flush=stream.flush)
    return recorded

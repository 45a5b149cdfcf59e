"""Takes what a call prints, and nothing of what the program's other threads do."""

from __future__ import annotations

import io
import threading
from typing import TextIO


def recorder(stream: TextIO, *, passes_on: bool = False) -> io.StringIO:
    """To stand in for `stream`. Threads that the call starts are a part of it."""
    bystanders = set(threading.enumerate()) - {threading.current_thread()}
    recorded = io.StringIO()  # of that very class, to which `print` is no graph break
    record = recorded.write

    def write(text: str) -> int:
        is_the_calls = threading.current_thread() not in bystanders
        if passes_on or not is_the_calls:
            stream.write(text)
        return record(text) if is_the_calls else len(text)

    if passes_on or bystanders:
        vars(recorded).update(write=write, flush=stream.flush)
    return recorded

"""Notices what a call does outside the process, since that cannot be taken back."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR
_BYTECODE = re.compile(r"\.pyc(\.\d+)?$")  # which any import may write, under a temporary name
_EVENTS = {
    "os.remove": "removes {}",
    "os.rename": "renames {}",
    "os.rmdir": "removes {}",
    "os.system": "runs {}",
    "subprocess.Popen": "runs {}",
    "socket.connect": "uses the network",
    "socket.sendto": "uses the network",
    "sqlite3.connect": "opens the database {}",
    "builtins.input": "reads the standard input",
}

_NOTICED: contextvars.ContextVar[list[str] | None] = contextvars.ContextVar("noticed", default=None)


@contextlib.contextmanager
def noticing_effects() -> Iterator[list[str]]:
    _listen()
    noticed: list[str] = []
    token = _NOTICED.set(noticed)
    try:
        yield noticed
    finally:
        _NOTICED.reset(token)


@functools.cache
def _listen() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, details: tuple[Any, ...]) -> None:
    if (noticed := _NOTICED.get()) is None:
        return
    effect = "writes to {}" if event == "open" and details[2] & _WRITING else _EVENTS.get(event)
    if effect and not isinstance(details[0], int) and not _BYTECODE.search(str(details[0])):
        noticed.append(effect.format(details[0]))

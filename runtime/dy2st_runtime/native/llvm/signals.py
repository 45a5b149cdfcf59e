"""Keeps Python's signal handlers waiting while llvmlite works.

An exception at the wrong line of llvmlite has an object freed twice, and one that comes in a
finaliser is lost. Little time is added to a Ctrl-C, as no handler runs during LLVM's calls anyway.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

_Handler = Callable[[int, FrameType | None], Any]

_SIGACTION_BYTES = 256  # more than any system's


@contextlib.contextmanager
def signals_held() -> Iterator[None]:
    """The handlers of the signals that came meanwhile run at the end."""
    handlers, is_holding = _python_handlers(), True
    arrived: dict[int, FrameType | None] = {}

    def hold(number: int, frame: FrameType | None) -> None:
        if is_holding:
            arrived[number] = frame
        else:
            handlers[number](number, frame)

    try:
        for number in handlers:
            _set_python_handler(number, hold)
        yield
    finally:
        is_holding = False
        with contextlib.ExitStack() as despite_exceptions:
            for number, frame in arrived.items():
                despite_exceptions.callback(handlers[number], number, frame)
            for number, handler in handlers.items():
                despite_exceptions.callback(_set_python_handler, number, handler)


def _python_handlers() -> dict[int, _Handler]:
    """Those that can run in this thread."""
    if threading.current_thread() is not threading.main_thread():
        return {}
    handlers = {number: signal.getsignal(number) for number in signal.valid_signals()}
    return {number: handler for number, handler in handlers.items() if callable(handler)}


def _set_python_handler(number: int, handler: _Handler) -> None:
    """`signal.signal` alone would also drop a C handler that a library put before Python's."""
    if os.name != "posix":
        signal.signal(number, handler)
        return
    sigaction, action = ctypes.pythonapi.sigaction, ctypes.create_string_buffer(_SIGACTION_BYTES)
    sigaction(number, None, action)
    try:
        signal.signal(number, handler)
    finally:
        sigaction(number, action, None)

"""A limit on a call's time, since a made-up input can keep a loop from ever ending.

These are no context managers, whose `__exit__` could be what the limit interrupts.
"""

from __future__ import annotations

import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

_AGAIN_SECONDS = 0.1  # in case a bare `except` swallows the first


class OutOfTime(BaseException):
    pass


def call_within(seconds: float | None, call: Callable[[], Any]) -> Any:
    if seconds is None:
        return call()
    if hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread():
        return _under_alarm(seconds, call)
    return _under_watch(seconds, call)


def _under_alarm(seconds: float, call: Callable[[], Any]) -> Any:
    """A signal stops native loops too. A timer of the user's is set again afterwards."""
    is_armed = True

    def ring(*_: object) -> None:
        if is_armed:
            raise OutOfTime

    started = time.monotonic()
    delay, interval = signal.setitimer(signal.ITIMER_REAL, 0)
    handler = signal.signal(signal.SIGALRM, ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds, _AGAIN_SECONDS)
        return call()
    finally:
        is_armed = False
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL if handler is None else handler)
        if delay:
            left = max(delay - (time.monotonic() - started), 1e-3)
            signal.setitimer(signal.ITIMER_REAL, left, interval)


def _under_watch(seconds: float, call: Callable[[], Any]) -> Any:
    """Where there are no signals, each line of Python looks at the clock."""
    end = time.monotonic() + seconds

    def look(*_: Any) -> Any:
        if time.monotonic() > end:
            raise OutOfTime
        return look

    before = sys.gettrace()
    try:
        sys.settrace(look)
        return call()
    finally:
        sys.settrace(before)

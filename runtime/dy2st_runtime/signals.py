"""Keeps Python's signal handlers, which may raise at any line, from harming us or being lost."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` takes the `repr` of every handler
import contextlib
import ctypes
import functools
import os
from collections.abc import Callable
from types import FrameType
from typing import Any, ParamSpec, TypeVar

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_Handler = Callable[[int, FrameType | None], Any]
_Handling = Callable[[], Any]  # a handler with its arguments

_SIGACTION_BYTES = 256  # more than any system's


def holding_signals(work: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """The handlers of the signals that come meanwhile run at the end.

    An exception at the wrong line of llvmlite has an object freed twice, or is lost in a finaliser.
    """

    @functools.wraps(work)
    def held(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        waiting: dict[int, _Handling] = {}
        try:
            return _intercepted(functools.partial(work, *args, **kwargs), waiting.setdefault)
        finally:
            with contextlib.ExitStack() as despite_exceptions:
                for handling in reversed(waiting.values()):
                    despite_exceptions.callback(handling)

    return held


def letting_handlers_raise(work: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """No `except Exception` inside takes a handler's error, such as a timeout, for its own.

    Call it under `COMPILING`, or another thread could fork a child that keeps our handlers.
    """

    @functools.wraps(work)
    def open_to_them(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        carrier = BaseException()

        def carry(_: int, handling: _Handling) -> None:
            try:
                handling()
            except Exception as error:
                raise carrier from error

        try:
            return _intercepted(functools.partial(work, *args, **kwargs), carry)
        except BaseException as raised:
            if raised is not carrier:
                raise
        raise carrier.__cause__ or carrier

    return open_to_them


def _intercepted(work: Callable[[], _Result], receive: Callable[[int, _Handling], Any]) -> _Result:
    """While `work` runs, `receive` decides how each signal's handler is called."""
    handlers, is_working = _python_handlers(), True

    def intercept(number: int, frame: FrameType | None) -> None:
        handling = functools.partial(handlers[number], number, frame)
        if is_working:
            receive(number, handling)
        else:  # another signal cut the restoring short
            restore()
            handling()

    def restore() -> None:
        for number, handler in handlers.items():
            if _signal.getsignal(number) is intercept:
                _set_python_handler(number, handler)

    try:
        for number in handlers:
            _set_python_handler(number, intercept)
        return work()
    finally:
        try:
            restore()
        finally:
            is_working = False
            restore()  # again, in case a handler has raised


def _python_handlers() -> dict[int, _Handler]:
    """Those that can run in this thread."""
    if not _is_main_thread():
        return {}
    handlers = {number: _signal.getsignal(number) for number in _signal.valid_signals()}
    return {number: handler for number, handler in handlers.items() if callable(handler)}


def _is_main_thread() -> bool:
    """`threading` takes the thread that first imported it for the main one."""
    try:
        _signal.signal(_signal.SIGINT, None)
    except (TypeError, ValueError) as refusal:
        return isinstance(refusal, TypeError)  # the thread is checked before the handler
    raise AssertionError("None was taken for a handler")


def _set_python_handler(number: int, handler: _Handler) -> None:
    """`signal.signal` alone would also drop a C handler that a library put before Python's."""
    if os.name != "posix":
        _signal.signal(number, handler)
        return
    sigaction, action = ctypes.pythonapi.sigaction, ctypes.create_string_buffer(_SIGACTION_BYTES)
    sigaction(number, None, action)
    try:
        _signal.signal(number, handler)
    finally:
        sigaction(number, action, None)

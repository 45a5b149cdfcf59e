"""Reading: a function's bytecode or source becomes flow."""

from __future__ import annotations

import functools
import inspect
import sys
from types import CodeType
from typing import Literal, TypeAlias

from dy2st.read.errors import Unreadable
from dy2st.read.flow import Flow

__all__ = ["Frontend", "Unreadable", "read"]

Frontend: TypeAlias = Literal["auto", "bytecode", "ast"]

# On any other version of Python, the AST reader is the only one.
KNOWN_BYTECODE = frozenset({(3, 11), (3, 12), (3, 13), (3, 14), (3, 15)})

_ASYNCHRONOUS = inspect.CO_COROUTINE | inspect.CO_ITERABLE_COROUTINE | inspect.CO_ASYNC_GENERATOR


def read(code: CodeType, frontend: Frontend = "auto") -> Flow:
    """The flow of a function's code. Raises `Unreadable` if it has none."""
    outcome = _read_once(id(code), code, frontend)
    if isinstance(outcome, Flow):
        return outcome
    raise Unreadable(*outcome)


@functools.lru_cache(maxsize=4096)
def _read_once(identity: int, code: CodeType, frontend: Frontend) -> Flow | tuple[str, int]:
    """`identity` is in the key because code objects from different files may compare equal."""
    try:
        return _read(code, frontend)
    except Unreadable as refusal:
        return refusal.reason, refusal.line


def _read(code: CodeType, frontend: Frontend) -> Flow:
    if code.co_flags & _ASYNCHRONOUS:
        raise Unreadable("it is a coroutine or an asynchronous generator", code.co_firstlineno)
    if not code.co_flags & inspect.CO_OPTIMIZED:
        raise Unreadable("it is the body of a class or a module", code.co_firstlineno)
    knows_bytecode = sys.version_info[:2] in KNOWN_BYTECODE
    if frontend == "ast" or not knows_bytecode:
        from dy2st.read.source import read_source

        try:
            return read_source(code)
        except Unreadable:
            if not knows_bytecode:
                raise
    from dy2st.read.bytecode import read_bytecode

    return read_bytecode(code)

"""The AST reader."""

from __future__ import annotations

from types import CodeType

from dy2st.read.errors import Unreadable
from dy2st.read.flow import Flow
from dy2st.read.source.locate import locate
from dy2st.read.source.statements import StatementReader

__all__ = ["read_source"]


def read_source(code: CodeType) -> Flow:
    try:
        definition = locate(code)
        if definition is None:
            raise Unreadable("its source is missing or has changed", code.co_firstlineno)
        return StatementReader(code, definition).read()
    except RecursionError:
        raise Unreadable("its source is nested too deeply", code.co_firstlineno) from None

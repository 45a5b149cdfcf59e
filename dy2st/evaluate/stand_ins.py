"""Real Python frames that stand in for frames of flow, with the user's file, line and globals.

Callees find one above them, so that warnings and log records name the user's line, and
tracebacks are made of them.
"""

from __future__ import annotations

import ast
import functools
import os
from collections.abc import Callable
from types import CodeType, FunctionType, TracebackType
from typing import Any

from dy2st.evaluate.frame import Frame
from dy2st.read import intrinsics

_EVALUATOR = os.path.dirname(__file__) + os.sep
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def _template(source: str) -> CodeType:
    """The code of a lambda, without the columns that would underline part of the user's line."""
    tree: Any = ast.parse(source, mode="eval")
    for node in ast.walk(tree):
        if isinstance(node, ast.expr | ast.arg | ast.keyword):
            node.col_offset = node.end_col_offset = -1
    code: CodeType = eval(compile(tree, "<stand-in>", "eval")).__code__
    return code


_CALLER = _template(
    "lambda _callee, _arguments, _keywords:"
    " _callee(*_arguments, **_keywords) if _keywords else _callee(*_arguments)"
)
# A generator's frame, unlike a function's, keeps no hold on the frames that called it.
_TRACEBACK_ENTRY = _template("lambda: (yield)")


@functools.lru_cache(maxsize=4096)
def _relocate(is_caller: bool, file: str, name: str, qualified_name: str, line: int) -> CodeType:
    template = _CALLER if is_caller else _TRACEBACK_ENTRY
    return template.replace(
        co_filename=file, co_name=name, co_qualname=qualified_name, co_firstlineno=line
    )


def _stand_in(frame: Frame, line: int, is_caller: bool) -> FunctionType:
    code = frame.flow.code
    relocated = _relocate(is_caller, code.co_filename, code.co_name, code.co_qualname, line)
    return FunctionType(relocated, frame.globals)


def make_caller(frame: Frame, line: int) -> Callable[..., Any]:
    """A function `(callee, arguments, keywords)` that calls as if from that line of the frame."""
    caller = frame.callers[line] = _stand_in(frame, line, is_caller=True)
    return caller


def add_traceback_entry(exception: BaseException, frame: Frame) -> None:
    if frame.flow.code.co_filename.startswith(_PACKAGE):
        return
    line = frame.instruction.line
    stand_in = _stand_in(frame, line, is_caller=False)().gi_frame
    entry = TracebackType(exception.__traceback__, stand_in, 0, line)
    BaseException.with_traceback(exception, entry)


def drop_own_traceback_entries(exception: BaseException) -> None:
    """Remove the entries that an exception gathered on its way from a callee to the machine."""
    entry = exception.__traceback__
    while entry is not None and _is_own(entry.tb_frame.f_code):
        entry = entry.tb_next
    BaseException.with_traceback(exception, entry)


def _is_own(code: CodeType) -> bool:
    return (
        code.co_filename.startswith(_EVALUATOR)
        or code.co_filename == intrinsics.__file__
        or code.co_varnames == _CALLER.co_varnames
    )

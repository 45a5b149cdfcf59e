"""An enum's member is a constant, but a special method that the user gave it may not be pure."""

from __future__ import annotations

import enum
import operator
import types
from typing import Any

from dy2st.numpy_api.capture import Unsupported

_FOR_TEXT = frozenset(["__str__", "__repr__", "__format__"])
_AT_DEFINITION = ("__init__", "__new__", "__new_member__")
_MAKERS_OF_TEXT = (str, repr, format, ascii, print, str.format, str.format_map)
_FORMATTING_OPERATORS = (operator.mod, operator.imod, str.__mod__)


def hooks_of(value: Any) -> set[str]:
    """The names of the special methods of the user's that it has, if it is a member."""
    if not isinstance(value, enum.Enum):
        return set()
    return {
        name
        for base in type(value).__mro__
        for name, method in vars(base).items()
        if name.startswith("__") and name not in _AT_DEFINITION
        if isinstance(method, types.FunctionType) and method.__module__ != "enum"
    }


def has_text_hook(value: Any) -> bool:
    return bool(hooks_of(value) & _FOR_TEXT)


def has_other_hook(value: Any) -> bool:
    return bool(hooks_of(value) - _FOR_TEXT)


def may_run_a_hook(callee: Any, data: Any) -> bool:
    """Whether a builtin might, given plain data."""
    if isinstance(data, tuple | list | set | frozenset | dict):
        parts = [*data.items()] if isinstance(data, dict) else data
        return any(may_run_a_hook(callee, part) for part in parts)
    if not isinstance(data, enum.Enum):
        return False
    if callee in _FORMATTING_OPERATORS:
        return bool(hooks_of(data))
    return has_text_hook(data) if callee in _MAKERS_OF_TEXT else has_other_hook(data)


def refuse_hooks(callee: Any, data: Any) -> None:
    if may_run_a_hook(callee, data):
        raise Unsupported("a builtin may call a special method of an enum", "use its `value`")


def has_missing_hook(cls: Any) -> bool:
    return getattr(cls._missing_, "__module__", None) != "enum"

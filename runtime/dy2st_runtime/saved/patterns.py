"""Patterns as text. A named tuple is written as a dict whose first key is `Ellipsis`."""

from __future__ import annotations

import collections
import functools
from typing import Any

from dy2st_ops.library.host import Operand
from dy2st_ops.text.parser import parse_term
from dy2st_ops.text.printer import format_term
from dy2st_runtime.saved import names
from dy2st_runtime.saved.contents import is_plain, leaves_of

_MOST_FIELDS = 1024


def format_pattern(pattern: Any) -> str:
    return format_term(_spelled(pattern))


def read_pattern(text: str) -> Any:
    return _read(parse_term(text, names.resolve))


def _spelled(pattern: Any) -> Any:
    if hasattr(pattern, "_fields"):
        return {...: type(pattern).__name__, **_spelled(pattern._asdict())}
    if isinstance(pattern, dict):
        return {key: _spelled(item) for key, item in pattern.items()}
    return type(pattern)(map(_spelled, pattern)) if isinstance(pattern, tuple | list) else pattern


def _read(term: Any) -> Any:
    if isinstance(term, tuple | list):
        return type(term)(map(_read, term))
    if isinstance(term, dict):
        items = {_key(key): _read(item) for key, item in term.items() if key is not ...}
        return _tuple_class(term[...], tuple(items))(*items.values()) if ... in term else items
    return term if isinstance(term, Operand) else _key(term)


def _key(term: Any) -> Any:
    if not all(is_plain(leaf) for _, leaf in leaves_of(term)):
        raise ValueError("a pattern holds more than operands, numbers and strings")
    return term


@functools.lru_cache(maxsize=256)
def _tuple_class(name: str, fields: tuple[str, ...]) -> Any:
    """`namedtuple` refuses any name that is not an identifier."""
    if len(fields) > _MOST_FIELDS:
        raise ValueError(f"a named tuple has more than {_MOST_FIELDS} fields")
    return collections.namedtuple(name, fields)

"""Builtin functions that consume iterables."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterable
from typing import Any

from dy2st.trace.polyfills.containers import refused_call
from dy2st.trace.polyfills.registry import MISSING, polyfills

_SUM_IS_COMPENSATED = sys.version_info >= (3, 12)
_INFINITY = float("inf")


@polyfills(all)
def every(iterable: Iterable[Any], /) -> bool:
    for item in iterable:  # noqa: SIM110
        if not item:
            return False
    return True


@polyfills(any)
def some(iterable: Iterable[Any], /) -> bool:
    for item in iterable:  # noqa: SIM110
        if item:
            return True
    return False


@polyfills(sum)
def total(iterable: Iterable[Any], /, start: Any = 0) -> Any:
    if isinstance(start, (str, bytes, bytearray)):
        return refused_call(sum, (), start)
    result, lost = start, 0.0
    for item in iterable:
        if _SUM_IS_COMPENSATED and type(result) is float and type(item) is float:
            following = result + item
            larger, smaller = (result, item) if abs(result) >= abs(item) else (item, result)
            result, lost = following, lost + ((larger - following) + smaller)
        elif type(result) is float and type(item) not in (int, bool):
            result, lost = _restored(result, lost) + item, 0.0
        else:
            result = result + item
    return _restored(result, lost) if type(result) is float else result


def _restored(result: float, lost: float) -> float:
    return result + lost if lost and abs(lost) < _INFINITY else result


@polyfills(min)
def least(*items: Any, key: Any = None, default: Any = MISSING) -> Any:
    return _extreme(min, operator.lt, items, key, default)


@polyfills(max)
def greatest(*items: Any, key: Any = None, default: Any = MISSING) -> Any:
    return _extreme(max, operator.gt, items, key, default)


def _extreme(builtin: Any, beats: Any, items: tuple[Any, ...], key: Any, default: Any) -> Any:
    if len(items) == 2 and key is None and default is MISSING:
        return items[1] if beats(items[1], items[0]) else items[0]
    if len(items) != 1 and default is not MISSING:
        raise TypeError(f"Cannot specify a default for {builtin.__name__}() with multiple items")
    iterator = iter(items[0] if len(items) == 1 else items)
    best = next(iterator, MISSING)
    if best is MISSING:
        return refused_call(builtin, ()) if default is MISSING else default
    best_score = best if key is None else key(best)
    for item in iterator:
        score = item if key is None else key(item)
        if beats(score, best_score):
            best, best_score = item, score
    return best


@polyfills(sorted)
def ordered(
    iterable: Iterable[Any], /, *, key: Callable[[Any], Any] | None = None, reverse: bool = False
) -> list[Any]:
    items = list(iterable)
    keys = items if key is None else [key(item) for item in items]
    return [items[position] for position in sorting_order(keys, reverse)]


def sorting_order(keys: list[Any], reverse: bool) -> list[int]:
    return sorted(range(len(keys)), key=keys.__getitem__, reverse=reverse)


def join(separator: str, texts: Iterable[str]) -> str:
    return separator.join(list(texts))

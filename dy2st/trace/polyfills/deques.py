"""A deque, over the few methods that it shares with a list."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from typing import Any

from dy2st.trace.polyfills.registry import polyfills


@polyfills(deque)
def make(iterable: Iterable[Any] = (), maxlen: int | None = None) -> deque[Any]:
    items = empty(maxlen)
    items.extend(iterable)
    return items


def empty(maxlen: int | None) -> deque[Any]:
    return deque(maxlen=maxlen)


@polyfills(deque.append)
def append(items: deque[Any], item: Any, /) -> None:
    if _makes_room(items, 0):
        items.insert(len(items), item)


@polyfills(deque.appendleft)
def append_left(items: deque[Any], item: Any, /) -> None:
    if _makes_room(items, -1):
        items.insert(0, item)


def _makes_room(items: deque[Any], dropped: int) -> bool:
    if items.maxlen and len(items) == items.maxlen:
        del items[dropped]
    return items.maxlen != 0


@polyfills(deque.extend)
def extend(items: deque[Any], iterable: Iterable[Any], /) -> None:
    for item in list(items) if iterable is items else iterable:
        items.append(item)


@polyfills(deque.extendleft)
def extend_left(items: deque[Any], iterable: Iterable[Any], /) -> None:
    for item in list(items) if iterable is items else iterable:
        items.appendleft(item)


@polyfills(deque.pop)
def pop(items: deque[Any], /) -> Any:
    return _removed(items, -1)


@polyfills(deque.popleft)
def pop_left(items: deque[Any], /) -> Any:
    return _removed(items, 0)


def _removed(items: deque[Any], position: int) -> Any:
    if not items:
        raise IndexError("pop from an empty deque")
    item = items[position]
    del items[position]
    return item


@polyfills(deque.rotate)
def rotate(items: deque[Any], steps: int = 1, /) -> None:
    for _ in range(steps % len(items) if items else 0):
        items.appendleft(items.pop())


@polyfills(deque.copy)
def copy(items: deque[Any], /) -> deque[Any]:
    return deque(items, items.maxlen)

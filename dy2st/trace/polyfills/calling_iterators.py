"""Iterators that call the user's function.

A generator would not do: it turns that function's `StopIteration` into an error, and is finished
by any other.
"""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable, Iterable
from typing import Any

from dy2st.trace.polyfills.containers import refused_call, same_or_equal
from dy2st.trace.polyfills.iterators import BuiltinIterator, Zip
from dy2st.trace.polyfills.registry import MISSING, polyfills

_MAP_TAKES_OPTIONS = sys.version_info >= (3, 14)


@polyfills(map)
class Map(BuiltinIterator):
    __slots__ = ("arguments", "function")

    def __init__(self, function: Any, first: Any, /, *others: Any, **options: Any) -> None:
        if options and not _MAP_TAKES_OPTIONS:
            raise TypeError("map() takes no keyword arguments")
        self.function, self.arguments = function, Zip(first, *others, **options)

    def __next__(self) -> Any:
        return self.function(*next(self.arguments))


@polyfills(filter)
class Filter(BuiltinIterator):
    __slots__ = ("function", "items")

    def __init__(self, function: Callable[[Any], Any] | None, iterable: Iterable[Any], /) -> None:
        self.function, self.items = function, iter(iterable)

    def __next__(self) -> Any:
        for item in self.items:
            if item if self.function is None else self.function(item):
                return item
        raise StopIteration


@polyfills(itertools.filterfalse)
class FilterFalse(Filter):
    __slots__ = ()

    def __next__(self) -> Any:
        for item in self.items:
            if not (item if self.function is None else self.function(item)):
                return item
        raise StopIteration


@polyfills(itertools.starmap)
class StarMap(BuiltinIterator):
    __slots__ = ("arguments", "function")

    def __init__(self, function: Callable[..., Any], iterable: Iterable[Any], /) -> None:
        self.function, self.arguments = function, iter(iterable)

    def __next__(self) -> Any:
        arguments = tuple(next(self.arguments))  # `*` has other words for what is not iterable
        return self.function(*arguments)


class _WhileTrue(BuiltinIterator):
    __slots__ = ("has_held", "items", "predicate")

    def __init__(self, predicate: Callable[[Any], Any], iterable: Iterable[Any], /) -> None:
        self.predicate, self.items, self.has_held = predicate, iter(iterable), True


@polyfills(itertools.takewhile)
class TakeWhile(_WhileTrue):
    __slots__ = ()

    def __next__(self) -> Any:
        if self.has_held:
            if self.predicate(item := next(self.items)):
                return item
            self.has_held = False
        raise StopIteration


@polyfills(itertools.dropwhile)
class DropWhile(_WhileTrue):
    __slots__ = ()

    def __next__(self) -> Any:
        for item in self.items:
            if not (self.has_held and self.predicate(item)):
                self.has_held = False
                return item
        raise StopIteration


@polyfills(itertools.accumulate)
class Accumulate(BuiltinIterator):
    __slots__ = ("function", "is_initial_due", "items", "total")

    def __init__(self, iterable: Iterable[Any], func: Any = None, *, initial: Any = None) -> None:
        self.function, self.items = func, iter(iterable)
        self.is_initial_due = initial is not None
        self.total = MISSING if initial is None else initial

    def __next__(self) -> Any:
        if self.is_initial_due:
            self.is_initial_due = False
            return self.total
        item, total = next(self.items), self.total
        if total is not MISSING:
            item = total + item if self.function is None else self.function(total, item)
        self.total = item
        return item


class CallsUntil(BuiltinIterator):
    """`iter(function, sentinel)`."""

    __slots__ = ("function", "has_ended", "sentinel")

    def __init__(self, function: Callable[[], Any], sentinel: Any) -> None:
        if not callable(function):
            refused_call(iter, None, None)
        self.function, self.sentinel, self.has_ended = function, sentinel, False

    def __next__(self) -> Any:
        if not self.has_ended:
            try:
                item = self.function()
            except StopIteration:
                pass
            else:
                if not same_or_equal(self.sentinel, item):
                    return item
            self.has_ended = True
        raise StopIteration

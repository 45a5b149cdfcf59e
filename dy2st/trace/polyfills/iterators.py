"""Iterators. They are classes and not generators, so that every trip starts from one place."""

from __future__ import annotations

import operator
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType
from typing import Any, Self

import numpy as np

from dy2st.read.intrinsics import has_special_method
from dy2st.trace.polyfills.containers import left_to_python, refused_call
from dy2st.trace.polyfills.registry import polyfills


class BuiltinIterator:
    __slots__ = ()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        raise NotImplementedError


class RangeIterator(BuiltinIterator):
    __slots__ = ("next", "step", "stop")

    next: int
    step: int
    stop: int

    def __next__(self) -> int:
        value = self.next
        if value < self.stop if self.step > 0 else value > self.stop:
            self.next = value + self.step
            return value
        raise StopIteration


class SequenceIterator(BuiltinIterator):
    __slots__ = ("next", "sequence")

    next: int
    sequence: Any

    def __next__(self) -> Any:
        position = self.next
        if position < len(self.sequence):
            self.next = position + 1
            return self.sequence[position]
        if type(self.sequence) is list:
            self.sequence = ()  # it stays at its end, even if the list grows
        raise StopIteration


class WatchfulIterator(SequenceIterator):
    """For the items of a container that must keep its size."""

    __slots__ = ("complaint", "container", "size")

    def __init__(self, container: Any, items: Any, complaint: str) -> None:
        self.sequence, self.next = items, 0
        self.container, self.size, self.complaint = container, len(container), complaint

    def __next__(self) -> Any:
        if len(self.container) != self.size:
            raise RuntimeError(self.complaint)
        return SequenceIterator.__next__(self)


class ReversedIterator(BuiltinIterator):
    __slots__ = ("positions", "sequence")

    def __init__(self, sequence: Any) -> None:
        self.sequence = sequence
        self.positions = iter(range(len(sequence) - 1, -1, -1))

    def __next__(self) -> Any:
        position = next(self.positions)
        if type(self.sequence) is list and position >= len(self.sequence):
            self.positions = iter(())
            raise StopIteration
        return self.sequence[position]


class DictIterator(BuiltinIterator):
    __slots__ = ("keys", "mapping", "size", "view")

    def __init__(self, mapping: Any, view: str) -> None:
        self.mapping, self.view = mapping, view
        self.keys, self.size = iter(tuple(keys_of(mapping))), dict.__len__(mapping)

    def __next__(self) -> Any:
        if dict.__len__(self.mapping) != self.size:
            kind = "OrderedDict mutated" if isinstance(self.mapping, OrderedDict) else _RESIZED
            raise RuntimeError(f"{kind} during iteration")
        key = next(self.keys)
        if self.view == "keys":
            return key
        value = dict.__getitem__(self.mapping, key)
        return value if self.view == "values" else (key, value)


_RESIZED = "dictionary changed size"


def keys_of(mapping: Any) -> Any:
    return (OrderedDict if isinstance(mapping, OrderedDict) else dict).keys(mapping)


@polyfills(enumerate)
class Enumerate(BuiltinIterator):
    __slots__ = ("count", "items")

    def __init__(self, iterable: Iterable[Any], start: int = 0) -> None:
        self.items, self.count = iter(iterable), operator.index(start)

    def __next__(self) -> tuple[int, Any]:
        pair = self.count, next(self.items)
        self.count += 1
        return pair


@polyfills(zip)
class Zip(BuiltinIterator):
    __slots__ = ("iterators", "strict")

    def __init__(self, *iterables: Iterable[Any], strict: bool = False) -> None:
        self.iterators, self.strict = _each(iter, iterables), strict

    def __next__(self) -> tuple[Any, ...]:
        if not self.iterators:
            raise StopIteration
        return _next_in_step(self.iterators, 0) if self.strict else _each(next, self.iterators)


def _each(function: Callable[[Any], Any], items: tuple[Any, ...]) -> tuple[Any, ...]:
    """Halving keeps the calls shallow, and costs capture less than a loop does."""
    if len(items) > 1:
        half = len(items) // 2
        return _each(function, items[:half]) + _each(function, items[half:])
    return (function(items[0]),) if items else ()


def _next_in_step(iterators: tuple[Iterator[Any], ...], position: int) -> tuple[Any, ...]:
    if position == len(iterators):
        return ()
    try:
        item = next(iterators[position])
    except StopIteration:
        pass
    else:
        return (item, *_next_in_step(iterators, position + 1))
    if position:
        raise _uneven(position, "shorter")
    for other in range(1, len(iterators)):
        for _ in iterators[other]:
            raise _uneven(other, "longer")
    raise StopIteration


def _uneven(position: int, how: str) -> ValueError:
    earlier = " 1" if position == 1 else f"s 1-{position}"
    return ValueError(f"zip() argument {position + 1} is {how} than argument{earlier}")


@polyfills(reversed)
def reverse(sequence: Any, /) -> Any:
    cls = type(sequence)
    if cls is range:
        step = sequence.step
        last = sequence.start + (len(sequence) - 1) * step
        return iter(range(last, sequence.start - step, -step))
    if cls in _UNINDEXED:
        return ReversedIterator(tuple(sequence))
    if cls is not list and cls is not deque and has_special_method(sequence, "__reversed__"):
        return cls.__reversed__(sequence)
    if cls is set:  # which `refused_call` cannot pass on
        raise TypeError("'set' object is not reversible")
    has_items = has_special_method(sequence, "__getitem__")
    if not (has_items and has_special_method(sequence, "__len__")):
        return refused_call(reversed, sequence)
    if isinstance(sequence, _INDEXED) or type(cls.__getitem__) is FunctionType:
        return ReversedIterator(sequence)
    return left_to_python(lambda: reversed(sequence))  # in C, it need not be a sequence's


_INDEXED = (list, tuple, str, bytes, deque, np.ndarray)
_UNINDEXED = frozenset(
    type(view)
    for mapping in (dict[str, int](), OrderedDict[str, int]())
    for view in (mapping, mapping.keys(), mapping.values(), mapping.items())
)


def items_until_index_error(sequence: Any) -> Iterator[Any]:
    position = 0
    while True:
        try:
            item = sequence[position]
        except (IndexError, StopIteration):
            return
        yield item
        position += 1

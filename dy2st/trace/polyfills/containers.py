"""Methods of lists, tuples and ranges that compare items or consume iterators."""

from __future__ import annotations

import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from dy2st.read.intrinsics import has_special_method
from dy2st.trace.polyfills.registry import polyfills


def same_or_equal(left: Any, right: Any) -> bool:
    return left is right or bool(left == right)


@polyfills(list)
def make_list(iterable: Iterable[Any], /) -> list[Any]:
    items: list[Any] = []
    extend(items, iterable)
    return items


@polyfills(tuple)
def make_tuple(iterable: Iterable[Any], /) -> tuple[Any, ...]:
    iterator = iter(iterable)
    if not is_short(iterator):
        return tuple(list(iterator))  # noqa: C414
    items: tuple[Any, ...] = ()
    for item in iterator:
        items += (item,)
    return items


def is_short(iterator: Iterator[Any]) -> bool:
    """Whether capture knows it to give few items. For real values either answer will do."""
    return False


@polyfills(list.extend)
def extend(items: list[Any], iterable: Iterable[Any], /) -> None:
    for item in items[:] if iterable is items else iterable:
        items.append(item)


@polyfills(list.__iadd__, deque.__iadd__)
def extend_in_place(items: list[Any], iterable: Iterable[Any], /) -> list[Any]:
    items.extend(iterable)
    return items


@polyfills(list.__contains__, tuple.__contains__, deque.__contains__)
def contains(items: Iterable[Any], wanted: Any, /) -> bool:
    for item in items:  # noqa: SIM110
        if same_or_equal(item, wanted):
            return True
    return False


def array_contains(array: Any, wanted: Any) -> bool:
    return bool((array == wanted).any())


@polyfills(list.count, tuple.count, deque.count)
def count(items: Any, wanted: Any, /) -> int:
    found = 0
    for item in items:
        found += same_or_equal(item, wanted)
    return found


@polyfills(list.index, tuple.index)
def index(items: Any, wanted: Any, start: int = 0, stop: int | None = None, /) -> int:
    for position in range(len(items))[start:stop]:
        if same_or_equal(items[position], wanted):
            return position
    last = len(items) if stop is None else stop
    return int(refused_call(type(items).index, items, wanted, start, last))


@polyfills(list.remove, deque.remove)
def remove(items: list[Any], wanted: Any, /) -> None:
    for position in range(len(items)):
        if same_or_equal(items[position], wanted):
            del items[position]
            return
    refused_call(type(items).remove, items, wanted)


def refused_call(method: Callable[..., Any], *arguments: Any) -> Any:
    """Makes the call again, for Python's own error."""
    return method(*arguments)


def left_to_python(call: Callable[[], Any]) -> Any:
    """A graph break, for the arguments that a polyfill does not cover."""
    return call()


@polyfills(list.sort)
def sort(items: list[Any], /, *, key: Any = None, reverse: bool = False) -> None:
    items[:] = sorted(items, key=key, reverse=reverse)


def _lexicographic(cls: Any, compare: Callable[[Any, Any], Any]) -> None:
    is_equality = compare in (operator.eq, operator.ne)

    @polyfills(getattr(cls, f"__{compare.__name__}__"))
    def comparison(left: Any, right: Any, /) -> Any:
        if not isinstance(right, cls):
            return NotImplemented
        if not is_equality or len(left) == len(right) or _items_may_show(left, right):
            for position in range(min(len(left), len(right))):
                if not same_or_equal(left[position], right[position]):
                    if is_equality:
                        return compare is operator.ne
                    return compare(left[position], right[position])
        return compare(len(left), len(right))


def _items_may_show(left: Any, right: Any) -> bool:
    """Tuples compare them even if their lengths differ."""
    return isinstance(left, tuple) and not all(_is_basic_index(item) for item in (*left, *right))


def _is_basic_index(item: Any) -> bool:
    """To compare two of these has no effect, and cannot fail."""
    if type(item) is slice:
        return all(_is_basic_index(bound) for bound in (item.start, item.stop, item.step))
    return item is None or item is Ellipsis or type(item) is int or type(item) is range


for _compare in (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge):
    _lexicographic(list, _compare)
    _lexicographic(tuple, _compare)


@polyfills(range.__getitem__)
def range_item(numbers: range, key: Any, /) -> Any:
    start, step = numbers.start, numbers.step
    if type(key) is slice:
        first, last, stride = slice_indices(key, len(numbers))
        return range(start + first * step, start + last * step, stride * step)
    if not has_special_method(key, "__index__"):
        return left_to_python(lambda: numbers[key])
    position = operator.index(key)
    if position < 0:
        position += len(numbers)
    if not 0 <= position < len(numbers):
        raise IndexError("range object index out of range")
    return start + position * step


@polyfills(slice.indices)
def slice_indices(key: slice, size: int, /) -> tuple[int, int, int]:
    step = 1 if key.step is None else operator.index(key.step)
    if step == 0:
        raise ValueError("slice step cannot be zero")
    low, high = (0, size) if step > 0 else (-1, size - 1)
    start, stop = (low, high) if step > 0 else (high, low)
    return _bound(key.start, start, size, low, high), _bound(key.stop, stop, size, low, high), step


def _bound(given: Any, default: int, size: int, low: int, high: int) -> int:
    if given is None:
        return default
    position = operator.index(given)
    return max(position + size, low) if position < 0 else min(position, high)


@polyfills(range.__contains__)
def range_contains(numbers: range, value: Any, /) -> bool:
    if type(value) is not int:
        return contains(numbers, value)
    position, remainder = divmod(value - numbers.start, numbers.step)
    return remainder == 0 and 0 <= position < len(numbers)

"""`functools`, `itertools`, `math` and `operator`."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from dy2st.read.intrinsics import has_special_method
from dy2st.trace.polyfills.containers import refused_call
from dy2st.trace.polyfills.iterators import BuiltinIterator
from dy2st.trace.polyfills.registry import MISSING, polyfills


@polyfills(functools.reduce)
def reduce(function: Any, iterable: Iterable[Any], /, initial: Any = MISSING) -> Any:
    items = iter(iterable)
    result = next(items, MISSING) if initial is MISSING else initial
    if result is MISSING:
        return refused_call(functools.reduce, function, ())
    for item in items:
        result = function(result, item)
    return result


@polyfills(functools.cached_property.__get__)
def cached_value(descriptor: Any, instance: Any, owner: Any = None) -> Any:
    if instance is None:
        return descriptor
    value = instance.__dict__[descriptor.attrname] = descriptor.func(instance)
    return value


@polyfills(math.prod)
def product_of(iterable: Iterable[Any], /, *, start: Any = 1) -> Any:
    return reduce(operator.mul, iterable, start)


@polyfills(operator.call)
def call(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    return function(*arguments, **keywords)


@polyfills(operator.itemgetter)
def item_getter(key: Any, /, *more: Any) -> Callable[[Any], Any]:
    if more:
        return lambda subject: tuple(subject[each] for each in (key, *more))
    return lambda subject: subject[key]


@polyfills(operator.attrgetter)
def attribute_getter(path: str, /, *more: str) -> Callable[[Any], Any]:
    if more:
        return lambda subject: tuple(attribute_getter(each)(subject) for each in (path, *more))
    return lambda subject: reduce(getattr, path.split("."), subject)


@polyfills(operator.methodcaller)
def method_caller(name: str, /, *arguments: Any, **keywords: Any) -> Callable[[Any], Any]:
    return lambda subject: getattr(subject, name)(*arguments, **keywords)


@polyfills(itertools.count)
class Count(BuiltinIterator):
    __slots__ = ("next", "step")

    def __init__(self, start: Any = 0, step: Any = 1) -> None:
        self.next, self.step = start, step

    def __next__(self) -> Any:
        value = self.next
        self.next = value + self.step
        return value


@polyfills(itertools.repeat)
def repeat(object: Any, times: Any = MISSING) -> Iterator[Any]:
    return (object for _ in (Count() if times is MISSING else range(times)))


@polyfills(itertools.chain)
def chain(*iterables: Iterable[Any]) -> Iterator[Any]:
    return flatten(iterables)


@polyfills(itertools.chain.from_iterable)
def flatten(iterables: Iterable[Iterable[Any]], /) -> Iterator[Any]:
    return (item for iterable in iterables for item in iterable)


@polyfills(itertools.cycle)
def cycle(iterable: Iterable[Any], /) -> Iterator[Any]:
    seen = []
    for item in iterable:
        seen.append(item)
        yield item
    while seen:
        for item in seen:
            yield item


@polyfills(itertools.pairwise)
def pairwise(iterable: Iterable[Any], /) -> Iterator[tuple[Any, Any]]:
    previous = MISSING
    for item in iterable:
        if previous is not MISSING:
            yield previous, item
        previous = item


@polyfills(itertools.islice)
def islice(iterable: Iterable[Any], /, *bounds: int | None) -> Iterator[Any]:
    if not all(each is None or _is_an_index(each) for each in bounds):
        refused_call(itertools.islice, (), *bounds)
    window = slice(*[each if each is None else operator.index(each) for each in bounds])
    start, stop = window.start or 0, window.stop
    step = 1 if window.step is None else window.step
    if start < 0 or step < 1 or (stop is not None and stop < 0):
        refused_call(itertools.islice, (), *bounds)
    positions = Count() if stop is None else range(max(start, stop))
    # The position comes first, so that no item is taken beyond the last.
    pairs = zip(positions, iterable, strict=False)
    return (item for at, item in pairs if at >= start and (at - start) % step == 0)


def _is_an_index(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 0 and value.dtype.kind in "iu"
    return has_special_method(value, "__index__")


@polyfills(itertools.compress)
def compress(data: Iterable[Any], selectors: Iterable[Any]) -> Iterator[Any]:
    return (item for item, selected in zip(data, selectors, strict=False) if selected)


@polyfills(itertools.zip_longest)
def zip_longest(*iterables: Iterable[Any], fillvalue: Any = None) -> Iterator[tuple[Any, ...]]:
    iterators = tuple(map(iter, iterables))
    while True:
        items = tuple(next(iterator, MISSING) for iterator in iterators)
        if all(item is MISSING for item in items):
            return
        yield tuple(fillvalue if item is MISSING else item for item in items)


def _pool(iterable: Iterable[Any]) -> Any:
    """A range stays one, so that a loop over it stays a loop."""
    return iterable if type(iterable) is range else list(iterable)


@polyfills(itertools.product)
def product(*iterables: Iterable[Any], repeat: int = 1) -> Iterator[tuple[Any, ...]]:
    return _product(tuple(map(_pool, iterables)) * repeat)


def _product(pools: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
    if not pools:
        yield ()
        return
    for first in pools[0]:
        for rest in _product(pools[1:]):
            yield (first, *rest)


@polyfills(itertools.combinations)
def combinations(iterable: Iterable[Any], r: int) -> Iterator[tuple[Any, ...]]:
    if r < 0:
        raise ValueError("r must be non-negative")
    return _combinations(_pool(iterable), 0, r, 1)


def _combinations(pool: Any, start: int, count: int, gap: int) -> Iterator[tuple[Any, ...]]:
    if count == 0:
        yield ()
        return
    for position in range(start, len(pool)):
        for rest in _combinations(pool, position + gap, count - 1, gap):
            yield (pool[position], *rest)


@polyfills(itertools.combinations_with_replacement)
def multisets(iterable: Iterable[Any], r: int) -> Iterator[tuple[Any, ...]]:
    if r < 0:
        raise ValueError("r must be non-negative")
    return _combinations(_pool(iterable), 0, r, 0)


@polyfills(itertools.permutations)
def permutations(iterable: Iterable[Any], r: int | None = None) -> Iterator[tuple[Any, ...]]:
    pool = tuple(iterable)
    if r is not None and r < 0:
        raise ValueError("r must be non-negative")
    return _permutations(pool, len(pool) if r is None else r)


def _permutations(pool: tuple[Any, ...], count: int) -> Iterator[tuple[Any, ...]]:
    if count == 0:
        yield ()
        return
    for position in range(len(pool)):
        for rest in _permutations(pool[:position] + pool[position + 1 :], count - 1):
            yield (pool[position], *rest)

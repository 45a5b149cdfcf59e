"""Tuples and lists. Python's own methods do the work, on a copy that holds the traced items."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.host import holds_stand_in, host
from dy2st.numpy_api.indexing import length
from dy2st.numpy_api.numbers import as_index
from dy2st.numpy_api.traced import Traced, TracedList
from dy2st.read import intrinsics
from dy2st.trace import growing_lists, limits
from dy2st.trace.models.iteration import static_items
from dy2st.trace.models.registry import DECLINED, models
from dy2st.trace.polyfills import builtin_functions
from dy2st.trace.tracer import Raised, TailCall, Tracer
from dy2st.trace.values import Items, Ref, class_of
from dy2st_ops.library.host import Effect
from dy2st_ops.types import number


def _items(tracer: Tracer, sequence: Any) -> tuple[Any, ...] | TracedList:
    sequence = tracer.resolve(sequence)
    return tracer.items(sequence) if isinstance(sequence, Ref) else tuple(sequence)


def _like(tracer: Tracer, sequence: Any, items: Any) -> Any:
    return tracer.new(list, Items(items)) if isinstance(tracer.resolve(sequence), Ref) else items


def _as_run_time(tracer: Tracer, items: tuple[Any, ...] | TracedList) -> TracedList:
    if isinstance(items, TracedList):
        return items
    return growing_lists.from_items(tuple(_holdable(tracer, item) for item in items))


def _holdable(tracer: Tracer, item: Any) -> Any:
    item = tracer.resolve(item)
    return tuple(_holdable(tracer, part) for part in item) if type(item) is tuple else item


def _key(tracer: Tracer, key: Any, count: int) -> int | slice:
    key = tracer.resolve(key)
    if isinstance(key, slice):
        return slice(*map(tracer.key, (key.start, key.stop, key.step)))
    return tracer.position(as_index(tracer.reveal(key)), count)


def _python(method: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return method(*arguments)
    except (IndexError, ValueError) as error:
        raise Raised(error) from None


def _edit(tracer: Tracer, ref: Any, method: Callable[..., Any], *arguments: Any) -> Any:
    ref = tracer.resolve(ref)
    known: Any = tracer.items(ref)
    items = list(known)
    result = _python(method, items, *arguments)
    tracer.write(ref, Items(tuple(items)))
    return result


@models(intrinsics.build_tuple)
def build_tuple(tracer: Tracer, /, *items: Any) -> tuple[Any, ...]:
    return items


@models(intrinsics.build_list)
def build_list(tracer: Tracer, /, *items: Any) -> Ref:
    return tracer.new_list(items)


@models(slice)
def build_slice(tracer: Tracer, /, *bounds: Any) -> slice:
    return slice(*bounds)


@models(intrinsics.build_string)
def build_string(tracer: Tracer, /, *parts: Any) -> Any:
    texts = [*map(tracer.resolve, parts)]
    return host(str.join, ["", texts], returns=str) if holds_stand_in(texts) else "".join(texts)


@models(list, list.copy)
def make_list(tracer: Tracer, iterable: Any = (), /) -> Any:
    if (items := static_items(tracer, iterable)) is not None:
        return tracer.new_list(items)
    if class_of(tracer.resolve(iterable)) is list:
        return get_item(tracer, iterable, slice(None))
    return DECLINED


@models(list.__len__, tuple.__len__)
def sequence_length(tracer: Tracer, sequence: Any, /) -> Any:
    return length(_items(tracer, sequence))


@models(list.__getitem__, tuple.__getitem__)
def get_item(tracer: Tracer, sequence: Any, key: Any, /) -> Any:
    items = _items(tracer, sequence)
    if isinstance(items, TracedList):
        key = tracer.reveal(key)
        if isinstance(key, slice):
            return _like(tracer, sequence, growing_lists.derived(items, operator.getitem, key))
        return growing_lists.take(items, operator.getitem, key)
    key = _key(tracer, key, len(items))
    if isinstance(key, slice):
        return _like(tracer, sequence, _python(operator.getitem, items, key))
    is_list = isinstance(tracer.resolve(sequence), Ref)
    return _python(operator.getitem, list(items) if is_list else items, key)


@models(list.__setitem__)
def set_item(tracer: Tracer, ref: Any, key: Any, value: Any, /) -> Any:
    items = _items(tracer, ref)
    if isinstance(items, TracedList):
        if isinstance(key := tracer.reveal(key), slice):
            raise Unsupported("a slice is assigned in a list that grew at run time")
        changed = growing_lists.put(items, operator.setitem, key, _holdable(tracer, value))
        return tracer.write(tracer.resolve(ref), Items(changed))
    key = _key(tracer, key, len(items))
    if isinstance(key, slice) and (value := static_items(tracer, value)) is None:
        raise Unsupported("a slice of a list is assigned from an iterator", "make it a list")
    return _edit(tracer, ref, list.__setitem__, key, value)


@models(list.__delitem__)
def delete_item(tracer: Tracer, ref: Any, key: Any, /) -> Any:
    items = _items(tracer, ref)
    if isinstance(items, TracedList):
        return _host_edit(items, operator.delitem, tracer.reveal(key))
    return _edit(tracer, ref, list.__delitem__, _key(tracer, key, len(items)))


def _host_edit(items: TracedList, function: Callable[..., Any], *arguments: Any) -> Any:
    return host(function, [items, *arguments], returns=None, effect=Effect.WRITES_FIRST)


@models(list.append)
def append(tracer: Tracer, ref: Any, item: Any, /) -> None:
    """An outside list is not read for this, so its length may differ from call to call."""
    ref = tracer.resolve(ref)
    held = tracer.list_contents(ref)
    if isinstance(held.contents, TracedList):
        longer: Any = growing_lists.append(held.contents, _holdable(tracer, item))
    else:
        longer = (*held.contents, item)
    tracer.write(ref, Items(longer, held.appended))


@models(list.extend)
def extend(tracer: Tracer, ref: Any, iterable: Any, /) -> Any:
    if (items := static_items(tracer, iterable)) is None:
        return DECLINED
    for item in items:
        append(tracer, ref, item)
    return None


@models(list.insert)
def insert(tracer: Tracer, ref: Any, position: Any, item: Any, /) -> Any:
    items = _items(tracer, ref)
    if isinstance(items, TracedList):
        where, item = tracer.reveal(position), _holdable(tracer, item)
        changed = growing_lists.put(items, list.insert, where, item)
        return tracer.write(tracer.resolve(ref), Items(changed))
    return _edit(tracer, ref, list.insert, tracer.key(position), item)


@models(list.pop)
def pop(tracer: Tracer, ref: Any, position: Any = -1, /) -> Any:
    items = _items(tracer, ref)
    if isinstance(items, TracedList):
        where = tracer.reveal(position)
        return growing_lists.take(items, list.pop, where, effect=Effect.ORDERED)
    return _edit(tracer, ref, list.pop, _key(tracer, position, len(items)))


def _rearrange(method: Callable[..., Any], tracer: Tracer, ref: Any, /) -> Any:
    items = _items(tracer, ref)
    return _host_edit(items, method) if isinstance(items, Traced) else _edit(tracer, ref, method)


for _method in (list.reverse, list.clear):
    models(_method)(functools.partial(_rearrange, _method))


@models(list.__add__, tuple.__add__)
def concatenate(tracer: Tracer, left: Any, right: Any, /) -> Any:
    kind = list if isinstance(tracer.resolve(left), Ref) else tuple
    if not issubclass(class_of(tracer.resolve(right)), kind):
        return NotImplemented
    first, second = _items(tracer, left), _items(tracer, right)
    if isinstance(first, tuple) and isinstance(second, tuple):
        return _like(tracer, left, first + second)
    head, tail = _as_run_time(tracer, first), _as_run_time(tracer, second)
    joined = growing_lists.derived(head, operator.add, tail)
    kinds = growing_lists.united((*head.kinds, *tail.kinds))
    return _like(tracer, left, TracedList(joined.value, kinds))


@models(list.__mul__, list.__rmul__, tuple.__mul__, tuple.__rmul__)
def repeat(tracer: Tracer, sequence: Any, times: Any, /) -> Any:
    items, times = _items(tracer, sequence), as_index(tracer.reveal(times))
    if isinstance(items, tuple):
        is_table = isinstance(tracer.resolve(sequence), Ref) and all(map(_is_number, items))
        if not is_table or not isinstance(times, Traced):
            times = operator.index(times)
            if len(items) * times <= limits.CONTAINER_ITEMS:
                return _like(tracer, sequence, items * times)
        if not isinstance(tracer.resolve(sequence), Ref):
            raise Unsupported(f"a tuple has more than {limits.CONTAINER_ITEMS} items")
    repeated = growing_lists.derived(_as_run_time(tracer, items), operator.mul, times)
    return _like(tracer, sequence, repeated)


def _is_number(item: Any) -> bool:
    return class_of(item) in (bool, int, float, complex)


@models(list.__imul__)
def repeat_in_place(tracer: Tracer, ref: Any, times: Any, /) -> Any:
    if isinstance(_items(tracer, ref), TracedList):
        raise Unsupported("a list that grew at run time is repeated in place")
    _edit(tracer, ref, list.__imul__, tracer.key(times))
    return ref


@models(builtin_functions.sorting_order)
def sorting_order(tracer: Tracer, keys: Any, reverse: Any, /) -> Any:
    """Python's own sort decides, so that NaN and ties fall as they do in eager code."""
    function = builtin_functions.sorting_order
    arguments = [tracer.reveal(keys), tracer.key(reverse)]
    if isinstance(arguments[0], TracedList):
        order = host(function, arguments, returns=object)
        return tracer.adopt(TracedList(order.value, (growing_lists.kind_of_type(number(int)),)))
    count = len(arguments[0])
    if count < 2:
        return tracer.new_list(range(count))
    if not holds_stand_in(arguments):
        return tracer.adopt(function(*arguments))
    return tracer.adopt(host(function, arguments, returns=[int] * count))


@models(str.join)
def join(tracer: Tracer, separator: Any, texts: Any, /) -> Any:
    if class_of(tracer.resolve(texts)) in (list, tuple):
        return DECLINED
    return TailCall(builtin_functions.join, (separator, texts))

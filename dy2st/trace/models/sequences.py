"""Tuples and lists. Python's own methods do the work, on a copy that holds the traced items."""

from __future__ import annotations

import functools
import operator
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.host import holds_stand_in, host
from dy2st.numpy_api.indexing import length
from dy2st.numpy_api.numbers import as_index
from dy2st.numpy_api.traced import COMPARISONS, Traced, TracedList, check
from dy2st.read import intrinsics
from dy2st.trace import growing_lists, item_kinds, limits
from dy2st.trace.enum_hooks import refusing_hooks
from dy2st.trace.models.iteration import pinned_items, require_iterable, static_items
from dy2st.trace.models.lookup import class_attribute
from dy2st.trace.models.registry import DECLINED, models
from dy2st.trace.polyfills import builtin_functions, deques, protocols
from dy2st.trace.tracer import NotConcrete, Raised, TailCall, Tracer
from dy2st.trace.values import SEQUENCES, Items, Ref, as_data, class_of


def _items(tracer: Tracer, sequence: Any) -> tuple[Any, ...] | TracedList:
    sequence = tracer.resolve(sequence)
    return tracer.items(sequence) if isinstance(sequence, Ref) else tuple(tuple.__iter__(sequence))


def _like(tracer: Tracer, sequence: Any, items: Any) -> Any:
    cls = _kind(tracer, sequence)
    return items if cls is tuple and isinstance(items, tuple) else tracer.new(cls, Items(items))


def _kind(tracer: Tracer, sequence: Any) -> type:
    return tuple if issubclass(class_of(tracer.resolve(sequence)), tuple) else list


def _as_class_of(tracer: Tracer, sequence: Any, items: tuple[Any, ...]) -> Any:
    """So that an error names the right class."""
    sequence = tracer.resolve(sequence)
    return items if issubclass(class_of(sequence), tuple) else sequence.cls(items)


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
    _replace_items(tracer, ref, tuple(items))
    return result


def _replace_items(tracer: Tracer, ref: Any, items: tuple[Any, ...] | TracedList) -> None:
    ref = tracer.resolve(ref)
    tracer.write(ref, replace(tracer.list_contents(ref), contents=items, appended=False))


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
    return _copied(tracer, list, iterable)


@models(tuple)
def make_tuple(tracer: Tracer, iterable: Any = (), /) -> Any:
    if (copied := _copied(tracer, tuple, iterable)) is not DECLINED:
        return copied
    if (items := pinned_items(tracer, iterable)) is not None:
        return items
    require_iterable(tracer, iterable)
    return DECLINED


def _copied(tracer: Tracer, cls: type, iterable: Any) -> Any:
    """A new sequence from one whose length is known only at run time."""
    ref = tracer.resolve(iterable)
    items = tracer.items(ref) if isinstance(ref, Ref) and ref.cls in SEQUENCES else None
    if not isinstance(items, TracedList):
        return DECLINED
    return tracer.new(cls, Items(growing_lists.derived(items, list.copy)))


@models(list.__len__, tuple.__len__, deque.__len__)
def sequence_length(tracer: Tracer, sequence: Any, /) -> Any:
    return length(_items(tracer, sequence))


@models(list.__getitem__, tuple.__getitem__)
def get_item(tracer: Tracer, sequence: Any, key: Any, /) -> Any:
    items = _items(tracer, sequence)
    if isinstance(items, tuple):
        try:
            key = _key(tracer, key, len(items))
        except NotConcrete as needed:
            if needed.obstacles <= tracer.counters and len(items) <= limits.PICKED_ITEMS:
                raise
            if not _are_numbers(tracer, items):
                raise
            items = growing_lists.as_real(tracer, items)
        else:
            found = _python(operator.getitem, _as_class_of(tracer, sequence, items), key)
            return _like(tracer, sequence, tuple(found)) if isinstance(key, slice) else found
    if isinstance(key := tracer.reveal(key), slice):
        return _like(tracer, sequence, growing_lists.derived(items, operator.getitem, key))
    return growing_lists.take(tracer, items, as_index(key))


def _are_numbers(tracer: Tracer, items: Iterable[Any]) -> bool:
    classes = (class_of(tracer.resolve(as_data(item))) for item in items)
    return all(issubclass(cls, int | float | complex | np.number) for cls in classes)


@models(list.__setitem__)
def set_item(tracer: Tracer, ref: Any, key: Any, value: Any, /) -> Any:
    items = _items(tracer, ref)
    if isinstance(items, tuple):
        try:
            key = _key(tracer, key, len(items))
        except NotConcrete:
            if len(items) <= limits.PICKED_ITEMS or not _are_numbers(tracer, items):
                raise
            items = growing_lists.as_real(tracer, items)
    if isinstance(items, TracedList):
        if isinstance(key := tracer.reveal(key), slice):
            raise Unsupported("a slice is assigned in a list that grew at run time")
        changed = growing_lists.put(tracer, items, operator.setitem, key, value)
        return _replace_items(tracer, ref, changed)
    if isinstance(key, slice):
        if (given := pinned_items(tracer, value)) is None:
            return TailCall(protocols.with_items, (list.__setitem__, (ref, key), value))
        value = given
    return _edit(tracer, ref, list.__setitem__, key, value)


@models(list.__delitem__)
def delete_item(tracer: Tracer, ref: Any, key: Any, /) -> Any:
    items = _items(tracer, ref)
    if isinstance(items, TracedList):
        return _edit_real(tracer, ref, operator.delitem, tracer.reveal(key))
    return _edit(tracer, ref, list.__delitem__, _key(tracer, key, len(items)))


def _edit_real(tracer: Tracer, ref: Any, function: Callable[..., Any], *arguments: Any) -> None:
    items: Any = _items(tracer, ref)
    growing_lists.edit(items, function, *arguments)
    _replace_items(tracer, ref, items)  # so that it counts as written


@models(list.append)
def append(tracer: Tracer, ref: Any, item: Any, /) -> None:
    """An outside list is not read for this, so its length may differ from call to call."""
    ref = tracer.resolve(ref)
    held = tracer.list_contents(ref)
    if isinstance(held.contents, TracedList):
        longer: Any = growing_lists.append(tracer, held.contents, item)
    else:
        longer = (*held.contents, item)
    tracer.write(ref, replace(held, contents=longer))


@models(list.extend)
def extend(tracer: Tracer, ref: Any, iterable: Any, /) -> Any:
    if (items := static_items(tracer, iterable)) is None:
        require_iterable(tracer, iterable)
        return DECLINED
    ref = tracer.resolve(ref)
    held = tracer.list_contents(ref)
    if isinstance(held.contents, tuple):
        return tracer.write(ref, replace(held, contents=held.contents + items))
    more = growing_lists.as_real(tracer, items)
    growing_lists.edit(held.contents, list.extend, more)
    longer = TracedList(held.contents.value, item_kinds.united((*held.contents.kinds, *more.kinds)))
    return tracer.write(ref, replace(held, contents=longer))


@models(tuple.__contains__, tuple.count, tuple.index)
@models(*(getattr(tuple, f"__{name}__") for name in COMPARISONS))
def past_hooks(tracer: Tracer, /, *operands: Any) -> Any:
    """In C these go past the hooks of a subclass, which their polyfills would call."""
    for cls in (class_of(tracer.resolve(each)) for each in operands[:2]):
        hooks = ("__iter__", "__getitem__", "__len__") if issubclass(cls, tuple) else ()
        if any(class_attribute(tracer, cls, name) is not vars(tuple)[name] for name in hooks):
            raise Unsupported(f"a `{cls.__name__}` is searched or compared as a plain tuple")
    return DECLINED


@models(list.insert)
def insert(tracer: Tracer, ref: Any, position: Any, item: Any, /) -> Any:
    items = _items(tracer, ref)
    if isinstance(items, TracedList):
        changed = growing_lists.put(tracer, items, list.insert, tracer.reveal(position), item)
        return _replace_items(tracer, ref, changed)
    return _edit(tracer, ref, list.insert, tracer.key(position), item)


@models(list.pop)
def pop(tracer: Tracer, ref: Any, position: Any = -1, /) -> Any:
    items = _items(tracer, ref)
    if isinstance(items, TracedList):
        item = get_item(tracer, ref, as_index(tracer.reveal(position)))
        delete_item(tracer, ref, position)
        return item
    return _edit(tracer, ref, list.pop, _key(tracer, position, len(items)))


def _rearrange(method: Callable[..., Any], tracer: Tracer, ref: Any, /) -> Any:
    is_real = isinstance(_items(tracer, ref), TracedList)
    return _edit_real(tracer, ref, method) if is_real else _edit(tracer, ref, method)


for _method in (list.reverse, list.clear):
    models(_method)(functools.partial(_rearrange, _method))


@models(deques.empty)
def new_deque(tracer: Tracer, maxlen: Any, /) -> Ref:
    return tracer.new(deque, Items((), maxlen=deques.empty(tracer.key(maxlen)).maxlen))


def _by_position(
    model: Callable[..., Any], tracer: Tracer, ref: Any, at: Any, /, *item: Any
) -> Any:
    return model(tracer, ref, as_index(tracer.reveal(at)), *item)


models(deque.__getitem__)(functools.partial(_by_position, get_item))
models(deque.__setitem__)(functools.partial(_by_position, set_item))
models(deque.__delitem__)(functools.partial(_by_position, delete_item))
models(deque.reverse)(functools.partial(_rearrange, list.reverse))
models(deque.clear)(functools.partial(_rearrange, list.clear))


@models(deque.insert)
def insert_into_deque(tracer: Tracer, ref: Any, position: Any, item: Any, /) -> Any:
    if (maxlen := tracer.list_contents(tracer.resolve(ref)).maxlen) is not None:
        check(sequence_length(tracer, ref) < maxlen, "the deque is full", IndexError)
    return insert(tracer, ref, position, item)


@models(list.__add__, tuple.__add__)
def concatenate(tracer: Tracer, left: Any, right: Any, /) -> Any:
    if not issubclass(class_of(tracer.resolve(right)), _kind(tracer, left)):
        return NotImplemented
    first, second = _items(tracer, left), _items(tracer, right)
    if isinstance(first, tuple) and isinstance(second, tuple):
        return _like(tracer, left, first + second)
    head, tail = growing_lists.as_real(tracer, first), growing_lists.as_real(tracer, second)
    joined = growing_lists.derived(head, operator.add, tail)
    kinds = item_kinds.united((*head.kinds, *tail.kinds))
    return _like(tracer, left, TracedList(joined.value, kinds))


@models(list.__mul__, list.__rmul__, tuple.__mul__, tuple.__rmul__)
def repeat(tracer: Tracer, sequence: Any, times: Any, /) -> Any:
    items, times = _items(tracer, sequence), as_index(tracer.reveal(times))
    if isinstance(items, tuple):
        may_grow = isinstance(times, Traced) and isinstance(tracer.resolve(sequence), Ref)
        if not (may_grow and _are_numbers(tracer, (item for item in items if item is not None))):
            times = operator.index(times)
            if len(items) * times <= limits.CONTAINER_ITEMS:
                return _like(tracer, sequence, items * times)
        if not isinstance(tracer.resolve(sequence), Ref):
            raise Unsupported(f"a tuple has more than {limits.CONTAINER_ITEMS} items")
    repeated = growing_lists.derived(growing_lists.as_real(tracer, items), operator.mul, times)
    return _like(tracer, sequence, repeated)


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
        return tracer.adopt(TracedList(order.value, (item_kinds.kind_of(0),)))
    count = len(arguments[0])
    if count < 2:
        return tracer.new_list(range(count))
    if not holds_stand_in(arguments):
        with refusing_hooks(arguments):
            return tracer.adopt(function(*arguments))
    return tracer.adopt(host(function, arguments, returns=[int] * count))


@models(str.join)
def join(tracer: Tracer, separator: Any, texts: Any, /) -> Any:
    if class_of(tracer.resolve(texts)) in (list, tuple):
        return DECLINED
    require_iterable(tracer, texts)
    return TailCall(builtin_functions.join, (separator, texts))

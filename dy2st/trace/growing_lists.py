"""Lists whose length is known only at run time are real lists, and values in the IR."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.host import host
from dy2st.numpy_api.traced import Traced, TracedList, TracedObject, apply, lift
from dy2st.trace.values import Choice, Source, is_constant
from dy2st_ops.library.host import Append, Effect, Pack, Unknown
from dy2st_ops.types import Array, Number, Object, Type, map_sizes, type_of


def can_hold(item: Any) -> bool:
    """Whether an item is a value. An object with an identity must stay in the tracer's heap."""
    if type(item) is tuple:
        return all(map(can_hold, item))
    if isinstance(item, Traced):
        return True
    is_text = item is None or type(item) in (str, bytes)
    return is_constant(item) and (is_text or type_of(item) != Object())


def kind_of(item: Any) -> Any:
    if isinstance(item, tuple):
        return tuple(map(kind_of, item))
    return kind_of_type(item.value.type if isinstance(item, Traced) else type_of(item))


def kind_of_type(type_: Type) -> Any:
    return None if isinstance(type_, Object) else map_sizes(type_, lambda _: 0)


def kinds_of(items: tuple[Any, ...] | TracedList) -> tuple[Any, ...]:
    return items.kinds if isinstance(items, TracedList) else united(map(kind_of, items))


def united(kinds: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(kinds))


def packed(item: Any, kind: type = tuple) -> Any:
    assert not isinstance(item, Source | Choice)
    return apply(Pack(kind), *map(packed, item)) if isinstance(item, tuple) else item


def from_items(items: tuple[Any, ...]) -> TracedList:
    return TracedList(packed(_held(items), list).value, kinds_of(items))


def append(items: TracedList, item: Any) -> TracedList:
    apply(Append(), items, packed(_held(item)))
    return TracedList(items.value, united((*items.kinds, kind_of(item))))


def put(items: TracedList, function: Any, position: Any, item: Any) -> TracedList:
    """Give the list an item, by `function(items, position, item)`."""
    host(function, [items, position, _held(item)], returns=None, effect=Effect.WRITES_FIRST)
    return TracedList(items.value, united((*items.kinds, kind_of(item))))


def _held(item: Any) -> Any:
    if not can_hold(item):
        raise Unsupported("a list that grows at run time is given more than numbers and arrays")
    return item


def take(items: TracedList, function: Any, *arguments: Any, effect: Effect = Effect.SHARES) -> Any:
    """One item, which `function(items, *arguments)` gives."""
    if len(items.kinds) != 1:
        raise Unsupported("a list that grew at run time is read, and its items differ in type")
    unknowns = map(Unknown, range(1 << 16))

    def result(kind: Any) -> Any:
        if kind is None:
            raise Unsupported("a list that grew at run time is read, and holds objects")
        if isinstance(kind, tuple):
            return tuple(map(result, kind))
        if isinstance(kind, Array):
            return replace(kind, shape=tuple(next(unknowns) for _ in kind.shape))  # type: ignore[misc]
        return kind.kind if isinstance(kind, Number) else kind

    return host(function, [items, *arguments], returns=result(*items.kinds), effect=effect)


def derived(items: TracedList, function: Any, *arguments: Any) -> TracedList:
    """A new list of the same kinds, which `function(items, *arguments)` gives."""
    made: TracedObject = host(function, [items, *arguments], returns=object, effect=Effect.SHARES)
    return TracedList(lift(made), items.kinds)

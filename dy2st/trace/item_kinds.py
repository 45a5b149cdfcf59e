"""What capture knows about the items of a list that exists only at run time.

A kind is a type, a tuple of kinds, a `Known` constant or a `Boxed` object. None is the kind of an
item about which nothing is known. Kinds are predictions: each item is checked when it is read.
"""

from __future__ import annotations

import enum
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.host import host
from dy2st.numpy_api.traced import Traced, TracedList, check, class_of
from dy2st.trace.enum_hooks import refusal_of_enum
from dy2st_ops.op import Failure
from dy2st_ops.records import record
from dy2st_ops.types import Object, family, map_sizes, type_of

_VALUES = (int, float, complex, str, np.ndarray, np.generic, type(None), enum.Enum, type)


@record()
class Known:
    value: Any


@record()
class Boxed:
    """A string, a named tuple, a dict or an instance, with a kind for each of its `keys`; or a
    list, with the kinds of all its items."""

    cls: type
    keys: tuple[Any, ...] = ()
    parts: tuple[Any, ...] = ()


class Mark(enum.Enum):
    """Stands among the kinds of a list."""

    SHARED = enum.auto()  # another list holds this one, so it may be changed by another name
    FOREIGN = enum.auto()  # it came from outside, and its objects may be in the heap as well


def kind_of(item: Any) -> Any:
    """For a value that has no identity, be it real or traced."""
    cls = class_of(item)
    if refusal_of_enum(cls):
        return None
    if isinstance(item, tuple):
        parts = tuple(map(kind_of, item))
        return parts if cls is tuple else Boxed(cls, tuple(range(len(item))), parts)
    if item is None or isinstance(item, enum.Enum | type):
        return Known(item)
    type_ = item.value.type if isinstance(item, Traced) else type_of(item)
    if isinstance(type_, Object):
        return Boxed(str) if cls is str else None
    return map_sizes(type_, lambda _: 0)


def kinds_of(items: Sequence[Any] | TracedList) -> tuple[Any, ...]:
    return items.kinds if isinstance(items, TracedList) else united(map(kind_of, items))


def united(kinds: Iterable[Any]) -> tuple[Any, ...]:
    """Each kind once, and all lists as one kind."""
    found = dict.fromkeys(kinds)
    lists = [kind for kind in found if isinstance(kind, Boxed) and kind.cls is list]
    if len(lists) < 2:
        return tuple(found)
    parts = united(part for kind in lists for part in kind.parts)
    return (*(kind for kind in found if kind not in lists), Boxed(list, (), parts))


def is_immutable_kind(kind: Any) -> bool:
    if isinstance(kind, Boxed):
        return issubclass(kind.cls, tuple | str) and is_immutable_kind(kind.parts)
    return all(map(is_immutable_kind, kind)) if isinstance(kind, tuple) else kind is not None


def for_composites(items: TracedList) -> TracedList:
    """With the kinds that NumPy tells apart: types, tuples for sequences, and None."""
    kinds = united(_as_data(kind) for kind in items.kinds if not isinstance(kind, Mark))
    return TracedList(items.value, (None,) if items.kinds and not kinds else kinds)


def check_holds_no_objects(items: TracedList) -> None:
    """A list from outside may hold an object whose pending writes NumPy would not see."""
    if Mark.FOREIGN in items.kinds:
        check(host(_are_values, [items], returns=bool), "a list has an item of an unforeseen kind")


def _are_values(items: Iterable[Any]) -> bool:
    others = [cls for cls in set(map(type, items)) if not issubclass(cls, _VALUES)]
    if not all(issubclass(cls, tuple) for cls in others):
        return False
    return not others or _are_values([x for row in items if isinstance(row, tuple) for x in row])


def _as_data(kind: Any) -> Any:
    if isinstance(kind, tuple):
        return tuple(_as_data(part) for part in kind if not isinstance(part, Mark))
    if not isinstance(kind, Boxed):
        return None if isinstance(kind, Known) else kind
    if not issubclass(kind.cls, tuple) and kind.cls not in (list, dict, str):
        raise Unsupported(f"an object of class `{kind.cls.__name__}` is used as data")
    parts = _as_data(kind.parts)
    return parts if issubclass(kind.cls, tuple | list) else None


def part_of(owner: Any, key: Any) -> Any:
    """An item of a container, or a field of an instance, past any hook of its class."""
    if isinstance(owner, tuple):
        return tuple.__getitem__(owner, key)
    return owner[key] if type(owner) in (list, dict) else object.__getattribute__(owner, key)


def position_of_kind(owner: Any, key: Any, kinds: Sequence[Any]) -> int:
    item = part_of(owner, key)
    for position, kind in enumerate(kinds):
        if _is_of_kind(item, kind):
            return position
    raise Failure("a list has an item of an unforeseen kind")


def _is_of_kind(item: Any, kind: Any) -> bool:
    if isinstance(kind, Known):
        return item is kind.value
    if isinstance(kind, tuple):
        is_alike = type(item) is tuple and len(item) == len(kind)
        return is_alike and all(map(_is_of_kind, item, kind))
    if not isinstance(kind, Boxed):
        return kind is not None and family(type_of(item)) == family(kind)
    if type(item) is not kind.cls or (isinstance(item, dict) and tuple(item) != kind.keys):
        return False
    parts = (part_of(item, key) for key in kind.keys)
    return all(map(_is_of_kind, parts, kind.parts))

"""Methods of dicts and sets. Those of `dict` go past the hooks of a subclass, as they do in C."""

from __future__ import annotations

import collections
import itertools
import operator
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from dy2st.trace.polyfills.containers import contains, refused_call, same_or_equal
from dy2st.trace.polyfills.registry import MISSING, polyfills

_Split = Callable[[Any, int], Any]


@polyfills(dict)
def make_dict(other: Any = (), /, **keywords: Any) -> dict[Any, Any]:
    mapping: dict[Any, Any] = {}
    dict.update(mapping, other, **keywords)
    return mapping


@polyfills(dict.__init__)
def initialise(mapping: Any, other: Any = (), /, **keywords: Any) -> None:
    dict.update(mapping, other, **keywords)


@polyfills(defaultdict.__init__)
def initialise_defaults(mapping: Any, factory: Any = None, /, *other: Any, **keywords: Any) -> None:
    if factory is not None and not callable(factory):
        raise TypeError("first argument must be callable or None")
    object.__setattr__(mapping, "default_factory", factory)
    dict.update(mapping, *other, **keywords)


@polyfills(defaultdict.__missing__)
def missing(mapping: Any, key: Any, /) -> Any:
    if mapping.default_factory is None:
        raise KeyError(key)
    value = mapping[key] = mapping.default_factory()
    return value


@polyfills(dict.update)
def update(mapping: Any, other: Any = (), /, **keywords: Any) -> None:
    _update(dict.__setitem__, _pair_for_dict, mapping, other, keywords)


@polyfills(OrderedDict.__init__, OrderedDict.update)
def update_in_order(mapping: Any, other: Any = (), /, **keywords: Any) -> None:
    _update(operator.setitem, _pair_for_ordered_dict, mapping, other, keywords)


def _update(
    store: Callable[..., Any], split: _Split, mapping: Any, other: Any, keywords: dict[str, Any]
) -> None:
    if hasattr(other, "keys"):
        for key in other.keys():  # noqa: SIM118
            store(mapping, key, other[key])
    else:
        for position, item in enumerate(other):
            store(mapping, *split(item, position))
    for key, value in keywords.items():
        store(mapping, key, value)


def _pair_for_dict(item: Any, position: int) -> Any:
    try:
        parts = tuple(item)
    except TypeError:
        parts = None
    if parts is None or len(parts) != 2:
        good_pairs = [(None, None)] * position  # the error counts them
        return refused_call(dict, (*good_pairs, parts))
    return parts


def _pair_for_ordered_dict(item: Any, position: int) -> Any:
    parts = tuple(itertools.islice(item, 3))
    return parts if len(parts) == 2 else refused_call(OrderedDict, (parts,))


@polyfills(dict.copy)
def copy_dict(mapping: Any, /) -> Any:
    return dict(mapping)


@polyfills(OrderedDict.copy)
def copy_in_order(mapping: Any, /) -> Any:
    return type(mapping)(mapping)


@polyfills(defaultdict.copy)
def copy_with_defaults(mapping: Any, /) -> Any:
    return type(mapping)(mapping.default_factory, mapping)


@polyfills(dict.fromkeys)
def from_keys(keys: Iterable[Any], value: Any = None, /) -> dict[Any, Any]:
    return {key: value for key in keys}  # noqa: C420


@polyfills(dict.setdefault)
def set_default(mapping: Any, key: Any, default: Any = None, /) -> Any:
    if not dict.__contains__(mapping, key):
        dict.__setitem__(mapping, key, default)
    return dict.get(mapping, key)


@polyfills(OrderedDict.setdefault)
def set_default_in_order(mapping: Any, key: Any, default: Any = None) -> Any:
    if key in mapping:
        return mapping[key]
    mapping[key] = default
    return default


def _removals(base: Any) -> None:
    @polyfills(base.pop)
    def pop(mapping: Any, key: Any, default: Any = MISSING, /) -> Any:
        value = dict.get(mapping, key, MISSING)
        if value is not MISSING:
            base.__delitem__(mapping, key)
            return value
        if default is MISSING:
            raise KeyError(key)
        return default

    @polyfills(base.popitem)
    def pop_item(mapping: Any, /, last: bool = True) -> Any:
        keys = tuple(base.keys(mapping))
        if not keys:
            return refused_call(base.popitem, mapping)
        key = keys[-1 if last else 0]
        return key, pop(mapping, key)

    @polyfills(base.clear)
    def clear(mapping: Any, /) -> None:
        for key in tuple(base.keys(mapping)):
            base.__delitem__(mapping, key)


_removals(dict)
_removals(OrderedDict)


@polyfills(OrderedDict.move_to_end)
def move_to_end(mapping: Any, /, key: Any, last: bool = True) -> None:
    OrderedDict.__setitem__(mapping, key, OrderedDict.pop(mapping, key))
    for other in () if last else tuple(OrderedDict.keys(mapping))[:-1]:
        move_to_end(mapping, other)


@polyfills(dict.__or__)
def merged(mapping: Any, other: Any, /) -> Any:
    return {**mapping, **other} if isinstance(other, dict) else NotImplemented


@polyfills(dict.__ior__)
def merge_in_place(mapping: Any, other: Any, /) -> Any:
    dict.update(mapping, other)
    return mapping


@polyfills(dict.__eq__)
def equal_dicts(left: Any, right: Any, /) -> Any:
    if not isinstance(right, dict):
        return NotImplemented
    if dict.__len__(left) != dict.__len__(right):
        return False
    pairs = ((value, dict.get(right, key, MISSING)) for key, value in dict.items(left))
    return all(other is not MISSING and same_or_equal(value, other) for value, other in pairs)


def view_contains(mapping: Any, view: str, wanted: Any) -> bool:
    """A key is looked up, which is not the same as being compared with each."""
    if view == "values":
        return contains(dict.values(mapping), wanted)
    if view == "keys":
        return dict.__contains__(mapping, wanted)
    if not isinstance(wanted, tuple) or len(wanted) != 2:
        return False
    value = dict.get(mapping, wanted[0], MISSING)
    return value is not MISSING and same_or_equal(value, wanted[1])


@polyfills(dict.__ne__)
def unequal_dicts(left: Any, right: Any, /) -> Any:
    return not equal_dicts(left, right) if isinstance(right, dict) else NotImplemented


@polyfills(vars(collections)["_count_elements"])
def count_elements(counts: Any, iterable: Iterable[Any], /) -> None:
    for item in iterable:
        counts[item] = counts.get(item, 0) + 1


@polyfills(set)
def make_set(iterable: Iterable[Any] = (), /) -> set[Any]:
    return {item for item in iterable}  # noqa: C416


@polyfills(frozenset)
def make_frozenset(iterable: Iterable[Any], /) -> frozenset[Any]:
    return frozenset(tuple(iterable))


@polyfills(set.update)
def add_all(members: set[Any], /, *iterables: Iterable[Any]) -> None:
    for iterable in iterables:
        for item in iterable:
            members.add(item)


@polyfills(set.difference_update)
def discard_all(members: set[Any], /, *iterables: Iterable[Any]) -> None:
    for iterable in iterables:
        for item in tuple(iterable):
            members.discard(item)


@polyfills(set.intersection_update)
def keep_only(members: set[Any], /, *iterables: Iterable[Any]) -> None:
    common = set.intersection(members, *iterables)  # of 1 and 1.0, this decides which stays
    clear_set(members)
    add_all(members, common)


@polyfills(set.symmetric_difference_update)
def toggle_all(members: set[Any], iterable: Iterable[Any], /) -> None:
    for item in set(iterable):
        (members.discard if item in members else members.add)(item)


@polyfills(set.clear)
def clear_set(members: set[Any], /) -> None:
    discard_all(members, members)


def _in_place(special_method: Any, method: Callable[..., None]) -> None:
    @polyfills(special_method)
    def operate(members: set[Any], other: Any, /) -> Any:
        if not isinstance(other, (set, frozenset)):
            return NotImplemented
        method(members, other)
        return members


_in_place(set.__ior__, add_all)
_in_place(set.__isub__, discard_all)
_in_place(set.__iand__, keep_only)
_in_place(set.__ixor__, toggle_all)


_Keys: Any = type({}.keys())
_Items: Any = type({}.items())


@polyfills(_Keys.__and__)
def common_keys(keys: Any, other: Any, /) -> Any:
    """Of equal members, as 1 and 1.0 are, the result has those of the side that Python walks."""
    is_no_smaller_set = type(other) is set and len(keys) <= len(other)
    is_larger_view = isinstance(other, (_Keys, _Items)) and len(keys) < len(other)
    if is_no_smaller_set or is_larger_view:
        keys, other = other, keys
    return {item for item in other if item in keys}


@polyfills(_Keys.isdisjoint)
def has_none_of(keys: Any, other: Any, /) -> bool:
    is_a_set = type(other) in (set, frozenset) or isinstance(other, (_Keys, _Items))
    if is_a_set and len(keys) < len(other):
        keys, other = other, keys
    return not any(item in keys for item in other)


def _on_keys(name: str, is_comparison: bool) -> None:
    @polyfills(getattr(_Keys, name))
    def operate(keys: Any, other: Any, /) -> Any:
        if is_comparison and not isinstance(other, (set, frozenset, type(keys))):
            return NotImplemented
        return getattr(set(keys), name)(set(other))


for _name in ("__or__", "__sub__", "__xor__"):
    _on_keys(_name, is_comparison=False)
for _name in ("__eq__", "__ne__", "__le__", "__lt__", "__ge__", "__gt__"):
    _on_keys(_name, is_comparison=True)

"""The state that a call starts from, and the facts about the state that it leaves."""

from __future__ import annotations

import collections
import itertools
import operator
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dy2st.read.flow import UNBOUND
from dy2st.verification.places import Place, RandomState, contents_of, parts_of
from dy2st.verification.reach import Reach

MEMORY_OF = "the memory of "

_NUMBERS = (bool, int, float, complex, np.number, np.bool_)
_MOST_OVERLAP_WORK = 10_000


@dataclass(frozen=True, slots=True)
class Fact:
    """What is at a path: a kind, such as the name of a type, and an array or a plain value."""

    kind: str
    value: Any = None


Facts = dict[str, Fact]


class Snapshot:
    """Calls run on the real objects, so that identity, overlap and strides are the user's own."""

    def __init__(self, roots: Mapping[str, Any]) -> None:
        self.reach = Reach(roots)
        self._places = self.reach.places
        self.saved = [place.read() for place in self._places]

    def contents(self) -> list[Any]:
        """What the places hold now. One that has not changed gives the saved copy itself."""
        return [
            saved if _holds(place, saved) else place.read()
            for place, saved in zip(self._places, self.saved, strict=True)
        ]

    def restore(self, contents: list[Any] | None = None) -> None:
        for place, wanted in zip(self._places, contents or self.saved, strict=True):
            if not _holds(place, wanted):
                place.write(wanted)

    def facts(self, result: Any) -> Facts:
        describer = _Describer(self._places)
        describer.add("result", result)
        for place, contents in zip(self._places, self.contents(), strict=True):
            if place.owner is None:
                describer.add(place.path, contents)
            else:
                describer.add_contents(place.path, place.owner, contents)
        return describer.finish()


def _holds(place: Place, saved: Any) -> bool:
    if isinstance(place.owner, np.ndarray):
        return _same_bits(place.owner, saved)
    now = place.read()
    if place.owner is None:
        return now is saved
    if isinstance(now, RandomState | frozenset | bytes):
        return bool(now == saved)
    if isinstance(now, dict):
        now, saved = [*now, *now.values()], [*saved, *saved.values()]
    return len(now) == len(saved) and all(map(operator.is_, now, saved))


def _same_bits(array: Any, saved: Any) -> bool:
    if array.shape != saved.shape:
        return False
    if type(array) is np.ndarray and array.dtype.kind in "biuf" and array.itemsize <= 8:
        bits = f"u{array.itemsize}"
        return np.array_equal(array.view(bits), saved.view(bits))
    return bool(array.tobytes() == saved.tobytes())


class _Describer:
    """An object is described at the first path that leads to it. The other paths name that one."""

    def __init__(self, places: list[Place]) -> None:
        owned = [place for place in places if place.owner is not None]
        self._facts: Facts = {}
        self._known = {id(place.owner): (place.path, place.owner) for place in owned}
        self._old_arrays = {p.path: p.owner for p in owned if isinstance(p.owner, np.ndarray)}
        self._new_arrays: dict[str, Any] = {}
        self._pending: collections.deque[tuple[str, Any]] = collections.deque()

    def add(self, path: str, value: Any) -> None:
        self._pending.append((path, value))
        self._drain()

    def add_contents(self, path: str, owner: Any, contents: Any) -> None:
        self._describe_contents(path, type(owner).__name__, contents)
        self._drain()

    def finish(self) -> Facts:
        for path, others in self._overlaps():
            self._facts[MEMORY_OF + path] = Fact("memory", others)
        return self._facts

    def _drain(self) -> None:
        while self._pending:
            self._describe(*self._pending.popleft())

    def _describe(self, path: str, value: Any) -> None:
        kind = type(value).__name__
        if id(value) in self._known:
            first, _ = self._known[id(value)]
            if first != path:
                self._state(path, Fact(f"the object `{first}`"))
        elif place := contents_of(value, path):
            self._known[id(value)] = (path, value)
            if isinstance(value, np.ndarray):
                self._new_arrays[path] = value
                kind = kind if value.flags.writeable else f"read-only {kind}"
            self._describe_contents(path, kind, place.read())
        elif isinstance(value, tuple):
            self._describe_contents(path, kind, value)
        elif isinstance(value, _NUMBERS):
            self._state(path, Fact(kind, np.array(value)))
        elif value is not UNBOUND:
            self._state(path, Fact(kind, _identity_of(value)))

    def _describe_contents(self, path: str, kind: str, contents: Any) -> None:
        if isinstance(contents, np.ma.MaskedArray):
            self._state(f"{path}.mask", Fact("mask", np.ma.getmaskarray(contents)))
            self._state(path, Fact(kind, contents.filled(0)))
        elif isinstance(contents, np.ndarray) and contents.dtype.hasobject:
            self._state(path, Fact(kind, f"of shape {contents.shape}"))
            self._pending += parts_of(list(contents.flat), f"{path}.flat")
        elif isinstance(contents, list) and _are_numbers_of_one_type(contents):
            self._state(path, Fact(f"{kind} of {type(contents[0]).__name__}", np.array(contents)))
        elif isinstance(contents, dict | list | tuple):
            is_keyed = isinstance(contents, dict)
            outline = f"keyed by {list(contents)}" if is_keyed else f"of length {len(contents)}"
            self._state(path, Fact(kind, outline))
            self._pending += parts_of(contents, path)
        else:
            self._state(path, Fact(kind, contents))

    def _state(self, path: str, fact: Fact) -> None:
        while path in self._facts:  # two functions can use one name
            path += "'"
        self._facts[path] = fact

    def _overlaps(self) -> Iterator[tuple[str, str]]:
        """For each new array, the earlier ones that it shares memory with."""
        by_owner: dict[int, list[tuple[str, Any]]] = collections.defaultdict(list)
        for path, array in itertools.chain(self._old_arrays.items(), self._new_arrays.items()):
            relatives = by_owner[id(owner_of(array))]
            if path in self._new_arrays:
                shared = [f"`{name}`" for name, other in relatives[:64] if _overlap(array, other)]
                yield path, f"shared with {', '.join(shared)}" if shared else "its own"
            relatives.append((path, array))


def _are_numbers_of_one_type(items: list[Any]) -> bool:
    return len(set(map(type, items))) == 1 and isinstance(items[0], _NUMBERS)


def _identity_of(value: Any) -> Any:
    """What stands for an object that cannot be looked into."""
    if callable(value) and hasattr(value, "__qualname__"):
        return value.__qualname__
    return None if getattr(type(value), "__eq__", None) is object.__eq__ else value


def owner_of(array: Any) -> Any:
    while (base := getattr(array, "base", None)) is not None:
        array = base
    return array


def _overlap(one: Any, other: Any) -> bool:
    try:
        return bool(np.shares_memory(one, other, max_work=_MOST_OVERLAP_WORK))  # type: ignore
    except np.exceptions.TooHardError:
        return True

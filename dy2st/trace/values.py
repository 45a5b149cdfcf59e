"""What a register holds during capture.

A constant is itself, and a run-time value is a `Traced`. Tuples and slices are real ones that hold
such values. The rest is here.
"""

from __future__ import annotations

import collections
import enum
import functools
import types
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dy2st.numpy_api.traced import Traced, TracedList
from dy2st.read.flow import BlockIndex, Flow


@dataclass(frozen=True, slots=True, eq=False)
class Source:
    """A place outside the function. As a value, it stands for what is there and is not yet read."""

    variable: str  # that holds it in the entry's code
    path: str  # as the user would write it
    trusted: bool = False  # it belongs to dy2st, and needs no guard


@dataclass(frozen=True, slots=True, eq=False)
class Ref:
    """An object with an identity. Its contents are in a state's heap, or behind its source."""

    cls: type
    source: Source | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Choice:
    """One of several values of different types: `options[tag]`, where `tag` is a run-time int."""

    tag: Any
    options: tuple[Any, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Compound:
    """An immutable builtin object that `make(*parts)` would give."""

    make: Callable[..., Any]
    parts: tuple[Any, ...]


def make_partial(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return functools.partial(function, *arguments, **keywords)


COMPOUND_CLASSES: dict[Callable[..., Any], type] = {
    types.MethodType: types.MethodType,
    getattr: types.BuiltinMethodType,
    super: super,
    range: range,
    make_partial: functools.partial,
    np.vectorize: np.vectorize,
    **{
        getattr(cls, name): type(getattr(cls(), name)())
        for cls in (dict, collections.OrderedDict)
        for name in ("keys", "values", "items")
    },
}
COMPOUND_FIELDS: dict[Callable[..., Any], tuple[str, ...]] = {
    types.MethodType: ("__func__", "__self__"),
    range: ("start", "stop", "step"),
    make_partial: ("func", "args", "keywords"),
}


@dataclass(frozen=True, slots=True)
class Trail:
    """A traceback: the instructions that an exception has passed, innermost first."""

    places: tuple[tuple[Flow, BlockIndex, int], ...]


class Untouched(enum.Enum):
    """In a record of an outside object: this path has not written the entry."""

    UNTOUCHED = enum.auto()


UNTOUCHED = Untouched.UNTOUCHED


@dataclass(frozen=True, slots=True, eq=False)
class Record:
    """The items of a dict or a set, or the fields of another object.

    For an outside object it has only what was written, and the keys that were ever `removed`.
    """

    entries: Mapping[Any, Any] = field(default_factory=dict)
    removed: frozenset[Any] = frozenset()


@dataclass(frozen=True, slots=True, eq=False)
class Items:
    """The contents of a list. With `appended`, they follow the unread ones of an outside list."""

    contents: tuple[Any, ...] | TracedList
    appended: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Suspension:
    """The contents of a generator. It has no frame while it runs, nor once it has finished."""

    frame: Any
    started: bool = False
    running: bool = False

    @property
    def must_be_closed(self) -> bool:
        """Whether it stands inside a `try`, which dropping the generator would run."""
        if self.frame is None or not self.started:
            return False
        return self.frame.flow.blocks[self.frame.block].handler is not None


FINISHED = Suspension(None, started=True)


class Transparent:
    """A wrapper that capture looks through, to its `__wrapped__`."""

    __slots__ = ()


def class_of(value: Any) -> type:
    if isinstance(value, Traced | Ref):
        return value.cls
    if isinstance(value, Compound):
        return COMPOUND_CLASSES[value.make]
    return types.TracebackType if isinstance(value, Trail) else type(value)


def parts_of(value: Any) -> Sequence[Any]:
    """The values inside an immutable one."""
    if isinstance(value, tuple):
        return value
    if isinstance(value, slice):
        return value.start, value.stop, value.step
    if isinstance(value, Choice):
        return value.tag, *value.options
    return value.parts if isinstance(value, Compound) else ()


def with_parts(value: tuple[Any, ...] | slice | Compound, parts: Sequence[Any]) -> Any:
    if isinstance(value, tuple):
        return tuple.__new__(type(value), parts)
    return slice(*parts) if isinstance(value, slice) else Compound(value.make, tuple(parts))


def is_constant(value: Any) -> bool:
    if isinstance(value, Traced | Ref | Source | Choice | Compound | Trail | list | dict | set):
        return False
    return all(map(is_constant, parts_of(value)))


def constant_key(value: Any) -> object:
    """Equal for two constants only if nothing tells them apart."""
    if isinstance(value, float | complex | np.generic | range):
        return type(value), repr(value)
    if isinstance(value, int | str | bytes | np.dtype | Trail):
        return type(value), value
    return id(value)

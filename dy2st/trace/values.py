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
from dataclasses import field
from typing import Any, TypeAlias

import numpy as np

from dy2st import evaluate
from dy2st.evaluate.stand_ins import add_traceback_entry
from dy2st.numpy_api.traced import Traced, TracedList
from dy2st.read.flow import UNBOUND, BlockIndex, Flow, Register
from dy2st.read.intrinsics import inherited
from dy2st_ops.library.numbers import is_named_nan
from dy2st_ops.records import record

Place: TypeAlias = tuple[int, BlockIndex, int]  # of an instruction: its flow's id, block and index


@record(eq=False)
class Source:
    """A place outside the function. As a value, it stands for what is there and is not yet read."""

    variable: str  # that holds it in the entry's code
    path: str  # as the user would write it
    trusted: bool = False  # it belongs to dy2st, and needs no guard


@record(eq=False)
class Ref:
    """An object with an identity. Its contents are in a state's heap, or behind its source."""

    cls: type
    source: Source | None = None
    makers: frozenset[Place] = frozenset()  # the user's calls that made an imitation or a generator
    imitates_a_builtin: bool = False  # a polyfill made it


@record(eq=False)
class Choice:
    """One of several values of different types: `options[tag]`, where `tag` is a run-time int."""

    tag: Any
    options: tuple[Any, ...]


@record(eq=False)
class Compound:
    """An immutable builtin object that `make(*parts)` would give."""

    make: Callable[..., Any]
    parts: tuple[Any, ...]


def make_partial(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """It holds `keywords` itself, which an exit may fill later."""
    made: Any = functools.partial(function)
    made.__setstate__((function, arguments, keywords, None))
    return made


COMPOUND_CLASSES: dict[Callable[..., Any], type] = {
    types.MethodType: types.MethodType,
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


@record()
class Trail:
    """The instructions that an exception has passed, innermost first. As a `Compound`'s `make`,
    it adds them to a traceback."""

    places: tuple[tuple[Flow, BlockIndex, int], ...]

    def __call__(self, earlier: types.TracebackType | None) -> types.TracebackType | None:
        carrier = BaseException().with_traceback(earlier)
        for flow, block, index in self.places:
            add_traceback_entry(carrier, evaluate.Frame(flow, {}, [], block, index))
        return carrier.__traceback__


class Untouched(enum.Enum):
    """In a record of an outside object: this path has not written the entry."""

    UNTOUCHED = enum.auto()


UNTOUCHED = Untouched.UNTOUCHED


@record()
class Field:
    """The key of an attribute in the record of a dict or a set, apart from those of its items."""

    name: str


# The entry of a record whose object exists in the program already, because a list there holds it.
REAL = Field("")


def field_key(cls: type, name: str) -> str | Field:
    return Field(name) if issubclass(cls, dict | set) else name


@record(eq=False)
class Record:
    """The items of a dict or a set, or the fields of another object.

    For an outside object it has only what was written, and the keys that were ever `removed`.
    """

    entries: Mapping[Any, Any] = field(default_factory=dict)
    removed: frozenset[Any] = frozenset()


SEQUENCES = (list, collections.deque, tuple)  # a tuple only if its length is not known


@record(eq=False)
class Items:
    """The contents of a sequence. With `appended`, they follow unread ones from outside."""

    contents: tuple[Any, ...] | TracedList
    appended: bool = False
    maxlen: int | None = None


@record()
class Pause:
    """Where a generator stands. As a `Compound`'s `make`, it gives the generator's frame."""

    flow: Flow
    block: BlockIndex
    index: int
    live: tuple[Register, ...]
    has_started: bool

    def __call__(self, namespace: Any, handled: Any, *values: Any) -> evaluate.Frame:
        registers = [UNBOUND] * len(self.flow.register_names)
        for register, value in zip(self.live, values, strict=True):
            registers[register] = value
        return evaluate.Frame(self.flow, namespace, registers, self.block, self.index, handled)


class Transparent:
    """A wrapper that capture looks through, to its `__wrapped__`."""

    __slots__ = ()


def as_data(value: Any) -> Any:
    """Of a choice between a float and named NaNs, that float: it is NaN where they are chosen."""
    options = value.options if isinstance(value, Choice) else ()
    others = [option for option in options if not is_named_nan(option)]
    is_float = len(others) == 1 and isinstance(others[0], Traced) and class_of(*others) is float
    return others[0] if is_float else value


def class_of(value: Any) -> type:
    if isinstance(value, Traced | Ref):
        return value.cls
    if not isinstance(value, Compound):
        return type(value)
    if value.make is getattr:
        return _class_of_method(*value.parts)
    return types.TracebackType if isinstance(value.make, Trail) else COMPOUND_CLASSES[value.make]


def _class_of_method(owner: Any, name: str) -> type:
    """Only methods of one class are merged, and only the builtin kind has an unread owner."""
    found = inherited(class_of(options_of(owner)[0]), name)
    if isinstance(found, types.WrapperDescriptorType):
        return types.MethodWrapperType
    return types.MethodType if hasattr(found, "__code__") else types.BuiltinMethodType


def is_compared_by_identity(value: Any) -> bool:
    """Of a `Compound`, that an equal copy would not do."""
    return isinstance(value, Compound) and value.make in (make_partial, np.vectorize, super)


def is_imitation(value: Any) -> bool:
    return isinstance(value, Ref) and value.imitates_a_builtin


def parts_of(value: Any) -> Sequence[Any]:
    """The values inside an immutable one."""
    if isinstance(value, tuple):
        return value if type(value) is tuple else tuple.__getitem__(value, slice(None))
    if isinstance(value, slice):
        return value.start, value.stop, value.step
    if isinstance(value, Choice):
        return value.tag, *value.options
    return value.parts if isinstance(value, Compound) else ()


def options_of(value: Any) -> Sequence[Any]:
    return value.options if isinstance(value, Choice) else (value,)


def with_parts(value: tuple[Any, ...] | slice | Compound, parts: Sequence[Any]) -> Any:
    if isinstance(value, tuple):
        return tuple.__new__(type(value), parts)
    return slice(*parts) if isinstance(value, slice) else Compound(value.make, tuple(parts))


def is_constant(value: Any) -> bool:
    if isinstance(value, Traced | Ref | Source | Choice | Compound | list | dict | set):
        return False
    return all(map(is_constant, parts_of(value)))


def constant_key(value: Any) -> object:
    """Equal for two constants only if nothing tells them apart."""
    if isinstance(value, float | complex | np.generic | range) and not is_named_nan(value):
        return type(value), repr(value)
    if isinstance(value, int | str | bytes | np.dtype):
        return type(value), value
    return id(value)

"""Binary operators on objects go to special methods, in Python's order.

They are declined for numbers, arrays and text, which the composites know.
"""

from __future__ import annotations

import collections
import enum
import functools
import operator
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array
from dy2st.numpy_api.numbers import to_float
from dy2st.numpy_api.traced import (
    BINARY_OPERATORS,
    COMPARISONS,
    Traced,
    TracedArray,
)
from dy2st.read.flow import UNBOUND
from dy2st.trace.enum_hooks import has_hook
from dy2st.trace.libraries import builtin_base, is_immutable
from dy2st.trace.models.classes import is_same
from dy2st.trace.models.lookup import BUILTIN_METHODS, class_attribute, is_object, special_method
from dy2st.trace.models.registry import DECLINED, models
from dy2st.trace.polyfills import protocols
from dy2st.trace.tracer import TailCall, Tracer
from dy2st.trace.values import as_data, class_of

_REFLECTED = {"lt": "gt", "le": "ge", "eq": "eq", "ne": "ne", "gt": "lt", "ge": "le"}
_SEQUENCES = (list, tuple, range)
_DATA = (int, float, complex, str, bytes)
_JOINABLE = (list, tuple, str, bytes, bytearray, collections.deque)
_JOINING_OR_REPEATING = ("__add__", "__iadd__", "__mul__", "__rmul__", "__imul__")

_Turn = tuple[Any, str, Any]


def _is_numpy(value: Any) -> bool:
    return issubclass(class_of(value), np.ndarray | np.generic)


def _binary(name: str, in_place: bool, tracer: Tracer, left: Any, right: Any, /) -> Any:
    if as_data(left) is not left or as_data(right) is not right:
        plain = [tracer.resolve(as_data(each)) for each in (left, right)]
        # Only a method of the user's could tell a named NaN from another.
        if all(isinstance(each, Traced) or type(each) in (int, float) for each in plain):
            return TailCall(_operator_called(name, in_place), plain)
    left, right = tracer.resolve(left), tracer.resolve(right)
    if np.flatiter in (class_of(left), class_of(right)):
        raise Unsupported("`flat` is an operand", "use `ravel()`")
    forward, reflected = _methods_of(name)
    if not _has_operator(left, forward) and not _has_operator(right, reflected):
        return _with_members_as_values(name, in_place, left, right)
    if class_of(left) in (str, bytes) and name == "mod":
        return DECLINED
    has_a_numpy_string = any(issubclass(class_of(each), np.character) for each in (left, right))
    if has_a_numpy_string and name not in COMPARISONS:
        # Its arithmetic is not what its special methods do.
        raise Unsupported("a NumPy string is an operand", "convert it with `str`")
    are_members = isinstance(left, enum.Enum) and isinstance(right, enum.Enum)
    calls: list[Any] = []
    for subject, method_name, other in _turns(tracer, name, in_place, left, right):
        if _is_numpy(subject) and class_of(other) in _SEQUENCES:
            if in_place and class_of(left) is list:
                raise Unsupported("an array is added to a list in place")
            return DECLINED
        if _is_numpy(subject) and not is_object(subject):
            if calls and not is_immutable(class_of(other)):
                calls.append((protocols.turn_of_data, (subject, method_name, other)))
                break  # NumPy's turn comes only if the object on the left refuses
            if in_place and subject is left and isinstance(subject, TracedArray):
                return DECLINED
            if not _overrules_numpy(tracer, other):
                return DECLINED
        elif are_members or is_object(subject, method_name):
            if method := special_method(tracer, subject, method_name):
                calls.append((method, (other,)))
        elif issubclass(class_of(other), _DATA) or _is_a_sequences(tracer, subject, method_name):
            calls.append((protocols.turn_of_data, (subject, method_name, other)))
    called = _operator_called(name, in_place).__name__
    return TailCall(protocols.first_implemented, (called, left, right, *calls))


def _methods_of(name: str) -> tuple[str, str]:
    bare = name.rstrip("_")
    return f"__{bare}__", f"__{_REFLECTED.get(name, 'r' + bare)}__"


def _turns(tracer: Tracer, name: str, in_place: bool, left: Any, right: Any) -> list[_Turn]:
    """Who is asked, by which method and with what, in Python's order."""
    forward, reflected = _methods_of(name)
    turns = [(left, forward, right)]
    if name in COMPARISONS or class_of(left) is not class_of(right):
        is_first = _goes_first(right, left, reflected, name in COMPARISONS)
        turns.insert(0 if is_first else 1, (right, reflected, left))
    if in_place:
        turns.insert(0, (left, f"__i{name.rstrip('_')}__", right))
    first: list[_Turn] = []
    last: list[_Turn] = []
    for turn in turns:
        (last if _is_a_sequences(tracer, *turn[:2]) else first).append(turn)
    if name == "mul":
        last = [turn for turn in last if _may_repeat(tracer, turn, in_place)]
    return first + last


def _is_a_sequences(tracer: Tracer, subject: Any, method: str) -> bool:
    """Whether it is a built-in way to join or repeat, which comes behind all arithmetic."""
    cls = class_of(subject)
    if method not in _JOINING_OR_REPEATING or not issubclass(cls, _JOINABLE):
        return False
    if method == "__iadd__" and not is_immutable(cls):
        return False  # CPython gives it to a subclass as arithmetic
    return isinstance(class_attribute(tracer, cls, method), BUILTIN_METHODS)


def _may_repeat(tracer: Tracer, turn: _Turn, in_place: bool) -> bool:
    _, method, count = turn
    if in_place and method == "__rmul__" and not is_immutable(class_of(count)):
        return False  # CPython takes a count of a user's class for a sequence, and looks no further
    return class_attribute(tracer, class_of(count), "__index__") is not UNBOUND


@models(protocols.turn_of_data)
def turn_of_data(tracer: Tracer, subject: Any, method: str, other: Any, /) -> Any:
    taker, taken = class_of(subject).__name__, class_of(other).__name__
    raise Unsupported(f"`{taker}.{method}` is given a `{taken}`", "convert it to a plain number")


def _has_operator(value: Any, method: str) -> bool:
    """Not a member that is a number or a string, which the other operand may take as that."""
    return is_object(value) or (has_hook(value, method) and builtin_base(type(value)) is object)


def _overrules_numpy(tracer: Tracer, operand: Any) -> bool:
    """Whether NumPy's operators leave the work to this operand."""
    cls = class_of(operand)
    override = tracer.resolve(class_attribute(tracer, cls, "__array_ufunc__"))
    if override is not UNBOUND:
        return override is None
    priority = class_attribute(tracer, cls, "__array_priority__")
    if priority is UNBOUND:
        return False
    if not issubclass(class_of(tracer.resolve(priority)), int | float):
        raise Unsupported(f"the `__array_priority__` of a `{cls.__name__}` is not a plain number")
    return bool(tracer.key(priority) > 0)


def _with_members_as_values(name: str, in_place: bool, left: Any, right: Any) -> Any:
    """Beside a run-time value, a member of an `IntEnum` or a `StrEnum` counts as its value."""
    member, other = (left, right) if isinstance(left, enum.Enum) else (right, left)
    if not isinstance(member, enum.Enum) or not isinstance(other, Traced):
        return DECLINED
    cls = type(member)
    base = builtin_base(cls)
    names = (f"__{prefix}{name.rstrip('_')}__" for prefix in ("", "r"))
    if any(getattr(cls, each, None) is not getattr(base, each, None) for each in names):
        return DECLINED
    if base is object:
        return name == "ne" if name in ("eq", "ne") and not _is_numpy(other) else DECLINED
    if member is left and base is complex:
        return DECLINED
    if member is left and base is float and class_of(other) is np.float64:
        right = other = to_float(other)  # it is a float, so the member's own operator takes it
    # NumPy takes all but an exact Python number as an array: it keeps its dtype, and gets a ufunc.
    is_array = _is_numpy(other) and base is not str
    value = as_array(np.array(member)[()]) if is_array else member._value_
    if member is left:
        return TailCall(getattr(operator, name), (value, right))
    return TailCall(_operator_called(name, in_place), (left, value))


def _operator_called(name: str, in_place: bool) -> Any:
    return getattr(operator, f"i{name.rstrip('_')}" if in_place else name)


@models(pow)
def power(tracer: Tracer, /, *operands: Any, **named: Any) -> Any:
    return TailCall(operator.pow, operands) if len(operands) == 2 and not named else DECLINED


@models(protocols.refused_operator)
def refused_operator(tracer: Tracer, name: str, left: Any, right: Any, /) -> Any:
    raise TypeError("unsupported operand types")


def _goes_first(right: Any, left: Any, reflected: str, is_comparison: bool) -> bool:
    """A subclass on the right is asked first."""
    subclass, base = class_of(right), class_of(left)
    if subclass is base or not issubclass(subclass, base):
        return False
    return is_comparison or getattr(subclass, reflected, None) is not getattr(base, reflected, None)


for _name in (*BINARY_OPERATORS, *COMPARISONS):
    models(_operator_called(_name, False))(functools.partial(_binary, _name, False))
for _name in BINARY_OPERATORS:
    models(_operator_called(_name, True))(functools.partial(_binary, _name, True))


@models(object.__eq__)
def equal_by_identity(tracer: Tracer, left: Any, right: Any, /) -> Any:
    return is_same(tracer, left, right) or NotImplemented


@models(*(getattr(object, f"__{name}__") for name in ("lt", "le", "gt", "ge")))
def unordered(tracer: Tracer, left: Any, right: Any, /) -> Any:
    return NotImplemented

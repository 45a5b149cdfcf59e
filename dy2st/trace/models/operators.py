"""Operators and conversions on objects go to special methods, as in Python.

They are declined for numbers, arrays and text, which the composites know.
"""

from __future__ import annotations

import collections
import enum
import functools
import math
import operator
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array
from dy2st.numpy_api.numbers import negation, to_float
from dy2st.numpy_api.traced import (
    BINARY_OPERATORS,
    COMPARISONS,
    Traced,
    TracedArray,
    TracedNumber,
    check,
    from_size,
    size_of,
)
from dy2st.read.flow import UNBOUND
from dy2st.trace.enum_hooks import has_hook
from dy2st.trace.libraries import builtin_base, is_immutable
from dy2st.trace.models.classes import is_same
from dy2st.trace.models.iteration import VIEWS, is_iterable
from dy2st.trace.models.lookup import BUILTIN_METHODS, class_attribute, special_method
from dy2st.trace.models.registry import DECLINED, models
from dy2st.trace.polyfills import containers, mappings, protocols
from dy2st.trace.tracer import TailCall, Tracer
from dy2st.trace.values import Compound, Ref, as_data, class_of
from dy2st_ops.sizes import maximum, minimum
from dy2st_ops.types import fits_64_bits

_REFLECTED = {"lt": "gt", "le": "ge", "eq": "eq", "ne": "ne", "gt": "lt", "ge": "le"}
_WITHOUT_A_SUBSTITUTE = ("__getitem__", "__setitem__", "__delitem__", "__len__")
_TRUTH = ("__bool__", "__len__")
_SEQUENCES = (list, tuple, range)
_DATA = (int, float, complex, str, bytes)
_JOINABLE = (list, tuple, str, bytes, bytearray, collections.deque)
_JOINING_OR_REPEATING = ("__add__", "__iadd__", "__mul__", "__rmul__", "__imul__")

_Turn = tuple[Any, str, Any]


def _is_object(value: Any, *methods: str) -> bool:
    """An enum's member counts as one where the user wrote any of these methods."""
    return isinstance(value, Ref | Compound | tuple | frozenset) or has_hook(value, *methods)


def _is_numpy(value: Any) -> bool:
    return issubclass(class_of(value), np.ndarray | np.generic)


def _by_method(name: str, tracer: Tracer, subject: Any, /, *arguments: Any, **keywords: Any) -> Any:
    subject = tracer.resolve(subject)
    if not _is_object(subject, name):
        return DECLINED
    if method := special_method(tracer, subject, name):
        return TailCall(method, arguments, keywords)
    complaint = f"a `{class_of(subject).__name__}` has no `{name}`"
    raise TypeError(complaint) if name in _WITHOUT_A_SUBSTITUTE else Unsupported(complaint)


_UNARY: tuple[Any, ...] = (operator.neg, operator.pos, operator.invert, operator.abs, abs, round)
for _function in (operator.getitem, operator.setitem, operator.delitem, *_UNARY):
    models(_function)(functools.partial(_by_method, f"__{_function.__name__}__"))
for _function in (math.floor, math.ceil, math.trunc):
    models(_function)(functools.partial(_by_method, f"__{_function.__name__}__"))


def _converted(name: str, tracer: Tracer, /, *arguments: Any, **keywords: Any) -> Any:
    """A conversion that only the user's own classes take over."""
    subject = tracer.resolve(arguments[0]) if arguments else None
    if name == "__format__" and has_hook(subject, "__str__") and not has_hook(subject, name):
        is_plain = [*map(tracer.resolve, arguments[1:])] in ([], [""])
        return TailCall(str, (subject,)) if is_plain else DECLINED
    if not _is_object(subject, name) or isinstance(subject, Compound):
        return DECLINED
    if is_immutable(class_of(subject)) and not issubclass(class_of(subject), BaseException):
        return DECLINED
    method = tracer.resolve(class_attribute(tracer, class_of(subject), name))
    if method is object.__format__ and [*map(tracer.resolve, arguments[1:])] in ([], [""]):
        return TailCall(str, (subject,))
    if method is object.__str__:
        return TailCall(repr, (subject,))
    return _by_method(name, tracer, *arguments, **keywords)


for _conversion in (int, float, complex, str, repr, format, operator.index):
    models(_conversion)(functools.partial(_converted, f"__{_conversion.__name__}__"))


@models(len)
def length(tracer: Tracer, sized: Any, /) -> Any:
    sized = tracer.resolve(sized)
    if isinstance(sized, Compound) and sized.make is not range:
        return TailCall(len, sized.parts)  # a view of a dict
    return _by_method("__len__", tracer, sized)


@models(operator.contains)
def contains(tracer: Tracer, container: Any, item: Any, /) -> Any:
    container = tracer.resolve(container)
    if isinstance(container, TracedArray):
        return TailCall(containers.array_contains, (container, item))
    if not _is_object(container, "__contains__"):
        settled = tracer.resolve(item)
        return DECLINED if settled is item else TailCall(operator.contains, (container, settled))
    if isinstance(container, Compound) and container.make in VIEWS:
        return TailCall(mappings.view_contains, (*container.parts, VIEWS[container.make], item))
    if method := special_method(tracer, container, "__contains__"):
        return TailCall(protocols.truth_of_call, (method, item))
    is_refused = class_attribute(tracer, class_of(container), "__contains__") is not UNBOUND
    if is_refused or not is_iterable(tracer, class_of(container)):
        raise TypeError("the object is not a container")
    return TailCall(containers.contains, (container, item))


@models(operator.truth, bool)
def truth(tracer: Tracer, value: Any = False, /) -> Any:
    value = tracer.resolve(value)
    if isinstance(value, Traced):
        return DECLINED
    if not _is_object(value, *_TRUTH):
        return bool(value)
    if class_attribute(tracer, class_of(value), "__bool__") is not UNBOUND:
        if class_of(value) is not range:
            return TailCall(special_method(tracer, value, "__bool__"), ())
    elif class_attribute(tracer, class_of(value), "__len__") is UNBOUND:
        return True
    return TailCall(protocols.has_items, (value,))


@models(operator.not_)
def falsehood(tracer: Tracer, value: Any, /) -> Any:
    if _is_object(value := tracer.resolve(value), *_TRUTH):
        return TailCall(protocols.is_false, (value,))
    return negation(value) if isinstance(value, Traced) else not value


def _binary(name: str, in_place: bool, tracer: Tracer, left: Any, right: Any, /) -> Any:
    if as_data(left) is not left or as_data(right) is not right:
        plain = [tracer.resolve(as_data(each)) for each in (left, right)]
        # Only a method of the user's could tell a named NaN from another.
        if all(isinstance(each, Traced) or type(each) in (int, float) for each in plain):
            return TailCall(_operator_called(name, in_place), plain)
    left, right = tracer.resolve(left), tracer.resolve(right)
    forward, reflected = _methods_of(name)
    if not _has_operator(left, forward) and not _has_operator(right, reflected):
        return _with_members_as_values(name, in_place, left, right)
    if class_of(left) in (str, bytes) and name == "mod":
        return DECLINED
    are_members = isinstance(left, enum.Enum) and isinstance(right, enum.Enum)
    calls: list[Any] = []
    for subject, method_name, other in _turns(tracer, name, in_place, left, right):
        if _is_numpy(subject) and class_of(other) in _SEQUENCES:
            if in_place and class_of(left) is list:
                raise Unsupported("an array is added to a list in place")
            return DECLINED
        if _is_numpy(subject) and not _is_object(subject):
            if calls and not is_immutable(class_of(other)):
                calls.append((protocols.turn_of_data, (subject, method_name, other)))
                break  # NumPy's turn comes only if the object on the left refuses
            if in_place and subject is left and isinstance(subject, TracedArray):
                return DECLINED
            if not _overrules_numpy(tracer, other):
                return DECLINED
        elif are_members or _is_object(subject, method_name):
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
    first = [turn for turn in turns if not _is_a_sequences(tracer, *turn[:2])]
    last = [turn for turn in turns if _is_a_sequences(tracer, *turn[:2])]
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
    return _is_object(value) or (has_hook(value, method) and builtin_base(type(value)) is object)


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


@models(containers.same_or_equal)
def same_or_equal(tracer: Tracer, left: Any, right: Any, /) -> Any:
    """How containers compare their items."""
    left, right = tracer.resolve(left), tracer.resolve(right)
    if isinstance(left, Ref | TracedArray) and builtin_base(class_of(left)) is not tuple:
        return DECLINED
    are_traced = isinstance(left, Traced) and isinstance(right, Traced)
    is_one = left.value is right.value if are_traced else left is right
    if not is_one and class_of(left) is class_of(right):
        _check_not_both_nan(tracer, left, right)
    return is_one or TailCall(protocols.truth_of_call, (operator.eq, left, right))


def _check_not_both_nan(tracer: Tracer, left: Any, right: Any) -> None:
    """Only then does the identity of two numbers show, and a program does not keep it."""
    is_inexact = issubclass(class_of(left), float | complex | np.inexact)
    unknown = [each for each in (left, right) if isinstance(each, Traced)]
    if is_inexact and unknown and all(isinstance(x, Traced) or x != x for x in (left, right)):
        tracer.compares_nans = True
        check((left == left) | (right == right), "a container compares two NaNs")


def _extreme_size(function: Any, tracer: Tracer, /, *operands: Any, **options: Any) -> Any:
    """The least or the greatest of ints stays a symbolic size."""
    values = [tracer.resolve(as_data(each)) for each in operands]
    are_ints = all(class_of(value) is int for value in values)
    if options or len(values) < 2 or not are_ints:
        return DECLINED
    if not any(isinstance(value, TracedNumber) for value in values):
        return DECLINED
    sizes = [*map(size_of, values)]
    # A constant beyond 64 bits either never wins, or wins and is no size.
    huge = [size for size in sizes if isinstance(size, int) and not fits_64_bits(size)]
    if huge and function(0, *huge) != 0:
        return function(*huge)
    return from_size(function(*(size for size in sizes if size not in huge)))


models(min)(functools.partial(_extreme_size, minimum))
models(max)(functools.partial(_extreme_size, maximum))

"""Operators and conversions on objects go to special methods, as in Python.

They are declined for numbers, arrays and text, which the composites know.
"""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.numbers import negation
from dy2st.numpy_api.traced import (
    BINARY_OPERATORS,
    COMPARISONS,
    Traced,
    TracedArray,
    TracedNumber,
    from_size,
    size_of,
)
from dy2st.read.flow import UNBOUND
from dy2st.trace.models.classes import builtin_base, is_same
from dy2st.trace.models.lookup import class_attribute, is_immutable, special_method
from dy2st.trace.models.registry import DECLINED, models
from dy2st.trace.polyfills import containers, protocols
from dy2st.trace.tracer import TailCall, Tracer
from dy2st.trace.values import Compound, Ref, class_of
from dy2st_ops.sizes import maximum, minimum

_REFLECTED = {"lt": "gt", "le": "ge", "eq": "eq", "ne": "ne", "gt": "lt", "ge": "le"}
_SEQUENCES = (list, tuple, range)


def _is_object(value: Any) -> bool:
    return isinstance(value, Ref | Compound | tuple | frozenset)


def _is_numpy(value: Any) -> bool:
    return issubclass(class_of(value), np.ndarray | np.generic)


def _by_method(name: str, tracer: Tracer, subject: Any, /, *arguments: Any, **keywords: Any) -> Any:
    subject = tracer.resolve(subject)
    if not _is_object(subject):
        return DECLINED
    if method := special_method(tracer, subject, name):
        return TailCall(method, arguments, keywords)
    raise Unsupported(f"a `{class_of(subject).__name__}` has no `{name}`")


for _function in (operator.getitem, operator.setitem, operator.delitem):
    models(_function)(functools.partial(_by_method, f"__{_function.__name__}__"))
for _function in (operator.neg, operator.pos, operator.invert, operator.abs, abs, round):
    models(_function)(functools.partial(_by_method, f"__{_function.__name__}__"))


def _converted(name: str, tracer: Tracer, /, *arguments: Any, **keywords: Any) -> Any:
    """A conversion that only the user's own classes take over."""
    subject = tracer.resolve(arguments[0]) if arguments else None
    if not _is_object(subject) or isinstance(subject, Compound):
        return DECLINED
    if issubclass(class_of(subject), BaseException) and name == "__str__":
        if class_of(subject).__str__ is BaseException.__str__:
            return TailCall(protocols.exception_text, (subject,))
    elif is_immutable(class_of(subject)):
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
    if not _is_object(container):
        return DECLINED
    is_view = isinstance(container, Compound) and container.make is not range
    if is_view or not (method := special_method(tracer, container, "__contains__")):
        return TailCall(containers.contains, (container, item))
    return TailCall(protocols.truth_of_call, (method, item))


@models(operator.truth, bool)
def truth(tracer: Tracer, value: Any = False, /) -> Any:
    value = tracer.resolve(value)
    if isinstance(value, Traced):
        return DECLINED
    if not _is_object(value):
        return bool(value)
    if class_attribute(tracer, class_of(value), "__bool__") is not UNBOUND:
        if class_of(value) is not range:
            return TailCall(special_method(tracer, value, "__bool__"), ())
    elif class_attribute(tracer, class_of(value), "__len__") is UNBOUND:
        return True
    return TailCall(protocols.has_items, (value,))


@models(operator.not_)
def falsehood(tracer: Tracer, value: Any, /) -> Any:
    if _is_object(value := tracer.resolve(value)):
        return TailCall(protocols.is_false, (value,))
    return negation(value) if isinstance(value, Traced) else not value


def _binary(name: str, in_place: bool, tracer: Tracer, left: Any, right: Any, /) -> Any:
    left, right = tracer.resolve(left), tracer.resolve(right)
    if not _is_object(left) and not _is_object(right):
        return DECLINED
    if class_of(left) is str and name == "mod":
        return DECLINED
    bare = name.rstrip("_")
    attempts = [
        (left, f"__{bare}__", right),
        (right, f"__{_REFLECTED.get(name, 'r' + bare)}__", left),
    ]
    if _goes_first(right, left, attempts[1][1], name in COMPARISONS):
        attempts.reverse()
    if in_place:
        attempts.insert(0, (left, f"__i{bare}__", right))
    calls = []
    for subject, method_name, other in attempts:
        if _is_numpy(subject) and class_of(other) in _SEQUENCES:
            if in_place and class_of(left) is list:
                raise Unsupported("an array is added to a list in place")
            return DECLINED
        if _is_numpy(subject) and not _is_object(subject):
            if calls and not is_immutable(class_of(other)):
                break  # NumPy's turn comes only if the object on the left refuses
            if getattr(class_of(other), "__array_ufunc__", True) is not None:
                return DECLINED
        elif _is_object(subject) and (method := special_method(tracer, subject, method_name)):
            calls.append((method, (other,)))
    return TailCall(protocols.first_implemented, (name, left, right, *calls))


@models(protocols.refused_operator)
def refused_operator(tracer: Tracer, name: str, left: Any, right: Any, /) -> Any:
    if _is_numpy(tracer.resolve(right)):
        raise Unsupported(f"a `{class_of(tracer.resolve(left)).__name__}` is used as an array")
    raise TypeError("unsupported operand types")


def _goes_first(right: Any, left: Any, reflected: str, is_comparison: bool) -> bool:
    """A subclass on the right is asked first."""
    subclass, base = class_of(right), class_of(left)
    if subclass is base or not issubclass(subclass, base):
        return False
    return is_comparison or getattr(subclass, reflected, None) is not getattr(base, reflected, None)


for _name in (*BINARY_OPERATORS, *COMPARISONS):
    models(getattr(operator, _name))(functools.partial(_binary, _name, False))
for _name in BINARY_OPERATORS:
    models(getattr(operator, f"i{_name.rstrip('_')}"))(functools.partial(_binary, _name, True))


@models(object.__eq__)
def equal_by_identity(tracer: Tracer, left: Any, right: Any, /) -> Any:
    return is_same(tracer, left, right) or NotImplemented


@models(*(getattr(object, f"__{name}__") for name in ("lt", "le", "gt", "ge")))
def unordered(tracer: Tracer, left: Any, right: Any, /) -> Any:
    return NotImplemented


@models(containers.same_or_equal)
def same_or_equal(tracer: Tracer, left: Any, right: Any, /) -> Any:
    """How containers compare their items. The identity of two numbers is not kept."""
    left, right = tracer.resolve(left), tracer.resolve(right)
    if isinstance(left, Ref | TracedArray) and builtin_base(class_of(left)) is not tuple:
        return DECLINED
    is_one = left is right or getattr(left, "value", left) is getattr(right, "value", right)
    return is_one or TailCall(protocols.truth_of_call, (operator.eq, left, right))


def _extreme_size(function: Any, tracer: Tracer, /, *operands: Any, **options: Any) -> Any:
    """The least or the greatest of ints stays a symbolic size."""
    values = [*map(tracer.resolve, operands)]
    are_ints = all(class_of(value) is int for value in values)
    if options or len(values) < 2 or not are_ints:
        return DECLINED
    if not any(isinstance(value, TracedNumber) for value in values):
        return DECLINED
    return from_size(function(*map(size_of, values)))


models(min)(functools.partial(_extreme_size, minimum))
models(max)(functools.partial(_extreme_size, maximum))

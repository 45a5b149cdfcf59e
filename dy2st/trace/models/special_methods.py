"""Conversions and other builtins with one subject go to its special method, as in Python.

They are declined for numbers, arrays and text, which the composites know.
"""

from __future__ import annotations

import functools
import math
import operator
from typing import Any

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.numbers import negation
from dy2st.numpy_api.traced import (
    Traced,
    TracedArray,
)
from dy2st.read.flow import UNBOUND
from dy2st.trace.enum_hooks import has_hook
from dy2st.trace.libraries import is_immutable
from dy2st.trace.models.iteration import VIEWS, is_iterable
from dy2st.trace.models.lookup import class_attribute, is_object, special_method
from dy2st.trace.models.registry import DECLINED, models
from dy2st.trace.polyfills import containers, mappings, protocols
from dy2st.trace.tracer import TailCall, Tracer
from dy2st.trace.values import Compound, class_of

_WITHOUT_A_SUBSTITUTE = ("__getitem__", "__setitem__", "__delitem__", "__len__")
_TRUTH = ("__bool__", "__len__")


def _by_method(name: str, tracer: Tracer, subject: Any, /, *arguments: Any, **keywords: Any) -> Any:
    subject = tracer.resolve(subject)
    if not is_object(subject, name):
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
    if not is_object(subject, name) or isinstance(subject, Compound):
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
    if isinstance(sized, Compound) and sized.make in VIEWS:
        return TailCall(len, sized.parts)
    return _by_method("__len__", tracer, sized)


@models(operator.contains)
def contains(tracer: Tracer, container: Any, item: Any, /) -> Any:
    container = tracer.resolve(container)
    if isinstance(container, TracedArray):
        return TailCall(containers.array_contains, (container, item))
    if not is_object(container, "__contains__"):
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
    if not is_object(value, *_TRUTH):
        return bool(value)
    if class_attribute(tracer, class_of(value), "__bool__") is not UNBOUND:
        if class_of(value) is not range:
            return TailCall(special_method(tracer, value, "__bool__"), ())
    elif class_attribute(tracer, class_of(value), "__len__") is UNBOUND:
        return True
    return TailCall(protocols.has_items, (value,))


@models(operator.not_)
def falsehood(tracer: Tracer, value: Any, /) -> Any:
    if is_object(value := tracer.resolve(value), *_TRUTH):
        return TailCall(protocols.is_false, (value,))
    return negation(value) if isinstance(value, Traced) else not value

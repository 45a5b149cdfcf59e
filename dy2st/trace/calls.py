"""What a call does. Python functions are inlined; a builtin has a model, a polyfill or a composite.

- A model works on the tracer's heap (`models/`).
- A polyfill is plain Python, which is inlined in the builtin's place (`polyfills/`).
- A composite computes on numbers and arrays (`numpy_api/`).
"""

from __future__ import annotations

import types
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dy2st.numpy_api import composite_for, registry
from dy2st.numpy_api.capture import Unsupported
from dy2st.read.flow import UNBOUND
from dy2st.trace.folding import fold
from dy2st.trace.functions import activate
from dy2st.trace.libraries import is_library_object, is_ours
from dy2st.trace.models import DECLINED, MODELS
from dy2st.trace.models.classes import construct
from dy2st.trace.models.lookup import bound, class_attribute
from dy2st.trace.outside import MAPPINGS
from dy2st.trace.polyfills import POLYFILLS
from dy2st.trace.tracer import TailCall, Tracer
from dy2st.trace.values import Compound, Ref, Transparent, class_of, make_partial

_CONTAINERS = (list, set, *MAPPINGS)


def call(tracer: Tracer, callee: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """The call's value, or the `Activation` of a frame that will give it."""
    outcome: Any = TailCall(callee, arguments, keywords)
    while isinstance(outcome, TailCall):
        callee = tracer.resolve(outcome.callee)
        arguments, keywords = outcome.arguments, outcome.keywords or {}
        if class_of(callee) is np.vectorize:
            outcome = TailCall(np.vectorize.__call__, (callee, *arguments), keywords)
        elif isinstance(callee, Compound):
            outcome = _call_compound(tracer, callee, arguments, keywords)
        elif isinstance(callee, Ref):
            outcome = _call_object(tracer, callee, arguments, keywords)
        else:
            outcome = _call_known(tracer, callee, arguments, keywords)
    return outcome


def _call_compound(
    tracer: Tracer, callee: Compound, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    if callee.make is types.MethodType:
        function, owner = callee.parts
        return TailCall(function, (owner, *arguments), keywords)
    if callee.make is make_partial:
        function, leading, named = callee.parts
        given = tracer.entries(tracer.resolve(named))
        return TailCall(function, (*tracer.resolve(leading), *arguments), given | dict(keywords))
    if callee.make is not getattr:
        raise TypeError(f"'{class_of(callee).__name__}' object is not callable")
    owner, name = tracer.resolve(callee.parts[0]), callee.parts[1]
    if isinstance(owner, type | types.ModuleType):
        return TailCall(getattr(owner, name), arguments, keywords)
    cls = class_of(owner)
    composite = registry.find(registry.METHODS, cls, name)
    method = getattr(cls, name)
    if composite is None or isinstance(owner, Ref) or method in POLYFILLS:
        return TailCall(method, (owner, *arguments), keywords)
    return tracer.compose(composite, method, (owner, *arguments), keywords)


def _call_object(
    tracer: Tracer, callee: Ref, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    if callee.cls is types.FunctionType:
        code = tracer.field(callee, "__code__")
        if code in POLYFILLS:
            return TailCall(POLYFILLS[code], arguments, keywords)
        return activate(tracer, callee, arguments, keywords)
    if issubclass(callee.cls, Transparent):
        wrapped = tracer.load(tracer.field(callee, "__dict__"), "__wrapped__")
        return TailCall(wrapped, arguments, keywords)
    method = class_attribute(tracer, callee.cls, "__call__")
    if method is UNBOUND:
        raise TypeError(f"'{callee.cls.__name__}' object is not callable")
    return TailCall(bound(tracer, method, callee), arguments, keywords)


def _call_known(
    tracer: Tracer, callee: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    if not callable(callee):
        raise TypeError(f"'{class_of(callee).__name__}' object is not callable")
    if getattr(callee, "__objclass__", None) in _CONTAINERS and arguments:
        cls = class_of(tracer.resolve(arguments[0]))
        if cls not in _CONTAINERS:
            raise Unsupported(f"a `{cls.__name__}` is used as a container", "use a plain one")
    if model := MODELS.get(callee):
        outcome = model(tracer, *arguments, **keywords)
        if outcome is not DECLINED:
            return outcome
    if (folded := fold(tracer, callee, arguments, keywords)) is not DECLINED:
        return folded
    if callee in POLYFILLS:
        return TailCall(POLYFILLS[callee], arguments, keywords)
    if composite := composite_for(callee):
        return tracer.compose(composite, callee, arguments, keywords)
    if isinstance(callee, type):
        return construct(tracer, callee, arguments, keywords)
    if isinstance(callee, types.FunctionType) and not is_library_object(callee):
        source = tracer.outside.hold(callee, callee.__name__, is_ours(callee.__module__))
        return TailCall(source, arguments, keywords)
    raise Unsupported(f"`{_name_of(callee)}` is not supported")


def _name_of(callee: Any) -> str:
    name = getattr(callee, "__qualname__", None) or type(callee).__name__
    module = getattr(callee, "__module__", None)
    return name if module in (None, "builtins") else f"{module}.{name}"

"""What a call does. Python functions are inlined; a builtin has a model, a polyfill or a composite.

- A model works on the tracer's heap (`models/`).
- A polyfill is plain Python, which is inlined in the builtin's place (`polyfills/`).
- A composite computes on numbers and arrays (`numpy_api/`).
"""

from __future__ import annotations

import collections
import enum
import functools
import inspect
import types
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from dy2st.numpy_api import composite_for, registry
from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.registry import Composite
from dy2st.numpy_api.traced import Traced
from dy2st.read.flow import UNBOUND
from dy2st.trace import exposure
from dy2st.trace.failures import BuiltinCall, rehearse, watched
from dy2st.trace.folding import fold
from dy2st.trace.functions import activate
from dy2st.trace.libraries import identity_of, is_library_object, is_ours
from dy2st.trace.models import DECLINED, MODELS, error_state
from dy2st.trace.models.classes import construct, is_callable
from dy2st.trace.models.lookup import BUILTIN_METHODS, bound, class_attribute, special_method
from dy2st.trace.outside import is_mapping
from dy2st.trace.polyfills import POLYFILLS, protocols
from dy2st.trace.tracer import TailCall, Tracer
from dy2st.trace.values import Compound, Ref, Transparent, class_of, make_partial

_CONTAINERS = (list, set, frozenset, collections.deque)
_OWN = collections.ChainMap(MODELS, POLYFILLS)
_signature_of = functools.cache(inspect.signature)


def call(tracer: Tracer, callee: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """The call's value, or the `Activation` of a frame that will give it."""
    callee = tracer.resolve(callee)
    exposure.notice_unbound_method(tracer, callee, arguments)
    outcome: Any = TailCall(callee, arguments, keywords)
    while isinstance(outcome, TailCall):
        callee = tracer.resolve(outcome.callee)
        arguments, keywords = outcome.arguments, outcome.keywords or {}
        try:
            outcome = _step(tracer, callee, arguments, keywords)
        except Exception as failure:
            exposure.notice_failure(tracer, callee, [*arguments, *keywords.values()], failure)
            raise
    return outcome


def _step(
    tracer: Tracer, callee: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    if class_of(callee) is np.vectorize:
        return TailCall(np.vectorize.__call__, (callee, *arguments), keywords)
    if isinstance(callee, Compound):
        return _call_compound(tracer, callee, arguments, keywords)
    if isinstance(callee, Ref):
        return _call_object(tracer, callee, arguments, keywords)
    exposure.notice_inspection(tracer, callee, arguments)
    made = BuiltinCall(callee, arguments, keywords)
    return watched(tracer, made, functools.partial(_call_known, tracer, made))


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
    is_overridden = isinstance(owner, Ref) and not isinstance(method, BUILTIN_METHODS)
    if is_overridden:
        raise Unsupported(
            f"`{name}` of a builtin class is called, and `{cls.__name__}` has its own"
        )
    if composite is None or isinstance(owner, Ref) or identity_of(method) in _OWN:
        return TailCall(method, (owner, *arguments), keywords)
    made = BuiltinCall(method, (owner, *arguments), keywords)
    return watched(tracer, made, functools.partial(_compose, tracer, composite, made))


def _compose(tracer: Tracer, composite: Composite, made: BuiltinCall) -> Any:
    rehearse(tracer, made)
    return tracer.compose(composite, made.function, made.arguments, made.keywords)


def _call_object(
    tracer: Tracer, callee: Ref, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    if callee.cls is types.FunctionType:
        code = tracer.field(callee, "__code__")
        model = MODELS.get(code)
        if model and (outcome := model(tracer, *arguments, **keywords)) is not DECLINED:
            return outcome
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


def _call_known(tracer: Tracer, made: BuiltinCall) -> Any:
    callee, arguments, keywords = made.function, made.arguments, made.keywords
    if not is_callable(tracer, callee):
        raise TypeError(f"'{class_of(callee).__name__}' object is not callable")
    if isinstance(callee, enum.Enum):
        return TailCall(special_method(tracer, callee, "__call__"), arguments, keywords)
    if isinstance(callee, Traced):
        raise Unsupported(f"a `{callee.cls.__name__}` that was made here is called")
    if not isinstance(callee, Hashable):
        raise Unsupported(f"`{_name_of(callee)}` is not supported")
    if arguments and isinstance(owner := getattr(callee, "__objclass__", None), type):
        _check_receiver(owner, class_of(tracer.resolve(arguments[0])))
    identity = identity_of(callee)
    model = MODELS.get(identity)
    if model and (outcome := model(tracer, *arguments, **keywords)) is not DECLINED:
        return outcome
    if (folded := fold(tracer, callee, arguments, keywords)) is not DECLINED:
        return folded
    if polyfill := POLYFILLS.get(identity):
        if isinstance(polyfill, type):  # or its `__init__` would word the error, in our names
            _signature_of(polyfill).bind(*arguments, **keywords)
        return TailCall(polyfill, arguments, keywords)
    if composite := composite_for(callee):
        return _compose(tracer, composite, made)
    if isinstance(callee, enum.EnumMeta) and len(arguments) == 1 and not keywords:
        if issubclass(callee, enum.Flag):
            raise Unsupported("a `Flag` is made from a value that is known only at run time")
        return TailCall(protocols.member_with_value, (callee, *arguments))
    if error_state.is_decorated(callee):
        return TailCall(error_state.undecorated(tracer, callee), arguments, keywords)
    if isinstance(callee, type):
        return construct(tracer, callee, arguments, keywords)
    if isinstance(callee, types.FunctionType) and not is_library_object(callee):
        source = tracer.outside.hold(callee, callee.__name__, is_ours(callee.__module__))
        return TailCall(source, arguments, keywords)
    raise Unsupported(f"`{_name_of(callee)}` is not supported")


def _check_receiver(owner: type, cls: type) -> None:
    """For a method of the builtin class `owner`, which is called on an instance of `cls`."""
    if not issubclass(cls, owner):
        raise TypeError(f"a method of '{owner.__name__}' is called on a '{cls.__name__}'")
    if (owner in _CONTAINERS and cls is not owner) or (owner is dict and not is_mapping(cls)):
        raise Unsupported(f"a `{cls.__name__}` is used as a container", "use a plain one")


def _name_of(callee: Any) -> str:
    name = getattr(callee, "__qualname__", None) or type(callee).__name__
    module = getattr(callee, "__module__", None)
    return name if module in (None, "builtins") else f"{module}.{name}"

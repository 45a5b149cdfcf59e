"""Inlining a Python function: its arguments are bound, and it gets a frame."""

from __future__ import annotations

import inspect
import types
from collections.abc import Mapping, Sequence
from typing import Any

from dy2st.numpy_api.capture import Unsupported
from dy2st.read import Unreadable, read
from dy2st.read.flow import UNBOUND, Flow
from dy2st.trace.libraries import is_own_code, refusal_to_inline
from dy2st.trace.state import Activation, Frame, suspended
from dy2st.trace.tracer import Tracer
from dy2st.trace.values import Ref


def activate(
    tracer: Tracer, function: Ref, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> Activation | Ref:
    """The frame of a call, or the generator that holds it."""
    code = tracer.field(function, "__code__")
    flow = _flow_of(tracer, code)
    parameters = _bind(tracer, function, code, arguments, keywords)
    frame = frame_of(tracer, function, parameters)
    if flow.is_generator:
        return tracer.new(types.GeneratorType, suspended(frame, has_started=False), code)
    return Activation(frame)


def frame_of(tracer: Tracer, function: Ref, parameters: Sequence[Any]) -> Frame:
    code = tracer.field(function, "__code__")
    cells = tracer.field(function, "__closure__") if code.co_freevars else ()
    registers = dict(enumerate([*parameters, *cells]))
    return Frame(_flow_of(tracer, code), tracer.load(function, "__globals__"), registers)


def _flow_of(tracer: Tracer, code: types.CodeType) -> Flow:
    if refusal := refusal_to_inline(code):
        raise refusal
    try:
        return read(code, "auto" if is_own_code(code) else tracer.plan.frontend)
    except Unreadable as unreadable:
        raise Unsupported(f"`{code.co_name}` cannot be read: {unreadable.reason}") from None


def _bind(
    tracer: Tracer,
    function: Ref,
    code: types.CodeType,
    arguments: Sequence[Any],
    keywords: Mapping[str, Any],
) -> list[Any]:
    """The parameters, in the order of `co_varnames`. A default is read only if it is needed."""
    count = code.co_argcount
    names = code.co_varnames[: count + code.co_kwonlyargcount]
    values = dict(zip(names[:count], arguments, strict=False))
    surplus, extra = tuple(arguments[count:]), {}
    for name, value in keywords.items():
        if name not in names[code.co_posonlyargcount :]:
            extra[name] = value
        elif name in values:
            raise TypeError(f"got multiple values for argument '{name}'")
        else:
            values[name] = value
    for position, name in enumerate(names):
        if name not in values:
            values[name] = _default(tracer, function, name, count - position)
    parameters = [values[name] for name in names]
    if code.co_flags & inspect.CO_VARARGS:
        parameters.append(surplus)
    elif surplus:
        raise TypeError("too many positional arguments")
    if code.co_flags & inspect.CO_VARKEYWORDS:
        parameters.append(tracer.new_dict(extra))
    elif extra:
        raise TypeError("got an unexpected keyword argument")
    return parameters


def _default(tracer: Tracer, function: Ref, name: str, from_end: int) -> Any:
    """`from_end` counts back from the last positional parameter, which has 1."""
    default = UNBOUND
    if from_end > 0:
        defaults = tracer.field(function, "__defaults__")
        if isinstance(defaults, tuple) and from_end <= len(defaults):
            default = defaults[-from_end]
    elif isinstance(named := tracer.field(function, "__kwdefaults__"), Ref):
        default = tracer.load(named, name)
    if default is UNBOUND:
        raise TypeError(f"missing a required argument: '{name}'")
    return default

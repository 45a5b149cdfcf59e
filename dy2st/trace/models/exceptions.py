"""Exceptions, as records in the heap."""

from __future__ import annotations

import builtins
from typing import Any, NoReturn

from dy2st.numpy_api.capture import Unsupported
from dy2st.read import intrinsics
from dy2st.trace.enum_hooks import has_missing_hook
from dy2st.trace.failures import BuiltinCall, refusal
from dy2st.trace.libraries import is_immutable
from dy2st.trace.models.registry import models
from dy2st.trace.polyfills import containers, protocols
from dy2st.trace.tracer import TailCall, Tracer
from dy2st.trace.values import Record, Ref, class_of

# These parse their arguments, in C.
_ELABORATE = (OSError, SyntaxError, UnicodeError, ImportError, SystemExit, BaseExceptionGroup)
_CLASSES = [
    cls
    for cls in vars(builtins).values()
    if isinstance(cls, type) and issubclass(cls, BaseException) and not issubclass(cls, _ELABORATE)
]


@models(*(cls.__new__ for cls in _CLASSES))
def new_exception(tracer: Tracer, cls: Any, /, *arguments: Any, **_: Any) -> Ref:
    return as_exception(tracer, tracer.resolve(cls), arguments)


def as_exception(tracer: Tracer, cls: type, arguments: tuple[Any, ...]) -> Ref:
    if issubclass(cls, _ELABORATE):
        raise Unsupported(f"an exception of class `{cls.__name__}` is made")
    fields: dict[str, Any] = dict.fromkeys(("__traceback__", "__context__", "__cause__"))
    exception = tracer.new(cls, Record(fields | {"__suppress_context__": False}))
    initialise(tracer, exception, *arguments)
    return exception


@models(*(cls.__init__ for cls in _CLASSES))
def initialise(tracer: Tracer, exception: Any, /, *arguments: Any, **keywords: Any) -> None:
    if keywords:
        raise Unsupported("a builtin exception is given keywords")
    exception = tracer.resolve(exception)
    tracer.store(exception, "args", arguments)
    if issubclass(exception.cls, StopIteration):
        tracer.store(exception, "value", arguments[0] if arguments else None)


@models(containers.refused_call)
def refused_call(tracer: Tracer, function: Any, /, *arguments: Any) -> NoReturn:
    raise refusal(tracer, BuiltinCall(tracer.resolve(function), arguments, {}))


@models(containers.left_to_python)
def left_to_python(tracer: Tracer, call: Any, /) -> NoReturn:
    raise Unsupported("this function is not supported with these arguments")


@models(protocols.unknown_member)
def unknown_member(tracer: Tracer, cls: Any, value: Any, /) -> NoReturn:
    if has_missing_hook(tracer.resolve(cls)):
        raise Unsupported("an enum with `_missing_` is looked up at run time")
    refused_call(tracer, cls, value)


@models(intrinsics.make_exception)
def make_exception(tracer: Tracer, value: Any, /) -> Any:
    value = tracer.resolve(value)
    if not issubclass(value if isinstance(value, type) else class_of(value), BaseException):
        raise TypeError("exceptions must derive from BaseException")
    if not isinstance(value, type):
        return value
    return as_exception(tracer, value, ()) if is_immutable(value) else TailCall(value, ())


@models(intrinsics.make_exception_from)
def make_exception_from(tracer: Tracer, value: Any, cause: Any, /) -> TailCall:
    return TailCall(protocols.make_exception_from, (value, cause))


@models(intrinsics.exception_matches)
def exception_matches(tracer: Tracer, exception: Any, classes: Any, /) -> bool:
    classes = tracer.resolve(classes)
    candidates = [*map(tracer.resolve, classes if isinstance(classes, tuple) else [classes])]
    if not all(isinstance(cls, type) and issubclass(cls, BaseException) for cls in candidates):
        raise TypeError("only subclasses of BaseException can be caught")
    bases = tracer.outside.lineage(class_of(tracer.resolve(exception)))
    return any(cls in bases for cls in candidates)

"""A generator is a frame in the heap, which moves onto the stack while it runs."""

from __future__ import annotations

from types import GeneratorType, NoneType, TracebackType
from typing import Any

from dy2st.numpy_api.capture import Unsupported
from dy2st.trace.models.exceptions import make_exception
from dy2st.trace.models.registry import models
from dy2st.trace.state import FINISHED, RUNNING, Activation, Frame, must_be_closed
from dy2st.trace.tracer import Raised, Tracer
from dy2st.trace.values import Ref, class_of


@models(GeneratorType.__iter__)
def itself(tracer: Tracer, generator: Any, /) -> Any:
    return generator


@models(GeneratorType.__next__)
def advance(tracer: Tracer, generator: Any, /) -> Activation:
    return send(tracer, generator, None)


@models(GeneratorType.send)
def send(tracer: Tracer, generator: Any, value: Any, /) -> Activation:
    generator = _idle(tracer, generator)
    if (held := tracer.field(generator, "frame")) is None:
        raise Raised(StopIteration())
    if not held.make.has_started and tracer.resolve(value) is not None:
        raise Raised(TypeError("can't send non-None value to a just-started generator"))
    frame = _running(tracer, generator, held)
    return Activation(frame, is_suspended=held.make.has_started, sent=value)


@models(GeneratorType.throw)
def throw(
    tracer: Tracer, generator: Any, kind: Any, value: Any = None, traceback: Any = None, /
) -> Activation:
    generator = _idle(tracer, generator)
    held = tracer.field(generator, "frame")
    kind, value, traceback = map(tracer.resolve, (kind, value, traceback))
    if class_of(traceback) not in (NoneType, TracebackType):
        raise TypeError("throw() third argument must be a traceback object")
    if value is not None and not isinstance(kind, type):
        raise TypeError("instance exception may not have a separate value")
    if value is not None and kind not in tracer.outside.lineage(class_of(value)):
        raise Unsupported("`throw` is given a class and its argument", "give it the exception")
    exception = make_exception(tracer, kind if value is None else value)
    if not isinstance(exception, Ref) or exception.source:
        raise Unsupported("an exception from outside is thrown into a generator")
    if held is None or not held.make.has_started:
        raise Unsupported("an exception is thrown into a generator that is not under way")
    return Activation(_running(tracer, generator, held), thrown=exception)


@models(GeneratorType.close)
def close(tracer: Tracer, generator: Any, /) -> None:
    generator = _idle(tracer, generator)
    if must_be_closed(generator, tracer.record(generator)):
        raise Unsupported("a generator is closed inside its `try`")
    tracer.write(generator, FINISHED)


def _idle(tracer: Tracer, generator: Any) -> Ref:
    ref: Ref = tracer.resolve(generator)
    if ref.source:
        raise Unsupported("a generator from outside is advanced", "make it inside the function")
    if tracer.load(ref, "running"):
        raise ValueError("generator already executing")
    return ref


def _running(tracer: Tracer, generator: Ref, held: Any) -> Frame:
    pause, (namespace, handled, *values) = held.make, held.parts
    tracer.write(generator, RUNNING)
    registers = dict(zip(pause.live, values, strict=True))
    return Frame(pause.flow, namespace, registers, pause.block, pause.index, handled, generator)

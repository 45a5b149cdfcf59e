"""A generator is a frame in the heap, which moves onto the stack while it runs."""

from __future__ import annotations

from types import GeneratorType
from typing import Any

from dy2st.numpy_api.capture import Unsupported
from dy2st.trace.models.exceptions import make_exception
from dy2st.trace.models.registry import models
from dy2st.trace.state import Activation
from dy2st.trace.tracer import Raised, Tracer
from dy2st.trace.values import FINISHED, Ref, Suspension


@models(GeneratorType.__iter__)
def itself(tracer: Tracer, generator: Any, /) -> Any:
    return generator


@models(GeneratorType.__next__, GeneratorType.send)
def send(tracer: Tracer, generator: Any, value: Any = None, /) -> Activation:
    generator, suspension = _suspended(tracer, generator)
    if suspension.frame is None:
        raise Raised(StopIteration())
    if not suspension.started and tracer.resolve(value) is not None:
        raise TypeError("can't send non-None value to a just-started generator")
    return Activation(_started(tracer, generator), is_suspended=suspension.started, sent=value)


@models(GeneratorType.throw)
def throw(tracer: Tracer, generator: Any, kind: Any, value: Any = None, /, *_: Any) -> Activation:
    generator, suspension = _suspended(tracer, generator)
    exception = make_exception(tracer, kind if tracer.resolve(value) is None else value)
    if not isinstance(exception, Ref) or exception.source:
        raise Unsupported("an exception from outside is thrown into a generator")
    if suspension.frame is None or not suspension.started:
        raise Unsupported("an exception is thrown into a generator that is not under way")
    return Activation(_started(tracer, generator), thrown=exception)


@models(GeneratorType.close)
def close(tracer: Tracer, generator: Any, /) -> None:
    generator, suspension = _suspended(tracer, generator)
    if suspension.must_be_closed:
        raise Unsupported("a generator is closed inside its `try`")
    tracer.write(generator, FINISHED)


def _suspended(tracer: Tracer, generator: Any) -> tuple[Ref, Suspension]:
    generator = tracer.resolve(generator)
    suspension = tracer.state.heap.get(generator)
    if not isinstance(suspension, Suspension):
        raise Unsupported("a generator from outside is advanced", "make it inside the function")
    if suspension.running:
        raise ValueError("generator already executing")
    return generator, suspension


def _started(tracer: Tracer, generator: Ref) -> Any:
    suspension: Any = tracer.state.heap[generator]
    frame = suspension.frame.copy()
    frame.generator = generator
    tracer.write(generator, Suspension(None, started=True, running=True))
    return frame

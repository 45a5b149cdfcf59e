"""The steps of `inlined/` that capture does not read: what each does there, and on real values."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from dy2st.autodiff.errors import GradientError
from dy2st.autodiff.markers import Pull, StopGradient, Watch
from dy2st.autodiff.marking import Span, attached, open_spans, placeholders
from dy2st.numpy_api.conversion import as_numeric
from dy2st.numpy_api.traced import Traced, lift, require, wrap
from dy2st.trace.exits import Reason
from dy2st.trace.libraries import is_own_code
from dy2st.trace.models.registry import models
from dy2st.trace.tracer import Tracer
from dy2st.trace.values import Record, Ref, class_of
from dy2st_ops.builder import CertainFailure
from dy2st_ops.ir import Location
from dy2st_ops.relations import equal
from dy2st_ops.sizes import next_serial


def watch(leaves: Sequence[Any]) -> tuple[Span, tuple[Any, ...]]:
    """Opens a span, and gives the values that the function is to work on."""
    return Span(), tuple(np.copy(x) if isinstance(x, np.ndarray) else x for x in leaves)


@models(watch)
def _watch(tracer: Tracer, leaves: Any) -> tuple[Ref, tuple[Any, ...]]:
    values = [*map(lift, tracer.reveal(leaves))]
    # Records that have lost different keys never merge, so no path mixes two spans' inputs.
    record = Record({"__dict__": tracer.new_dict({})}, frozenset([str(next_serial())]))
    span = tracer.new(Span, record)
    return span, tuple(wrap(tracer.builder.one(Watch(), value)) for value in values)


def pull(
    span: Span, fn: Any, inputs: Any, outputs: Any, cotangents: Any, is_rerun: bool
) -> tuple[Any, ...]:
    """Closes a span, and gives the gradient of each input: positions and rows, if it is sparse."""
    cause = "a check failed in this function, and yet Python ran it without an error"
    way_out = (
        "keep ints within 64 bits, test a condition in place of catching its error, pass no "
        "overlapping arrays that it writes, copy a vector before storing it over itself, and give "
        "custom gradients the shapes of their arguments"
    )
    raise GradientError(span.reason or Reason(location_of(fn), cause, way_out))


@models(pull)
def _pull(
    tracer: Tracer, span: Any, fn: Any, inputs: Any, outputs: Any, cotangents: Any, is_rerun: Any
) -> tuple[Any, ...]:
    span = tracer.resolve(span)
    if span.source:
        raise CertainFailure(GradientError, "the function left the graph")
    watched, outputs, cotangents = tracer.reveal((inputs, outputs, cotangents))
    sparse = tuple(leaf.value.op.is_sparse for leaf in watched)
    op = Pull(len(outputs), sparse, tracer.resolve(is_rerun))
    operands = map(lift, (*outputs, *cotangents, *watched))
    results = map(wrap, tracer.builder.emit(op, *operands) if watched else ())
    tracer.write(span, Record(tracer.record(span).entries))
    return tuple((next(results), next(results)) if rows else next(results) for rows in sparse)


def outermost_span() -> Span | None:
    return None


@models(outermost_span)
def _outermost_span(tracer: Tracer) -> Ref | None:
    return next(iter(open_spans(tracer.state.heap)), None)


def _is_float(value: Any) -> bool:
    if class_of(value) is np.ndarray:
        return isinstance(value, Traced | np.ndarray) and value.dtype.kind in "fc"
    return issubclass(class_of(value), float | complex | np.inexact)


def detached(leaf: Any) -> Any:
    return leaf.copy("K") if isinstance(leaf, np.ndarray) else leaf


@models(detached)
def _detached(tracer: Tracer, leaf: Any) -> Any:
    leaf = tracer.resolve(leaf)
    return wrap(tracer.builder.one(StopGradient(), lift(leaf))) if _is_float(leaf) else leaf


def cotangents_for(outputs: Sequence[Any]) -> tuple[Any, ...]:
    """What a backward rule is run on in the forward run: None for all but floats."""
    return tuple(output * 0 if _is_float(output) else None for output in outputs)


@models(cotangents_for)
def _cotangents_for(tracer: Tracer, outputs: Any) -> tuple[Any, ...]:
    outputs = [*map(tracer.resolve, outputs)]
    made = iter(placeholders([*filter(_is_float, outputs)]))
    return tuple(next(made) if _is_float(output) else None for output in outputs)


def attach(outputs: Any, cotangents: Any, inputs: Any, gradients: Any) -> tuple[Any, ...]:
    """The outputs, whose cotangents now give the inputs these gradients."""
    return tuple(outputs)


@models(attach)
def _attach(tracer: Tracer, outputs: Any, cotangents: Any, inputs: Any, gradients: Any) -> Any:
    outputs = [*map(tracer.resolve, outputs)]
    inputs, gradients = tracer.reveal((inputs, gradients))
    gradients = [*map(as_numeric, gradients)]
    for value, gradient in zip(map(lift, inputs), map(lift, gradients), strict=True):
        message = "a backward rule gave a gradient of another shape than its argument"
        require(equal(len(gradient.type.shape), len(value.type.shape), message))
        for size, wanted in zip(gradient.type.shape, value.type.shape, strict=True):
            require(equal(size, wanted, message))
    floats = [*filter(_is_float, outputs)]
    seeds = [seed for seed in cotangents if seed is not None]
    made = iter(attached(floats, seeds, inputs, gradients) if floats else ())
    return tuple(next(made) if _is_float(output) else output for output in outputs)


def constant(value: Any) -> Any:
    """An int, or a tuple of ints, that the capture is then valid for alone."""
    return value


@models(constant)
def _constant(tracer: Tracer, value: Any) -> Any:
    return tracer.key(value)


def refuse(fn: Any, error: type[Exception], complaint: str, value: Any) -> NoReturn:
    """Raise an error about `fn`. The `{}` in `complaint` stands for a description of `value`."""
    if isinstance(value, np.ndarray):
        found = f"an array of dtype {value.dtype} and shape {value.shape}"
    else:
        found = f"of type {type(value).__name__}"
    raise error(f"{location_of(fn)}: {complaint.format(found)}")


@models(refuse)
def _refuse(tracer: Tracer, *arguments: Any) -> NoReturn:
    raise CertainFailure(TypeError, "the function cannot be differentiated with these values")


def users_function(fn: Any) -> Callable[..., Any] | None:
    """The function of the user's that a callable comes down to."""
    for _ in range(sys.getrecursionlimit()):
        if inspect.isfunction(fn):
            if not is_own_code(fn.__code__):
                return fn
            fn = inspect.getclosurevars(fn).nonlocals.get("fn")
        else:
            wrapped = (getattr(fn, name, None) for name in ("__wrapped__", "__func__", "func"))
            fn = next(filter(None, wrapped), None) or vars(type(fn)).get("__call__")
            if fn is None or (inspect.ismethoddescriptor(fn) and not hasattr(fn, "__wrapped__")):
                break
    return None


def location_of(fn: Any) -> Location:
    """Where the user's function starts; for one of a library, where the user's code stands."""
    if function := users_function(fn):
        return Location(function.__code__.co_filename, function.__code__.co_firstlineno)
    frame = sys._getframe()
    while frame.f_back and is_own_code(frame.f_code):
        frame = frame.f_back
    return Location(frame.f_code.co_filename, frame.f_lineno)

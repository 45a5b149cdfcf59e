"""`np.errstate`. The real state changes, so host calls and a side exit see what eager code sees."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.host import host
from dy2st.numpy_api.traced import Traced
from dy2st.trace.libraries import identity_of
from dy2st.trace.models.registry import models
from dy2st.trace.polyfills import protocols
from dy2st.trace.tracer import Tracer
from dy2st.trace.values import Compound, make_partial
from dy2st_ops.library.host import Effect, Host

_DECORATED = identity_of(np.errstate()(lambda: None))


@models(np.errstate.__enter__)
def enter(tracer: Tracer, manager: Any, /) -> None:
    manager = tracer.resolve(manager)
    made = manager.value.op if isinstance(manager, Traced) else None
    if not isinstance(made, Host):
        raise Unsupported("an `np.errstate` that was made elsewhere is entered")
    host(np.errstate.__enter__, [manager], returns=None, effect=Effect.ORDERED)
    tracer.state.error_states += ("raise" in made.keywords.values(),)


@models(np.errstate.__exit__)
def leave(tracer: Tracer, manager: Any, /, *_: Any) -> None:
    if not tracer.state.error_states:
        raise Unsupported("an `np.errstate` is left behind a graph break")
    arguments = [tracer.resolve(manager), None, None, None]
    host(np.errstate.__exit__, arguments, returns=None, effect=Effect.ORDERED)
    tracer.state.error_states = tracer.state.error_states[:-1]


def is_decorated(function: Any) -> bool:
    return identity_of(function) is _DECORATED


def undecorated(tracer: Tracer, function: Any) -> Any:
    """A function that `np.errstate` decorates, as one that has a `with`."""
    held = inspect.getclosurevars(function).nonlocals
    manager, inner = held["self"], tracer.outside.hold(held["func"], function.__name__)
    modes = {event: getattr(manager, f"_{event}") for event in ("all", *np.geterr())}
    leading = tracer.new_dict(modes), inner
    return Compound(make_partial, (protocols.in_error_state, leading, tracer.new_dict({})))

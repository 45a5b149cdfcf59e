"""A gradient that is called from Python compiles itself, even while compilation is switched off."""

from __future__ import annotations

import types
import weakref
from collections.abc import Callable
from typing import Any

from dy2st.autodiff.errors import GradientError
from dy2st.autodiff.primitives import location_of, users_function
from dy2st.static.compilation import Compilation, Entrance, Options
from dy2st.static.entry import Entry
from dy2st.static.errors import CaptureError
from dy2st.static.resuming import Resumer
from dy2st.trace.capture import argument_name, at_call
from dy2st.trace.exits import Reason
from dy2st.trace.models.registry import models
from dy2st.trace.plan import Plan
from dy2st.trace.tracer import TailCall, Tracer
from dy2st_ops.ir import Location
from dy2st_runtime.locking import COMPILING

_MISSED: Any = object()


class _Compiled:
    def __init__(self, body: types.FunctionType, fn: Any) -> None:
        self._body = body
        name = getattr(users_function(fn) or fn, "__name__", "function")
        self._compilation = Compilation(f"gradient_of_{name}", Options(True, "auto", "native"))
        self._resumer = Resumer(self._compilation, give_up=lambda: None)
        variables = "".join(f"{argument_name(i)}, " for i in range(body.__code__.co_argcount))
        self._entrance = Entrance(location_of(fn), variables)
        self._newest: Callable[..., Any] = lambda *arguments: _MISSED

    def __call__(self, *arguments: Any) -> Any:
        result = self._newest(*arguments)
        if result is _MISSED:
            self._capture(arguments)
            return self._newest(*arguments)
        return result

    def _capture(self, arguments: tuple[Any, ...]) -> None:
        entrance = self._entrance
        with COMPILING:
            if entrance.find(arguments):
                return
            start = at_call(self._body, arguments)
            plan = Plan(takes_lists_whole=False, keeps_nans=False)
            if not self._compilation.add_entry(entrance, start, arguments, plan, self._install):
                reason, entrance.refusal = entrance.refusal, None  # other arguments may do
                assert reason is not None
                raise GradientError(reason)

    def _install(self, entry: Entry) -> None:
        self._newest = entry.ahead_of(self._newest, self._entrance.variables, self._resumer.resume)


# By code, so that `grad(lambda ...)` in a Python loop compiles once.
_BY_CODE: weakref.WeakKeyDictionary[types.CodeType, dict[object, _Compiled]]
_BY_CODE = weakref.WeakKeyDictionary()
_OF_LIBRARIES: dict[object, _Compiled] = {}


def in_one_graph(body: Any, fn: Any, *arguments: Any) -> Any:
    """`body(fn, *arguments)`, compiled."""
    if function := users_function(fn):
        compiled, key = _BY_CODE.setdefault(function.__code__, {}), body
    else:
        compiled, key = _OF_LIBRARIES, (body, location_of(fn), getattr(fn, "__name__", None))
    if key not in compiled:
        compiled[key] = _Compiled(body, fn)
    try:
        return compiled[key](fn, *arguments)
    except GradientError:
        raise
    except CaptureError as error:
        reason = Reason(Location(error.file, error.line), error.cause, error.way_out)
        raise GradientError(reason) from None


@models(in_one_graph)
def _in_one_graph(tracer: Tracer, body: Any, *arguments: Any) -> TailCall:
    return TailCall(body, arguments)

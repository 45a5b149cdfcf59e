"""A compiled function pickles as its plain function would. Captures and machine code stay behind.

A decorated function has given its name to the compiled one, so pickle could not find it. It goes
as a twin that is found under that name, which cloudpickle sends by value where it would the plain
function: from `__main__`.
"""

from __future__ import annotations

import functools
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any

from dy2st.static.compilation import Options
from dy2st.static.function import StaticFunction
from dy2st.trace.polyfills.protocols import calling

_TWIN = "_twin"
_COPIED = ("__module__", "__doc__", "__defaults__", "__kwdefaults__", "__code__", "__dict__")


def reduce(static: StaticFunction, protocol: int) -> str | tuple[Any, ...]:
    target, settings = static.__wrapped__, (static._compilation.options, static._input_spec)
    name: str = getattr(static, "__qualname__", "")
    if _found(static.__module__, name) is not static:
        return _rebuilt, (target, *settings)
    if protocol < 4 or not isinstance(target, types.FunctionType):
        return name  # these protocols would pickle the twin's owner first, without end
    return _rebuilt, (twin_of(static), *settings)


def twin_of(static: StaticFunction) -> types.FunctionType:
    function: Any = static.__wrapped__
    if not isinstance(function, types.FunctionType):
        raise AttributeError(_TWIN)
    if static._made_twin is None:
        namespace, cells = function.__globals__, function.__closure__
        static._made_twin = types.FunctionType(function.__code__, namespace, closure=cells)
    twin = static._made_twin
    for attribute in ("__name__", *_COPIED):
        setattr(twin, attribute, getattr(function, attribute))
    twin.__qualname__ = f"{function.__qualname__}.{_TWIN}"
    return twin


def _found(module: str, name: str) -> Any:
    found = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    return found


def _rebuilt(
    target: Callable[..., Any], options: Options, input_spec: Sequence[Any] | None
) -> StaticFunction:
    name, is_twin, _ = getattr(target, "__qualname__", "").partition(f".{_TWIN}")
    if is_twin:
        owner = _found(target.__module__, name)
        if isinstance(owner, StaticFunction) and owner._made_twin is target:
            return owner
        target.__qualname__ = name
    static = StaticFunction(target, options, input_spec)
    if static._entrance.refusal is None:
        kind: Any = getattr(target, "__code__", type(target))
        shared = _shared(kind, options, static._compilation.name)
        static._compilation = shared._compilation
        static._install(lambda *args, **kwargs: shared._newest(target, *args, **kwargs))
    return static


@functools.lru_cache(maxsize=256)
def _shared(kind: object, options: Options, name: str) -> StaticFunction:
    """A worker unpickles a function for each task. The copies are arguments of this one.

    So they share its captures where its guards say that they may, and each keeps its own state.
    """
    shared = StaticFunction(calling, options, None)
    shared._compilation.name = name
    return shared

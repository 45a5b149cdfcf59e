"""The call that a function is exported for: its arguments, and their names."""

from __future__ import annotations

import inspect
import types
from collections.abc import Callable, Sequence
from typing import Any

from dy2st.read import Frontend
from dy2st.static.function import StaticFunction, _location_of
from dy2st.static.input_spec import InputSpec, example_for
from dy2st_ops.ir import Location
from dy2st_ops.records import record
from dy2st_ops.types import Object, type_of
from dy2st_runtime.saved.contents import is_plain, leaves_of


@record()
class Argument:
    name: str
    key: int | str  # its position, or its keyword
    spec: Any

    @property
    def example(self) -> Any:
        return example_for(self.spec)


@record()
class Call:
    function: Callable[..., Any]
    arguments: list[Argument]
    frontend: Frontend

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    @property
    def location(self) -> Location:
        return location_of(self.function)


def location_of(function: Callable[..., Any]) -> Location:
    return _location_of(inspect.unwrap(getattr(function, "func", function)), call_of.__code__)


def call_of(function: Callable[..., Any], input_spec: Sequence[Any] | None) -> Call:
    """Without an `input_spec`: that of a compiled function, or else its last captured call."""
    if not callable(function):
        raise TypeError(f"only what can be called can be exported, not a {type(function).__name__}")
    if input_spec is not None and not isinstance(input_spec, list | tuple):
        raise TypeError("input_spec is a list with an `InputSpec` for each positional argument")
    static, is_bound = _static_in(function)
    keywords: dict[str, Any] = {}
    if input_spec is None and static is not None:
        input_spec = static._input_spec
        if input_spec is None and static._last_captured is not None:
            positional, keywords = static._last_captured
            input_spec = positional[is_bound:]
    arguments = _named(function, input_spec or (), keywords)
    for argument in arguments:
        _check_is_data(argument)
    return Call(function, arguments, static._compilation.options.frontend if static else "auto")


def _static_in(function: Any) -> tuple[StaticFunction | None, bool]:
    for candidate in (function, function.__call__):
        if isinstance(candidate, StaticFunction):
            return candidate, False
        if isinstance(candidate, types.MethodType) and isinstance(
            candidate.__func__, StaticFunction
        ):
            return candidate.__func__, True
    return None, False


def _named(function: Any, specs: Sequence[Any], keywords: dict[str, Any]) -> list[Argument]:
    try:
        signature = inspect.signature(function)
    except ValueError:  # a builtin that does not tell
        signature = inspect.signature(lambda *args, **kwargs: None)
    try:
        bound = signature.bind(*specs, **keywords)
    except TypeError as error:
        raise TypeError(f"input_spec must describe the function's arguments: {error}") from None
    names: list[str] = []
    for name, value in bound.arguments.items():
        is_spread = signature.parameters[name].kind is inspect.Parameter.VAR_POSITIONAL
        names += [f"{name}_{i}" for i in range(len(value))] if is_spread else [name]
    positional = [Argument(names[position], position, spec) for position, spec in enumerate(specs)]
    return positional + [Argument(name, name, spec) for name, spec in keywords.items()]


def _check_is_data(argument: Argument) -> None:
    for keys, leaf in leaves_of(argument.spec):
        if not (isinstance(leaf, InputSpec) or is_plain(leaf) or type_of(leaf) != Object()):
            raise TypeError(
                f"`{path_of(argument.name, keys)}` is not an array, a number or a string, so a file"
                " cannot take it. Bind it with `functools.partial`, and its arrays become weights."
            )


def path_of(name: str, keys: Sequence[Any]) -> str:
    return name + "".join(f"[{key!r}]" for key in keys)

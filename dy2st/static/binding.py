"""A call's arguments, as the values of the function's parameters."""

from __future__ import annotations

import inspect
import types
from collections.abc import Sequence
from typing import Any

from dy2st.read.builder import parameter_count
from dy2st.trace.capture import argument_name

_VARIADIC = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS


class Binder:
    """Python does the binding, in a function of the same signature that returns its parameters."""

    def __init__(self, function: types.FunctionType) -> None:
        self.code = code = function.__code__
        self.function = function
        count = parameter_count(code)
        self.variables = "".join(f"{argument_name(position)}, " for position in range(count))
        source = f"lambda {self.variables}: ({self.variables})"
        template = eval(compile(source, "<dy2st binding>", "eval")).__code__
        self._binding = template.replace(
            co_argcount=code.co_argcount,
            co_posonlyargcount=code.co_posonlyargcount,
            co_kwonlyargcount=code.co_kwonlyargcount,
            co_flags=template.co_flags | code.co_flags & _VARIADIC,
            co_varnames=code.co_varnames[:count],
        )
        is_plain = count == code.co_argcount
        self.plain_count = count if is_plain else -1  # so many positional arguments need no binding

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...] | None:
        """None if the function refuses the call. Defaults are read anew, since they can change."""
        binding = types.FunctionType(self._binding, {}, None, self.function.__defaults__)
        binding.__kwdefaults__ = self.function.__kwdefaults__
        try:
            parameters: tuple[Any, ...] = binding(*args, **kwargs)
        except TypeError:
            return None
        return parameters

    def spelled(self, count: int, keywords: Sequence[str]) -> tuple[list[str], list[str]] | None:
        """For a call with so many positional arguments and these keywords, which binds: the
        variable that each argument goes to, and lines that read the others from `function`."""
        code = self.code
        if code.co_flags & _VARIADIC:
            return None
        names = code.co_varnames[: parameter_count(code)]
        given = [*range(count), *map(names.index, keywords)]
        lines = []
        for position in range(len(names)):
            is_positional = position < code.co_argcount
            place = (
                f"__defaults__[{position - code.co_argcount}]"
                if is_positional
                else f"__kwdefaults__[function.__code__.co_varnames[{position}]]"
            )
            if position not in given:
                lines.append(f"{argument_name(position)} = function.{place}")
        return [*map(argument_name, given)], lines

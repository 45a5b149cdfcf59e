"""Declared inputs: they allow capture without data, and refuse arguments that do not fit."""

from __future__ import annotations

import inspect
import itertools
import operator
import types
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dy2st_ops.sizes import Size, symbol
from dy2st_ops.types import Array, DType, Type, is_supported

_EXAMPLE_SIZE = 2
_MOST_OUTLINED, _DEEPEST_OUTLINED = 20_000, 32


@dataclass(frozen=True, init=False)
class InputSpec:
    """An array argument. A size is an int, None or -1 for any, or a name that axes share."""

    shape: tuple[int | str | None, ...]
    dtype: DType
    name: str | None

    def __init__(
        self, shape: Sequence[int | str | None], dtype: Any = "float32", name: str | None = None
    ) -> None:
        if not isinstance(shape, Sequence) or isinstance(shape, str):
            raise TypeError(f"a shape is a list of sizes, such as [None, 3], and not {shape!r}")
        if not is_supported(np.dtype(dtype)):
            raise TypeError(f"the dtype {np.dtype(dtype)} is not supported: use a numeric one")
        vars(self).update(shape=tuple(map(_size, shape)), dtype=np.dtype(dtype), name=name)


def _size(size: Any) -> int | str | None:
    if size is None or isinstance(size, str):
        return size
    if operator.index(size) < -1:
        raise ValueError(f"a size is 0 or more, None, -1 or a name, and not {size}")
    return None if size == -1 else operator.index(size)


def example_for(spec: Any) -> Any:
    """An argument for a spec, or for containers of them. Anything else stands for itself."""
    if isinstance(spec, InputSpec):
        shape = [size if isinstance(size, int) else _EXAMPLE_SIZE for size in spec.shape]
        return np.broadcast_to(np.zeros((), spec.dtype), shape)
    if type(spec) in (list, tuple):
        return type(spec)(map(example_for, spec))
    return {key: example_for(item) for key, item in spec.items()} if type(spec) is dict else spec


Place = tuple[str, str, Any]  # an argument's path in the capture, its name for the user, its value


def has_owner(code: types.CodeType) -> bool:
    return code.co_varnames[: code.co_argcount][:1] in (("self",), ("cls",))


def places_in(code: types.CodeType, parameters: Sequence[Any]) -> list[Place]:
    """Specs describe the positional arguments, from the first that is not `self` or `cls`."""
    pairs = list(zip(code.co_varnames[: code.co_argcount], parameters, strict=False))
    if code.co_flags & inspect.CO_VARARGS:
        position = code.co_argcount + code.co_kwonlyargcount
        name = code.co_varnames[position]
        pairs += [(f"{name}[{i}]", value) for i, value in enumerate(parameters[position])]
    return [(name, name, value) for name, value in pairs[has_owner(code) :]]


def positional_names(target: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(target).parameters.values()
    except (TypeError, ValueError):
        return []
    return [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]


def forwarded_places(names: list[str], args: Sequence[Any], kwargs: dict[str, Any]) -> list[Place]:
    """For a method or a callable object, which is called as `target(*args, **kwargs)`."""
    places = [
        (f"args[{i}]", names[i] if i < len(names) else f"args[{i}]", value)
        for i, value in enumerate(args)
    ]
    by_name = itertools.takewhile(kwargs.__contains__, names[len(args) :])
    return places + [(f"kwargs[{name!r}]", name, kwargs[name]) for name in by_name]


def described(specs: Sequence[Any], places: Sequence[Place]) -> list[tuple[str, InputSpec, Any]]:
    found = []
    for outer, (path, name, argument) in zip(specs, places, strict=False):
        for inner, spec, value in matched(outer, argument, name):
            named = spec if spec.name or path == name else replace(spec, name=inner)
            found.append((path + inner.removeprefix(name), named, value))
    return found


def matched(spec: Any, argument: Any, path: str) -> Iterator[tuple[str, InputSpec, Any]]:
    """Each `InputSpec` inside `spec`, with the path and the value that it describes."""
    if isinstance(spec, InputSpec):
        yield path, spec, argument
    elif type(spec) in (list, tuple, dict):
        for key, item in spec.items() if isinstance(spec, dict) else enumerate(spec):
            try:
                value = argument[key]
            except (LookupError, TypeError):
                raise TypeError(f"`{path}` lacks the item {key!r} that input_spec has") from None
            yield from matched(item, value, f"{path}[{key!r}]")


def check_arguments(described: Sequence[tuple[str, InputSpec, Any]]) -> None:
    named: dict[str, tuple[int, str]] = {}
    for path, spec, value in described:
        name = spec.name or path
        wanted = f"input_spec asks for {spec.dtype}{list(spec.shape)}"
        if not isinstance(value, np.ndarray):
            raise TypeError(f"`{name}` is a {type(value).__name__}, but {wanted}")
        complaint = f"`{name}` is {value.dtype}{list(value.shape)}, but {wanted}"
        if value.dtype != spec.dtype:
            raise TypeError(complaint)
        if value.ndim != len(spec.shape):
            raise ValueError(complaint)
        for actual, size in zip(value.shape, spec.shape, strict=True):
            if isinstance(size, str):
                first, owner = named.setdefault(size, (actual, name))
                if first != actual:
                    raise ValueError(f"{complaint}, and {size!r} is {first} in `{owner}`")
            elif size not in (None, actual):
                raise ValueError(complaint)


def declared_types(described: Sequence[tuple[str, InputSpec, Any]]) -> dict[str, Type]:
    symbols: dict[str, Size] = {}

    def symbolic(size: int | str | None) -> Size:
        if isinstance(size, str):
            return symbols.setdefault(size, symbol(name=size))
        return symbol() if size is None else size

    return {
        path: Array(spec.dtype, tuple(map(symbolic, spec.shape))) for path, spec, _ in described
    }


def outline_of(arguments: Any) -> Any:
    """Arguments that `save` can take as examples, and that keep no data or object alive."""
    count = itertools.count()

    def outline(value: Any, depth: int) -> Any:
        if isinstance(value, np.ndarray) and is_supported(value.dtype):
            return np.broadcast_to(np.zeros((), value.dtype), value.shape)
        if type(value) not in (list, tuple, dict):
            next(count)
            is_plain = value is None or isinstance(value, int | float | complex | str | np.generic)
            return value if is_plain else NotImplemented
        if depth > 1 and (next(count) + len(value) > _MOST_OUTLINED or depth > _DEEPEST_OUTLINED):
            return NotImplemented
        if type(value) is dict:
            return {outline(key, depth + 1): outline(x, depth + 1) for key, x in value.items()}
        return type(value)(outline(item, depth + 1) for item in value)

    return outline(arguments, 0)

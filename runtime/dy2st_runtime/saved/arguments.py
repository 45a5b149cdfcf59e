"""A call's arguments as a program's inputs, with an error that names the one that does not fit."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dy2st_ops.library.host import Operand
from dy2st_ops.sizes import Size, as_symbol
from dy2st_ops.types import Array, Number, Scalar, Type, family, type_of
from dy2st_runtime.saved.contents import Contents, Parameter


def inputs_from(
    parameters: Sequence[Parameter],
    names: Sequence[str],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    constant: Callable[[Any], Any] = lambda value: value,
) -> list[Any]:
    """The inputs that `names` lists, unchecked. `constant` gives a fixed argument's value."""
    inputs: list[Any] = [None] * len(names)

    def match(pattern: Any, given: Any, path: str) -> None:
        if isinstance(pattern, Operand):
            inputs[pattern.position] = given
        elif isinstance(pattern, dict):
            for key, item in _items(pattern, given, path):
                match(pattern[key], item, f"{path}[{key!r}]")
        elif isinstance(pattern, tuple | list):
            if not isinstance(given, tuple | list) or len(given) != len(pattern):
                raise TypeError(f"`{path}` must be a list or a tuple of {len(pattern)} items")
            for position, item in enumerate(given):
                match(pattern[position], item, f"{path}[{position}]")
        elif type(given := constant(given)) is not type(pattern) or repr(given) != repr(pattern):
            raise ValueError(f"`{path}` must be {pattern!r}, which the program was saved for")

    bound = _bound(parameters, names, args, kwargs)
    for parameter, given in zip(parameters, bound, strict=True):
        match(parameter.pattern, given, parameter.name)
    return inputs


def weights_from(contents: Contents, weights: Mapping[str, Any]) -> dict[str, Any]:
    """In the program's order."""
    return dict(_items(contents.weights, weights, "weights"))


def _items(pattern: Mapping[Any, Any], given: Any, path: str) -> list[tuple[Any, Any]]:
    if not isinstance(given, Mapping) or given.keys() != pattern.keys():
        raise TypeError(f"`{path}` must be a dict with the keys {list(pattern)}")
    return [(key, given[key]) for key in pattern]


def _bound(
    parameters: Sequence[Parameter],
    input_names: Sequence[str],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
) -> Sequence[Any]:
    """A keyword is the name of a parameter, or that of its `InputSpec`."""
    if len(args) == len(parameters) and not kwargs:
        return args
    values, unused = list(args), dict(kwargs)
    takes = f"the program takes ({', '.join(parameter.name for parameter in parameters)})"
    for parameter in parameters[len(args) :]:
        names = [parameter.name]
        if isinstance(parameter.pattern, Operand):
            names.append(input_names[parameter.pattern.position])
        given = [unused.pop(name) for name in names if name in unused] or parameter.default
        if len(given) != 1:
            raise TypeError(
                f"`{parameter.name}` is {'given twice' if given else 'missing'}: {takes}"
            )
        values += given
    if unused or len(values) > len(parameters):
        surplus = f"`{next(iter(unused))}`" if unused else f"argument {len(parameters) + 1}"
        raise TypeError(f"{surplus} is not expected: {takes}")
    return values


def names_of(contents: Contents) -> list[str]:
    return [*contents.input_names, *(f"weights[{name!r}]" for name in contents.weights)]


def check_inputs(contents: Contents, inputs: Sequence[Any], first: int = 0) -> None:
    """Raises unless the inputs from `first` on have their types, and tied axes are equal."""
    named: dict[Size, tuple[int, str]] = {}
    names, parameters = names_of(contents)[first:], contents.program.body.parameters[first:]
    for name, parameter, value in zip(names, parameters, inputs, strict=True):
        wanted, actual = parameter.type, type_of(value)
        check_kind(name, actual, wanted, type(value))
        for size, length in zip(wanted.shape, getattr(value, "shape", ()), strict=True):
            tied, owner = named.setdefault(size, (length, name))
            if length != (size if isinstance(size, int) else tied):
                tie = "" if isinstance(size, int) else f", and {size!r} is {tied} in `{owner}`"
                raise ValueError(_complaint(name, _shown(actual), wanted) + tie)


def check_kind(name: str, actual: Any, wanted: Any, cls: type) -> None:
    if isinstance(actual, Array) and isinstance(wanted, Array) and actual.dtype == wanted.dtype:
        if actual.ndim != wanted.ndim:
            raise ValueError(_complaint(name, _shown(actual), wanted))
    elif family(actual) != family(wanted):
        shown = _shown(actual) if isinstance(actual, Array) else f"of type {cls.__name__}"
        raise TypeError(_complaint(name, shown, wanted))


def _complaint(name: str, shown: str, wanted: Type) -> str:
    return f"`{name}` is {shown}, but the program takes {_shown(wanted)}"


def _shown(type_: Any) -> str:
    if isinstance(type_, Number):
        return f"a Python {type_.kind.__name__}"
    if isinstance(type_, Scalar):
        return f"a {type_.dtype} scalar"
    sizes = (getattr(as_symbol(size), "name", size) or "?" if size else 0 for size in type_.shape)
    return f"{type_.dtype}[{', '.join(map(str, sizes))}]"

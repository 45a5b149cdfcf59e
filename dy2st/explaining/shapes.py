"""Types as a user would write them: sizes are named after the inputs that they come from."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from dy2st_ops.ir import Value
from dy2st_ops.sizes import (
    FUNCTIONS,
    Application,
    Atom,
    Expression,
    Size,
    Symbol,
    format_size,
    product_of,
    substitute,
    symbols_of,
    terms_of,
)
from dy2st_ops.types import Array, Number, Scalar, Type, named_sizes, sizes_in, type_of


class Shapes:
    """A `min`, `max` or `broadcast` is shown as the argument that it chose for the example."""

    def __init__(self, parameters: Sequence[Value], paths: Sequence[str], inputs: Sequence[Any]):
        self._names: dict[Symbol, str] = {}
        self._example: dict[Symbol, Size] = {}
        for parameter, path, value in zip(parameters, paths, inputs, strict=True):
            for position, symbol in named_sizes(parameter.type):
                self._example[symbol] = sizes_in(type_of(value))[position]
                axis = position if isinstance(parameter.type, Array) else ""
                self._name(symbol, f"{last_word(path)}{axis}")

    def describe(self, type_: Type) -> str:
        """Such as `float32[x0, 3] (8, 3)`, where the example's sizes are in brackets."""
        match type_:
            case Number(kind):
                return kind.__name__
            case Scalar(dtype):
                return dtype.name
            case Array(dtype, shape):
                sizes = ", ".join(format_size(self._typical(size), self._name) for size in shape)
                actual = tuple(substitute(size, self._example) for size in shape)
                is_news = actual != shape and all(isinstance(size, int) for size in actual)
                return f"{dtype.name}[{sizes}]" + (f" {actual}" if is_news else "")
        return "object"

    def _name(self, symbol: Symbol, wanted: str = "n") -> str:
        if symbol not in self._names:
            wanted, taken = symbol.name or wanted, set(self._names.values())
            count = sum(name.partition("#")[0] == wanted for name in taken)
            self._names[symbol] = f"{wanted}#{count + 1}" if count else wanted
        return self._names[symbol]

    def _typical(self, size: Size) -> Size:
        terms = terms_of(size).items()
        return sum(factor * product_of(map(self._typical_atom, atoms)) for atoms, factor in terms)

    def _typical_atom(self, atom: Atom) -> Size:
        whole = Expression({(atom,): 1})
        if not isinstance(atom, Application):
            return whole
        if atom.function in ("floordiv", "mod"):
            return FUNCTIONS[atom.function](*map(self._typical, atom.arguments))
        choices = atom.arguments[1:] if atom.function == "if_negative" else atom.arguments
        actual = substitute(whole, self._example)
        chosen = [size for size in choices if substitute(size, self._example) == actual]
        return min(map(self._typical, chosen or choices), key=_remoteness)


def _remoteness(size: Size) -> tuple[bool, int]:
    """Among equal sizes, the one from the earliest input reads best."""
    return isinstance(size, int), max((symbol.serial for symbol in symbols_of(size)), default=0)


def last_word(path: str) -> str:
    """`params['w']` and `self.w[0]` give `w`."""
    words: list[str] = re.findall(r"[^\W\d]\w*", path)
    return words[-1] if words else "n"

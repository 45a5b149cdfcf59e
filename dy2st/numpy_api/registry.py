"""Which composite stands for which function, method or attribute."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

Composite: TypeAlias = Callable[..., Any]
_Composite = TypeVar("_Composite", bound=Composite)

FUNCTIONS: dict[object, Composite] = {}
METHODS: dict[tuple[type, str], Composite] = {}
ATTRIBUTES: dict[tuple[type, str], Composite] = {}
SETTERS: dict[tuple[type, str], Composite] = {}


# These families are imported when capture first meets something from the package that they cover.
ON_DEMAND = {
    "numpy.fft": "fft",
    "numpy.linalg": "decompositions",
    "numpy.polynomial": "polynomials",
    "numpy.random": "random",
    "scipy.special": "special",
}


def _entering(table: dict[Any, Composite], keys: Any) -> Callable[[_Composite], _Composite]:
    def register(composite: _Composite) -> _Composite:
        table.update(dict.fromkeys(keys, composite))
        return composite

    return register


def implements(*functions: object) -> Callable[[_Composite], _Composite]:
    """Arguments that do not fit the composite's signature are a graph break."""
    return _entering(FUNCTIONS, functions)


def named(module: object, *names: str) -> list[Any]:
    """Those of the functions that the installed version of a library has."""
    return [vars(module)[name] for name in names if name in vars(module)]


def method(name: str, *classes: type) -> Callable[[_Composite], _Composite]:
    return _entering(METHODS, [(cls, name) for cls in classes])


def attribute(name: str, *classes: type) -> Callable[[_Composite], _Composite]:
    return _entering(ATTRIBUTES, [(cls, name) for cls in classes])


def setter(name: str, *classes: type) -> Callable[[_Composite], _Composite]:
    return _entering(SETTERS, [(cls, name) for cls in classes])


def find(table: dict[tuple[type, str], Composite], cls: type, name: str) -> Composite | None:
    load_for(cls.__module__)
    return next((table[base, name] for base in cls.__mro__ if (base, name) in table), None)


def find_function(function: object) -> Composite | None:
    load_for(getattr(function, "__module__", None))
    load_for(type(getattr(function, "__self__", None)).__module__)
    return FUNCTIONS.get(function)


def load_for(module: object) -> None:
    family = ON_DEMAND.get(".".join(str(module).split(".")[:2]))
    if family:
        importlib.import_module(f"{__package__}.functions.{family}")

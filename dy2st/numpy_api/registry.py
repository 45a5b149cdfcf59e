"""Which composite stands for which function, method or attribute."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

Composite: TypeAlias = Callable[..., Any]
_Composite = TypeVar("_Composite", bound=Composite)

FUNCTIONS: dict[object, Composite] = {}
METHODS: dict[tuple[type, str], Composite] = {}
ATTRIBUTES: dict[tuple[type, str], Composite] = {}


def _entering(table: dict[Any, Composite], keys: Any) -> Callable[[_Composite], _Composite]:
    def register(composite: _Composite) -> _Composite:
        table.update(dict.fromkeys(keys, composite))
        return composite

    return register


def implements(*functions: object) -> Callable[[_Composite], _Composite]:
    """Arguments that do not fit the composite's signature are a graph break."""
    return _entering(FUNCTIONS, functions)


def method(name: str, *classes: type) -> Callable[[_Composite], _Composite]:
    return _entering(METHODS, [(cls, name) for cls in classes])


def attribute(name: str, *classes: type) -> Callable[[_Composite], _Composite]:
    return _entering(ATTRIBUTES, [(cls, name) for cls in classes])


def find(table: dict[tuple[type, str], Composite], cls: type, name: str) -> Composite | None:
    return next((table[base, name] for base in cls.__mro__ if (base, name) in table), None)

"""Data classes that are quick to define and to make.

A frozen `dataclass` compiles six methods, which would be a third of a process's start. A record
compiles one, and leaves it to the type checker that no field is assigned.
"""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable
from typing import Any, TypeVar, dataclass_transform

_Class = TypeVar("_Class", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def record(
    *, eq: bool = True, slots: bool = True, kw_only: bool = False, weakref_slot: bool = False
) -> Callable[[_Class], _Class]:
    def define(plain: _Class) -> _Class:
        plain.__doc__ = plain.__doc__ or plain.__name__  # or one is made from its signature
        options = {"slots": slots, "kw_only": kw_only, "weakref_slot": weakref_slot}
        cls: Any = dataclasses.dataclass(eq=False, repr=False, **options)(plain)
        methods = {"__repr__": _repr, **(_comparisons(cls) if eq else {})}
        for name, method in methods.items():
            if vars(cls).get(name) is None:
                setattr(cls, name, method)
        made: _Class = cls
        return made

    return define


def _repr(self: Any) -> str:
    shown = (field.name for field in dataclasses.fields(self) if field.repr)
    fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in shown)
    return f"{type(self).__qualname__}({fields})"


def _comparisons(cls: type) -> dict[str, Callable[..., Any]]:
    compared = (field.name for field in dataclasses.fields(cls) if field.compare)
    key = operator.attrgetter("__class__", *compared)

    def equals(self: object, other: object) -> Any:
        return key(self) == key(other) if type(other) is type(self) else NotImplemented

    return {"__eq__": equals, "__hash__": lambda self: hash(key(self))}

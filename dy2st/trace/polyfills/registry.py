"""Which polyfill stands for which builtin. A Python function is known by its code."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

_Polyfill = TypeVar("_Polyfill", bound=Callable[..., Any])

POLYFILLS: dict[object, Callable[..., Any]] = {}
MISSING: Any = object()


def polyfills(*originals: object) -> Callable[[_Polyfill], _Polyfill]:
    def register(polyfill: _Polyfill) -> _Polyfill:
        for original in originals:
            POLYFILLS[getattr(original, "__code__", original)] = polyfill
        return polyfill

    return register

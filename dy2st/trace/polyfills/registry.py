"""Which polyfill stands for which builtin."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from dy2st.read import intrinsics
from dy2st.trace.libraries import identity_of

_Polyfill = TypeVar("_Polyfill", bound=Callable[..., Any])

POLYFILLS: dict[object, Callable[..., Any]] = {}
MISSING: Any = intrinsics.MISSING


def polyfills(*originals: object) -> Callable[[_Polyfill], _Polyfill]:
    def register(polyfill: _Polyfill) -> _Polyfill:
        for original in originals:
            POLYFILLS[identity_of(original)] = polyfill
        return polyfill

    return register

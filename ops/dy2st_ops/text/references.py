"""Names for the functions and classes that ops hold as attributes."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

_UFUNC_HOMES = ("numpy", "numpy._core.umath", "scipy.special")


def reference_to(value: Any) -> str:
    """A dotted name such as `numpy.add`."""
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", "unnamed")
    if isinstance(value, np.ufunc):
        homes = (home for home in _UFUNC_HOMES if hasattr(sys.modules.get(home), value.__name__))
        return f"{next(homes, 'numpy')}.{value.__name__}"
    if isinstance(owner := getattr(value, "__self__", None), np.ufunc):
        return f"{reference_to(owner)}.{value.__name__}"
    module = getattr(getattr(value, "__objclass__", value), "__module__", "builtins")
    return f"{module}.{name}"


def resolve(reference: str) -> Any:
    """What a dotted name stands for. It imports nothing, and raises LookupError."""
    parts = reference.split(".")
    for length in range(len(parts) - 1, 0, -1):
        value: Any = sys.modules.get(".".join(parts[:length]))
        if value is not None:
            for part in parts[length:]:
                value = getattr(value, part, None)
            if value is not None:
                return value
    raise LookupError(reference)

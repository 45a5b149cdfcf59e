"""Names for the functions and classes that ops hold as attributes."""

from __future__ import annotations

import sys
from types import MethodType, ModuleType
from typing import Any

import numpy as np

_UFUNC_HOMES = ("numpy", "numpy._core.umath", "scipy.special")
_UFUNC_METHODS = ("accumulate", "at", "outer", "reduce", "reduceat")


def reference_to(value: Any) -> str:
    """A dotted name such as `numpy.add`."""
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", "unnamed")
    if isinstance(value, np.ufunc):
        homes = (home for home in _UFUNC_HOMES if hasattr(sys.modules.get(home), value.__name__))
        return f"{next(homes, 'numpy')}.{value.__name__}"
    owner = getattr(value, "__self__", None)
    if isinstance(owner, np.ufunc):
        return f"{reference_to(owner)}.{value.__name__}"
    if isinstance(value, MethodType) or type(owner).__name__ == "RandomState":
        # A module may export the methods of one instance, as `numpy.random` does.
        return f"{type(owner).__module__}.{value.__name__}"
    module = getattr(getattr(value, "__objclass__", value), "__module__", "builtins")
    return f"{module}.{name}"


def resolve(reference: str) -> Any:
    """What a dotted name stands for, among the modules that are loaded. Raises LookupError."""
    parts = reference.split(".")
    for length in range(len(parts) - 1, 0, -1):
        value: Any = sys.modules.get(".".join(parts[:length]))
        for part in parts[length:]:
            value = _member(value, part)
        if callable(value):
            return value
    raise LookupError(reference)


def _member(owner: Any, name: str) -> Any:
    """Unlike `getattr`, it runs no code: a module's `__getattr__` would import."""
    if isinstance(owner, np.ufunc):
        return getattr(owner, name) if name in _UFUNC_METHODS else None
    return vars(owner).get(name) if isinstance(owner, ModuleType | type) else None

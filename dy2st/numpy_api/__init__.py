"""NumPy's functions and methods, expressed in ops.

A composite is a plain function that runs during capture on stand-ins for run-time values.
"""

from __future__ import annotations

import functools

import numpy as np

from dy2st.numpy_api import functions, indexing, operators, registry, ufuncs
from dy2st.numpy_api.registry import Composite

__all__ = ["composite_for", "functions", "indexing", "operators", "ufuncs"]


def composite_for(function: object) -> Composite | None:
    """The composite that stands for a real function, or for a method bound to a ufunc."""
    if isinstance(function, np.ufunc):
        return functools.partial(ufuncs.call_any_ufunc, function)
    owner = getattr(function, "__self__", None)
    if isinstance(owner, np.ufunc):
        composite = registry.find(registry.METHODS, np.ufunc, getattr(function, "__name__", ""))
        return composite and functools.partial(composite, owner)
    return registry.find_function(function)

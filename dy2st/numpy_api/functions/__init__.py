"""The composites, by topic. Importing a module registers those in it."""

from __future__ import annotations

import importlib

from dy2st.numpy_api.functions import (  # noqa: F401
    allocation,
    attributes,
    copying,
    curves,
    decompositions,
    differences,
    dtypes,
    einsum,
    elementwise,
    error_state,
    histograms,
    index_tables,
    index_tricks,
    joining,
    moments,
    products,
    python_math,
    python_numbers,
    ranges,
    rearranging,
    reductions,
    repeating,
    sample_statistics,
    selection,
    shapes,
    sorting,
    text,
    triangles,
    ufunc_methods,
)

# A module is imported when capture first meets a function from the package that it covers.
_ON_DEMAND = {"numpy.fft": "fft", "numpy.random": "random"}


def load_for(function: object) -> None:
    owner = getattr(function, "__self__", None)
    homes = (getattr(function, "__module__", None) or "", type(owner).__module__)
    for package, module in _ON_DEMAND.items():
        if any(home.startswith(package) for home in homes):
            importlib.import_module(f"{__name__}.{module}")

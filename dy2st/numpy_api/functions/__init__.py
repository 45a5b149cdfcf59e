"""The composites, by topic. Importing a module registers those in it.

Those of `registry.ON_DEMAND` are not imported here.
"""

from __future__ import annotations

from dy2st.numpy_api.functions import (  # noqa: F401
    allocation,
    attributes,
    closeness,
    complex_parts,
    copying,
    curves,
    differences,
    dtypes,
    einsum,
    elementwise,
    error_state,
    flat,
    histograms,
    index_tables,
    index_tricks,
    joining,
    moments,
    norms,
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
    splitting,
    text,
    triangles,
    ufunc_methods,
    unsized,
)

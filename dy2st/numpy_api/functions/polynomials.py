"""The functions of `numpy.polynomial` that evaluate, fit and transform series."""

from __future__ import annotations

import numpy as np

from dy2st.numpy_api.functions.unsized import leave_to_numpy
from dy2st.numpy_api.registry import named

_PREFIXES = {
    "polynomial": "poly",
    "chebyshev": "cheb",
    "legendre": "leg",
    "laguerre": "lag",
    "hermite": "herm",
    "hermite_e": "herme",
}
_OPERATIONS = ("val", "vander", "fit", "der", "int", "add", "sub", "mul", "gauss")

for _module, _prefix in _PREFIXES.items():
    _names = (_prefix + operation for operation in _OPERATIONS)
    leave_to_numpy(*named(getattr(np.polynomial, _module), *_names))

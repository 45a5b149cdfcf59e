"""NumPy's second order of complex numbers: that of `clip`, and of the operators on scalars.

To the ufuncs, a number with a NaN in either part is unordered. In this order, the imaginary
parts only break a tie.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from dy2st.numpy_api.ufuncs import call_ufunc, in_one_dtype

_SCALARS = np.number | np.bool_ | int | float | complex
_STRICT: dict[np.ufunc, np.ufunc] = {
    np.less: np.less,
    np.less_equal: np.less,
    np.greater: np.greater,
    np.greater_equal: np.greater,
}


def ordered_by_parts(comparison: np.ufunc, left: Any, right: Any) -> Any:
    left, right = in_one_dtype(left, right)
    wins_a_tie = (left.real == right.real) & call_ufunc(comparison, left.imag, right.imag)
    return call_ufunc(_STRICT[comparison], left.real, right.real) | wins_a_tie


def operator_goes_by_parts(ufunc: np.ufunc, *classes: type) -> bool:
    """Some pairs of scalars leave it to the ufunc. The installed NumPy is asked which."""
    if ufunc not in _STRICT or not all(issubclass(cls, _SCALARS) for cls in classes):
        return False
    are_complex = [np.issubdtype(cls, np.complexfloating) for cls in classes]
    if not any(are_complex):
        return False
    zero = classes[0](complex(0, math.nan) if are_complex[0] else 0)
    one = classes[1](complex(1, math.nan) if are_complex[1] else 1)
    with np.errstate(all="ignore"):
        return bool(zero < one)

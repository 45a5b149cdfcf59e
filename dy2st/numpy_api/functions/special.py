"""The functions of `scipy.special` that are not ufuncs. A ufunc needs no composite of its own."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array, as_operand, cast
from dy2st.numpy_api.functions.arguments import axes_from
from dy2st.numpy_api.functions.blocks import choice
from dy2st.numpy_api.functions.moments import inexact
from dy2st.numpy_api.functions.unsized import leave_to_numpy
from dy2st.numpy_api.registry import implements
from dy2st.numpy_api.traced import ArrayLike

# This module is loaded for a function that the user has from there.
special = sys.modules["scipy.special"]


@implements(special.softmax)
def softmax(x: ArrayLike, axis: Any = None) -> Any:
    values = as_operand(x)
    weights = np.exp(values - values.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


@implements(special.log_softmax)
def log_softmax(x: ArrayLike, axis: Any = None) -> Any:
    values = as_operand(x)
    largest = values.max(axis, keepdims=True)
    shifted = values - choice(np.isfinite(largest), largest, 0, largest.dtype)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


@implements(special.logsumexp)
def logsumexp(a: ArrayLike, axis: Any = None, *, keepdims: Any = False) -> Any:
    values = as_array(a)
    if values.dtype.kind == "c" or not values.ndim:
        raise Unsupported("`logsumexp` of complex numbers, or of a single value")
    values = cast(values, inexact(values.dtype))
    largest = values.max(axis, keepdims=True)
    # The largest terms stay out of the sum, so that `log1p` keeps what the others add to them.
    is_largest = values == largest
    ties = is_largest.sum(axis, values.dtype, keepdims=True)
    others = choice(is_largest, 0, np.exp(values - largest), values.dtype)
    total = np.log1p(others.sum(axis, keepdims=True) / ties) + np.log(ties) + largest
    return total if keepdims else as_operand(total.squeeze(axes_from(axis, values.ndim)))


leave_to_numpy(special.comb, special.perm, special.factorial, special.polygamma, special.zeta)

"""The functions of `scipy.special` that are not ufuncs. A ufunc needs no composite of its own."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from dy2st.numpy_api.conversion import as_operand
from dy2st.numpy_api.functions.arguments import axes_from, sizes
from dy2st.numpy_api.functions.blocks import choice
from dy2st.numpy_api.functions.reductions import reduced_shape
from dy2st.numpy_api.functions.unsized import leave_to_numpy
from dy2st.numpy_api.probing import delegate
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
    values, keepdims = as_operand(a), bool(keepdims)
    axes = axes_from(axis, values.ndim)
    shapes = [reduced_shape(sizes(values), axes, keepdims)] if values.ndim else None
    axis = None if axis is None else axes
    return delegate(special.logsumexp, values, axis, keepdims=keepdims, shapes=shapes)


leave_to_numpy(special.comb, special.perm, special.factorial, special.polygamma, special.zeta)

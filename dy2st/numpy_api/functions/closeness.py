"""Whether arrays are equal, or nearly so."""

from __future__ import annotations

from typing import Any

import numpy as np

from dy2st.numpy_api.conversion import as_operand, converted
from dy2st.numpy_api.functions.arguments import sizes
from dy2st.numpy_api.functions.blocks import (
    window,
)
from dy2st.numpy_api.numbers import is_number, to_float, truth
from dy2st.numpy_api.registry import implements
from dy2st.numpy_api.traced import (
    ArrayLike,
    class_of,
    from_size,
)
from dy2st.numpy_api.ufuncs import (
    all_of,
    call_ufunc,
    result_dtype,
)
from dy2st_ops.sizes import minimum


@implements(np.isclose)
def isclose(
    a: ArrayLike, b: ArrayLike, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: Any = False
) -> Any:
    x, y, rtol, atol = (v if is_number(v) else as_operand(v) for v in (a, b, rtol, atol))
    if class_of(y) in (bool, int):
        y = to_float(y)
    elif not is_number(y):
        y = converted(y, result_dtype(y, 1.0))
    distance = np.abs(call_ufunc(np.subtract, x, y))
    is_near = (distance <= atol + rtol * abs(y)) & np.isfinite(y)
    close = is_near | call_ufunc(np.equal, x, y)
    return close | (np.isnan(x) & np.isnan(y)) if equal_nan else close


@implements(np.allclose)
def allclose(
    a: ArrayLike, b: ArrayLike, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: Any = False
) -> Any:
    return truth(all_of(isclose(a, b, rtol, atol, equal_nan)))


@implements(np.array_equal)
def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: Any = False) -> Any:
    if a1 is None or a2 is None:
        return a1 is a2
    x, y = as_operand(a1), as_operand(a2)
    if x.ndim != y.ndim:
        return False
    # Comparing the part that both have needs no branch on the sizes.
    same_shape = True
    for axis, (size, other) in enumerate(zip(sizes(x), sizes(y), strict=True)):
        if size != other:
            same_shape = same_shape & (from_size(size) == from_size(other))
            x, y = (window(whole, axis, 0, minimum(size, other)) for whole in (x, y))
    same = (x == y) | (np.isnan(x) & np.isnan(y)) if equal_nan else x == y
    return same_shape & truth(all_of(same))

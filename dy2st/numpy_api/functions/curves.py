"""Sampled curves: interpolation, convolution and polynomials."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array
from dy2st.numpy_api.numbers import to_int
from dy2st.numpy_api.probing import Sampled, delegate, operand, shape_of
from dy2st.numpy_api.registry import implements
from dy2st.numpy_api.traced import ArrayLike, IntLike, size_of
from dy2st_ops.sizes import maximum, minimum, product_of

_MOST_UNROLLED_COEFFICIENTS = 32


@implements(np.interp)
def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: Any = None,
    right: Any = None,
    period: Any = None,
) -> Any:
    x = operand(x)
    arguments = x, as_array(xp), as_array(fp), left, right, period
    return delegate(np.interp, *arguments, shapes=[shape_of(x)])


def _slid(function: Callable[..., Any], a: ArrayLike, v: ArrayLike, mode: str) -> Any:
    if not isinstance(mode, str) or mode not in ("full", "same", "valid"):
        raise Unsupported(f"`mode={mode!r}` is not supported", "use 'full', 'same' or 'valid'")
    a, v = as_array(a), as_array(v)
    n, m = product_of(shape_of(a)), product_of(shape_of(v))
    lengths = {
        "full": n + m - 1,
        "same": maximum(n, m),
        "valid": maximum(n, m) - minimum(n, m) + 1,
    }
    return delegate(function, a, v, mode, shapes=[(lengths[mode],)])


@implements(np.convolve)
def convolve(a: ArrayLike, v: ArrayLike, mode: str = "full") -> Any:
    return _slid(np.convolve, a, v, mode)


@implements(np.correlate)
def correlate(a: ArrayLike, v: ArrayLike, mode: str = "valid") -> Any:
    return _slid(np.correlate, a, v, mode)


@implements(np.polyfit)
def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: IntLike,
    rcond: Any = None,
    *,
    w: ArrayLike = None,
    **extras: Any,
) -> Any:
    y, deg = as_array(y), to_int(deg)
    shape = (size_of(deg) + 1, *shape_of(y)[1:])
    arguments = as_array(x), y, Sampled(deg, 0), rcond
    extras = {name: flag if isinstance(flag, str) else bool(flag) for name, flag in extras.items()}
    shapes = None if any(extras.values()) else [shape]
    return delegate(np.polyfit, *arguments, w=operand(w), **extras, shapes=shapes, probe_size=2)


@implements(np.polyval)
def polyval(p: ArrayLike, x: ArrayLike) -> Any:
    p, x = as_array(p), as_array(x)
    count = shape_of(p)[0] if p.ndim else None
    if isinstance(count, int) and count <= _MOST_UNROLLED_COEFFICIENTS:
        value = np.zeros_like(x)
        for position in range(count):
            value = value * x + p[position]
        return value
    if p.ndim != 1:
        raise Unsupported("the coefficients of `polyval` are not a vector")
    return delegate(np.polyval, p, x, shapes=[shape_of(x)])

"""Order statistics, covariances, and the special functions of `math` and SciPy."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from dy2st.autodiff.rules.registry import Rule, gradient_of, only_real
from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array
from dy2st_ops.derivatives import WITHOUT_A_UFUNC


@gradient_of(np.quantile)
def quantile(
    grad: Any,
    result: Any,
    a: Any,
    q: Any,
    *,
    axis: Any,
    keepdims: bool,
    method: str = "linear",
    weights: Any = None,
) -> Sequence[Any]:
    """The two elements whose ranks lie next to `q * (n - 1)` share the gradient."""
    if isinstance(axis, tuple) or method != "linear" or weights is not None:
        raise Unsupported("only along one axis, with the linear method and without weights")
    ranks = np.reshape(np.argsort(np.argsort(a, axis, kind="stable"), axis), a.shape)
    count = math.prod(a.shape) if axis is None else a.shape[axis]
    kept = [1 if axis in (None, each) else size for each, size in enumerate(a.shape)]
    q = as_array(q)
    wanted = q[(..., *[None] * a.ndim)] * (count - 1)
    return [np.reshape(grad, (*q.shape, *kept)) * np.maximum(1 - np.abs(ranks - wanted), 0)]


@gradient_of(np.percentile)
def percentile(grad: Any, result: Any, a: Any, q: Any, **options: Any) -> Sequence[Any]:
    return quantile(grad, result, a, q / 100, **options)


@gradient_of(np.median)
def median(grad: Any, result: Any, a: Any, **options: Any) -> Sequence[Any]:
    return quantile(grad, result, a, 0.5, **options)


def _centred(samples: Any, rowvar: bool) -> Any:
    """A row for each variable."""
    only_real(samples)
    rows = np.atleast_2d(samples if rowvar else samples.T)
    return rows - rows.mean(1, keepdims=True)


@gradient_of(np.cov)
def cov(
    grad: Any,
    result: Any,
    m: Any,
    *,
    rowvar: bool,
    bias: Any,
    ddof: Any,
    dtype: Any,
    **weights: Any,
) -> Sequence[Any]:
    if any(given is not None for given in weights.values()):
        raise Unsupported("not with weights")
    rows, grad = _centred(m, rowvar), np.atleast_2d(grad)
    by_rows = (grad + grad.T) @ rows / (rows.shape[1] - (int(not bias) if ddof is None else ddof))
    return [by_rows if rowvar or m.ndim == 1 else by_rows.T]


@gradient_of(math.hypot)
def hypot(grad: Any, length: Any, *coordinates: Any) -> Sequence[Any]:
    return [grad * x / np.where(length == 0, 1, length) for x in coordinates]


@gradient_of("logsumexp")
def logsumexp(grad: Any, result: Any, a: Any, axis: Any, *, keepdims: bool) -> Sequence[Any]:
    if result.ndim and not keepdims:
        grad, result = np.expand_dims(grad, axis), np.expand_dims(result, axis)
    weights = np.exp(a - result)
    # Their sum is 1 only while the result is small enough to hold the logarithm's part.
    return [grad * weights / weights.sum(axis, keepdims=True)]


@gradient_of(np.ufunc.reduce)
def reduce(
    grad: Any, result: Any, ufunc: Any, a: Any, axis: Any, dtype: Any, out: None, keepdims: bool
) -> Sequence[Any]:
    if ufunc is not np.logaddexp:
        raise Unsupported(f"not for `{ufunc.__name__}`")
    return None, *logsumexp(grad, result, a, axis, keepdims=keepdims)


def _special() -> Any:
    """The user has imported it, since one of its functions is being differentiated."""
    return sys.modules["scipy.special"]


def _density(x: Any) -> Any:
    return np.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)


def _erfcx(g: Any, y: Any, x: Any) -> Sequence[Any]:
    """The exact form cancels for large `x`, where its series in `1 / x` takes over."""
    is_far = x > 50
    inverse = 1 / np.where(is_far, x, 1)
    series = -y * inverse * (1 - inverse**2 + 2.5 * inverse**4)
    return [g * np.where(is_far, series, 2 * x * y - 2 / math.sqrt(math.pi))]


def _log_ndtr(g: Any, y: Any, x: Any) -> Sequence[Any]:
    """In the left tail the density and its integral both underflow, and `erfcx` is their ratio."""
    is_left = x < 0
    left = math.sqrt(2 / math.pi) / _special().erfcx(np.where(is_left, -x, 0) / math.sqrt(2))
    return [g * np.where(is_left, left, _density(x) * np.exp(np.where(is_left, 0, -y)))]


_SPECIAL: dict[str, Rule] = {
    "erf": WITHOUT_A_UFUNC["erf"],
    "erfc": WITHOUT_A_UFUNC["erfc"],
    "erfcx": _erfcx,
    "erfinv": lambda g, y, x: [g * np.exp(y * y) * (math.sqrt(math.pi) / 2)],
    "expit": lambda g, y, x: [g * y * (1 - y)],
    "log_expit": lambda g, y, x: [-g * np.expm1(y)],
    "logit": lambda g, y, x: [g / (x * (1 - x))],
    "ndtr": lambda g, y, x: [g * _density(x)],
    "log_ndtr": _log_ndtr,
    "gamma": lambda g, y, x: [g * y * _special().digamma(x)],
    "gammaln": lambda g, y, x: [g * _special().digamma(x)],
    "xlogy": lambda g, y, a, b: (g * np.log(b), g * a / np.where(a == 0, 1, b)),
}
for _name, _rule in _SPECIAL.items():
    gradient_of(_name)(_rule)

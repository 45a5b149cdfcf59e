"""The error function."""

from __future__ import annotations

import functools
import math

import numpy as np

from dy2st_runtime.native.kernels.functions.exponential import exp
from dy2st_runtime.native.kernels.functions.series import (
    FORMATS,
    multiply_add,
    polynomial,
)
from dy2st_runtime.native.llvm.values import Val, select

_NEAR, _FAR = 1.0, 6.0  # beyond the second, it rounds to 1
_CENTRE = math.sqrt(_NEAR * _FAR)
_REACH = (_FAR - _CENTRE) / (_FAR + _CENTRE)


@functools.cache
def _tail_coefficients(degree: int) -> list[float]:
    """`erfc(x) * exp(x * x)` is nearly straight in terms of `(x - centre) / (x + centre)`."""
    chebyshev = np.polynomial.chebyshev
    places = chebyshev.chebpts1(200)
    xs = _CENTRE * (1 + places * _REACH) / (1 - places * _REACH)
    values = np.array([math.erfc(x) * math.exp(x * x) for x in xs])
    fit = chebyshev.chebfit(places, values, degree)
    fit += chebyshev.chebfit(places, values - chebyshev.chebval(places, fit), degree)
    return [float(term) / _REACH**power for power, term in enumerate(chebyshev.cheb2poly(fit))]


def erf(x: Val) -> Val:
    terms = FORMATS[x.ty.bits].erf_terms
    size = select(abs(x) > _FAR, _FAR, abs(x))
    square, factor = size * size, 2 / math.sqrt(math.pi)
    series = [factor * (-1) ** n / (math.factorial(n) * (2 * n + 1)) for n in range(terms)]
    series[0] -= 1
    near = multiply_add(size, polynomial(square, series), size)
    tail = polynomial((size - _CENTRE) / (size + _CENTRE), _tail_coefficients(terms - 3))
    far = multiply_add(exp(-square), -tail, 1.0)
    return select(size < _NEAR, near, far).intrinsic("copysign", x)

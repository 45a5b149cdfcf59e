"""Sampled curves, windows, polynomials and special functions."""

import numpy as np
from scipy import special

from numpy_api.table import sample


@sample("f8[n]", "f4[m]", float, least=3)
def interpolation_and_convolution(x, v, number):
    slid = np.convolve(x, v), np.convolve(x, [1, 2], "same"), np.correlate(x, v, "valid")
    return slid, np.interp(v, np.sort(x), x), np.interp(number, [0, 1], [2, 3], right=number)


@sample("f8[n]", "f8[m]", float, least=4)
def polynomials(x, p, number):
    fits = np.polyfit(x, x**3, 2), np.polyfit(x, x**3, 1, full=True), np.vander(x, 3)
    algebra = np.polyadd(p, x), np.polysub(p, x), np.polymul(p, x), np.polyder(p), np.polyint(p)
    return fits, algebra, np.polyval(p, x), np.polyval([1, number, 2], x)


def _operations(family, prefix):
    names = "val", "vander", "fit", "add", "sub", "mul", "der", "int"
    return tuple(getattr(family, prefix + name) for name in names)


_SERIES = np.polynomial


@sample(_operations(_SERIES.polynomial, "poly"), "f8[n]", "f8[m]", least=3)
@sample(_operations(_SERIES.chebyshev, "cheb"), "f8[n]", "f8[m]", least=3)
@sample(_operations(_SERIES.legendre, "leg"), "f8[n]", "f8[m]", least=3)
@sample(_operations(_SERIES.laguerre, "lag"), "f8[n]", "f8[m]", least=3)
@sample(_operations(_SERIES.hermite, "herm"), "f8[n]", "f8[m]", least=3)
@sample(_operations(_SERIES.hermite_e, "herme"), "f8[n]", "f8[m]", least=3)
def series(operations, x, c):
    evaluate, terms, fit, add, subtract, multiply, derive, integrate = operations
    algebra = add(x, c), subtract(x, c), multiply(x, c), derive(c), integrate(c)
    return evaluate(x, c), terms(x, 2), fit(x, x, 1), algebra


@sample("n", least=1)
def quadrature_rules(n):
    finite = _SERIES.chebyshev.chebgauss(n), _SERIES.legendre.leggauss(n)
    hermite = _SERIES.hermite.hermgauss(n), _SERIES.hermite_e.hermegauss(n)
    return finite, hermite, _SERIES.laguerre.laggauss(n)


@sample("n", float)
def windows(n, number):
    shapes = np.bartlett(n), np.blackman(n), np.hamming(n), np.hanning(n), np.kaiser(n, number)
    return shapes, np.geomspace(1, number, n)


@sample("f8[n,m]", "f8[m]", least=1)
def rarer_functions(x, v):
    along = np.ediff1d(x), np.unwrap(x, axis=0), np.trim_zeros(v.round()), np.sort_complex(v)
    whole = np.array_equiv(x, v), np.asarray_chkfinite(x), np.i0(x), np.histogram2d(v, v, 3)
    return along, whole, np.unpackbits(np.packbits(x > 0, axis=1))


@sample("T[n,m]", float, dtypes="i4 f4 f8")
def special_ufuncs(x, number):
    single = special.expit(x), special.erf(x), special.gammaln(x), special.ndtr(number)
    return single, special.xlogy(x, abs(x)), special.jv(1, x), special.airy(x)


@sample("f4[n,m]", "k", least=1)
def special_functions(x, k):
    exponential = special.softmax(x, -1), special.log_softmax(x), special.logsumexp(x, axis=0)
    counts = special.comb(k, 2), special.perm(k, 2), special.factorial(k)
    return exponential, counts, special.polygamma(1, abs(x)), special.zeta(k + 1)


@sample("T[n,m]!", dtypes="i2 f4 f8", least=1)
def log_sum_exp_of_extreme_values(x):
    return special.logsumexp(x, 1), special.logsumexp(x, 0, keepdims=True), special.logsumexp(x)

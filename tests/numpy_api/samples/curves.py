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


_SERIES = [
    getattr(getattr(np.polynomial, family), prefix + operation)
    for family, prefix in [("polynomial", "poly"), ("chebyshev", "cheb"), ("legendre", "leg")]
    for operation in ("val", "vander", "fit")
]


@sample("f8[n]", "f8[m]", least=3)
def series(x, coefficients):
    kinds = [_SERIES[start : start + 3] for start in (0, 3, 6)]
    values = [(at(x, coefficients), terms(x, 2), fit(x, x, 1)) for at, terms, fit in kinds]
    return values, np.polynomial.legendre.leggauss(len(x))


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

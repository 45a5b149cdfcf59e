"""Elementwise functions that are not ufuncs."""

import numpy as np

from numpy_api.table import sample


@sample("f4[n,m]", "u1[m]", float, "k")
def clipping(x, u, number, k):
    floats = np.clip(x, -1, number), x.clip(min=0), np.clip(x, None, u), np.clip(number, 0, 1)
    integers = u.clip(1, k), np.clip(u, 0.5, 4), u.clip(max=3)
    return floats, integers, np.clip(x, -2, 2, out=x)


@sample("f8[n,m]", "i4[n]", "c8[n]", float)
def rounding(x, i, z, number):
    floats = np.round(x), x.round(2), np.around(x * 100, -1), np.round(number, 1)
    return floats, np.fix(x), np.round(x, len(i) - 3), np.round(i), np.round(i, -1), np.round(z, 1)


@sample("f4[n,m]", "c16[n]")
def special_values(x, z):
    wild = np.where(x > 2, np.inf, np.where(x < -2, -np.inf, np.where(x < 0, np.nan, x)))
    tamed = np.nan_to_num(wild), np.nan_to_num(wild, nan=1, neginf=-9), np.nan_to_num(z)
    angles = np.angle(z), np.angle(x, deg=True), np.sinc(np.round(x, 1))
    parts = np.real(z), np.isreal(z), np.iscomplex(z), np.iscomplex(x), z.conjugate()
    return tamed, angles, parts, np.isposinf(wild), np.isneginf(wild)


@sample("f4[n,m]", "i8[m]", "f8[k,m]", float)
def closeness(x, i, y, number):
    each = np.isclose(x, i, atol=1), np.isclose(np.log(x), np.log(x), equal_nan=True)
    whole = np.allclose(x, x + 1e-9), np.allclose(x, 0), np.isclose(number, 1, rtol=0.5)
    equal = np.array_equal(x, x.copy()), np.array_equal(x, y), np.array_equal(x, i)
    return each, whole, equal, np.array_equal(y, y[:2]), np.array_equal(x, None)


@sample("f8[n,m]!", float, signed_zeros=True)
def clipping_special_values(x, number):
    return np.clip(x, 0, 1), np.clip(x, -number, -0.0), np.clip(x, 1, number * np.nan)


@sample("c16[n]", "f8[n]")
def complex_parts_are_set(z, x):
    z.real = x
    z.imag = 2
    z.imag[:1] = -1


if np.lib.NumpyVersion(np.__version__) >= "2.1.0":

    @sample("u1[n]", "i8[n]", "k")
    def clipping_to_more_than_the_dtype_holds(u, i, k):
        return np.clip(u, -5, 300), np.clip(u, min=k - 4), np.clip(i, -(2**70), 2**70)

"""Python's own numbers and text, and NumPy's functions that call back into Python."""

import math

import numpy as np

from numpy_api.table import sample


@sample(float, "f4", "k")
def math_functions(number, scalar, k):
    smooth = math.sqrt(number), math.exp(scalar), math.log(number, 2), math.sin(k), math.erf(scalar)
    pairs = (
        math.atan2(scalar, number),
        math.hypot(k, number),
        math.pow(number, k),
        math.fabs(scalar),
    )
    whole = math.floor(scalar), math.ceil(k / 2), math.trunc(number), math.gcd(k, 12)
    hosted = math.gamma(number), math.comb(k + 2, 2), math.frexp(number), math.fsum([number, k])
    return smooth, pairs, whole, hosted, math.isclose(number, scalar), math.degrees(number)


@sample(float, "f4", "k")
def builtins_on_numbers(number, scalar, k):
    rounded = round(number), round(scalar), round(number, 2), round(scalar, 1), round(k * 7, -1)
    parts = (number * 1j).imag, complex(k, number).conjugate(), k.real, k.bit_length()
    return rounded, parts, divmod(k, 3), pow(k, 2), pow(k, 5, 7), number.is_integer(), k / 3


@sample("f8[n]", float, "k")
def text(x, number, k):
    arrays = np.array2string(x, precision=2), np.array_str(x), np.array_repr(x), f"{x}"
    return arrays, f"{number:.2f}".upper(), str(k).zfill(3), repr(number), hex(k), chr(65 + k)


@sample("f8[n]")
def error_state(x):
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(x), np.geterr()


@np.vectorize
def _ramp(value, slope):
    return value * slope if value > 0 else 0


@sample("f4[n]", float, least=1)
def vectorized_functions(x, slope):
    return _ramp(x, slope), _ramp(slope, 2), np.vectorize(math.erf, otypes=[float])(x)


@sample("f8[n,m,k]", least=1)
def functions_applied_along_axes(x):
    lines = np.apply_along_axis(lambda line, p: (line**p).sum(), 1, x, 2)
    return lines, np.apply_along_axis(np.diag, 0, x), np.apply_over_axes(np.sum, x, [0, -1])


@sample("f8[n]", "m")
def arrays_from_functions(x, m):
    table = np.fromfunction(lambda i, j: i * m + j, (len(x), m), dtype=int)
    pieces = np.piecewise(x, [x < -1, x > 1], [-1, np.sqrt, lambda inner: inner**2])
    return table, pieces, np.fromiter((value * 2 for value in x), "f4")


@sample("f8[n,m]")
def walks_over_positions(x):
    total = 0.0
    for i, j in np.ndindex(x.shape):
        x[i, j] += i * j
    for (i, _), value in np.ndenumerate(x):
        total += float(i * value)
    return total

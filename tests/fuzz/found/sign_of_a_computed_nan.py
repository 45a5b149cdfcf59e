import numpy as np

from fuzz.values import array


def f(a0):
    a0 %= a0
    a0 /= a0
    a0 = np.tanh(a0)
    return np.signbit(a0)


def inputs(n, m, k, style):
    a0 = array("float64", (n,), 234, style)
    return (a0,)


CALLS = [(1, 1, 1, 0)]

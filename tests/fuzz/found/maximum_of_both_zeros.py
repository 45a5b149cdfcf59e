import numpy as np

from fuzz.values import array


def f(a0, p0):
    v1 = a0 - p0
    v1 = np.fmod(v1, v1)
    for i4 in range(1):
        a0[i4] //= v1.max()


def inputs(n, m, k, style):
    a0 = array("float64", (1, m), 875, style)
    p0 = k > 2
    return (a0, p0)


CALLS = [(1, 5, 3, 0)]

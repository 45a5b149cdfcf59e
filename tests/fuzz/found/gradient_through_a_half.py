import numpy as np

from fuzz.values import array


def f(a0, p0, p1):
    v1 = np.round(a0, 0)
    v2 = v1
    v2[p1] = p0
    return v1


def inputs(n, m, k, style):
    a0 = array("bool", (n,), 440, style)
    p0 = -1.25
    p1 = k
    return (a0, p0, p1)


CALLS = [(2, 1, 1, 0)]

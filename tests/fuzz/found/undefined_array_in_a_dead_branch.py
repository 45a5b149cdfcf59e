import numpy as np

from fuzz.values import array


def f(a0, a2, p1):
    v1 = p1
    v2 = np.cos(a2)
    return (v2, min(0.001, v1))


def inputs(n, m, k, style):
    a0 = array("complex64", (n, m), 47, style)
    a2 = array("uint64", (n,), 646, style)
    p1 = k
    return (a0, a2, p1)


CALLS = [(2, 3, 1, 0)]

import numpy as np

from fuzz.values import array


def f(a0, a1):
    a1[-1:] = a0
    for _ in range(6):
        a1 = a1 // (a0.T @ a1)
        a1 *= a1
        a1 = a1 + np.gradient(np.cumsum(a1, axis=1), a0[0, 0], axis=0)
    return a1


def inputs(n, m, k, style):
    return array("int8", (n, 1), 863, style), array("int8", (k, n, m), 857, style)


CALLS = [(7, 5, 3, 0)]

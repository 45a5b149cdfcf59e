import numpy as np

from fuzz.values import array


def f(a1):
    v1 = a1 @ a1.T
    v5 = v1
    for i6 in v5:
        v5 = v5 * i6
    a1 = v5.T @ v5
    return np.rint(a1)


def inputs(n, m, k, style):
    a1 = array("float64", (m, m), 145, style)
    return (a1,)


CALLS = [(0, 4, 1, 0)]

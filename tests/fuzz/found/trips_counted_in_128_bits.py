import numpy as np

from fuzz.values import array


def f(a0, a1):
    v1 = a1
    v2 = np.einsum("ij,ij->i", a0, a0)
    for i5 in range(len(v1)):
        for _ in a1:
            v2[2 * i5 - 1] = i5


def inputs(n, m, k, style):
    a0 = array("float64", (n, m), 880, style)
    a1 = array("float64", (k, n, m), 226, style)
    return (a0, a1)


CALLS = [(4, 1, 3, 0)]

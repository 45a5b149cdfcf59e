import numpy as np

from fuzz.values import array


def f(a0, a2, a3):
    v1 = a3
    v2 = len(a2)
    v1[:] = v1[::-1]
    return np.einsum("ij,ij->i", v1[v2, v2 % 1] % a3, a3)


def inputs(n, m, k, style):
    a0 = array("float16", (n, m), 658, style)
    a2 = array("float16", (n,), 409, style)
    a3 = a0.T
    return (a0, a2, a3)


CALLS = [(2, 8, 1, 0)]

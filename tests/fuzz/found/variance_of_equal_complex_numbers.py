import numpy as np

from fuzz.values import array


def f(a1, a2):
    for i2 in range(1):
        a1[i2] = a2
    a1[2 % 1] = a1.sum()
    return np.where(a1.var(axis=-1, keepdims=True), a2, a1)


def inputs(n, m, k, style):
    a1 = array("complex64", (k, n, m), 730, style)
    a2 = array("complex64", (1, m), 233, style)
    return (a1, a2)


CALLS = [(2, 3, 1, 0)]

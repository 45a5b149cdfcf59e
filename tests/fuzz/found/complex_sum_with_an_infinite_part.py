import numpy as np

from fuzz.values import array


def f(a0, p0):
    a0 += 1 / np.log(p0)
    return a0.sum()


def inputs(n, m, k, style):
    a0 = array("complex128", (k, n, m), 617, style)
    p0 = k > 2
    return (a0, p0)


CALLS = [(2, 2, 3, 0)]

import numpy as np

from fuzz.callees import element_or
from fuzz.values import array


def f(a0, a1, p0):
    if element_or(a1, 3, p0) > p0:
        return a1
    a1[2 % 1] = np.cbrt(a1).mean()
    a0, a1 = (a1, a0)
    return a1.view(np.int8)


def inputs(n, m, k, style):
    a0 = array("float64", (m, m), 123, style)
    a1 = array("float32", (1, m), 56, style)
    p0 = np.float32(k)
    return (a0, a1, p0)


CALLS = [(7, 5, 3, 0), (1, 4, 1, 146)]

import numpy as np

from fuzz.values import array


def f(a0, a1):
    v1 = a1
    a1[np.arange(len(a1))] = min(v1)
    for _ in a0:
        if a1.var():
            return a1
    return None


def inputs(n, m, k, style):
    a0 = array("int64", (n, m), 805, style)
    a1 = array("float64", (n,), 548, style)
    return (a0, a1)


CALLS = [(7, 1, 1, 0)]

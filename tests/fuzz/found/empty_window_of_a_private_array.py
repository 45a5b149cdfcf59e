# An empty window of an array that would otherwise shrink to a register.
import numpy as np

from fuzz.values import array


def f(a0):
    for _ in a0:
        a0 = a0 % np.fmin(a0, a0)[:1]


def inputs(n, m, k, style):
    a0 = array("float64", (n,), 597, style)
    return (a0,)


CALLS = [(0, 1, 0, 0)]

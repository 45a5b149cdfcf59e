# The sum is a NaN of the other sign in machine code, and the view shows that.
import numpy as np

from fuzz.values import array


def f(a0, a1):
    return (-np.outer(a0, a1)).sum(axis=1, keepdims=True).view(np.int64)


def inputs(n, m, k, style):
    return array("float64", (m, k), 687, style), array("float64", (n,), 183, style)


CALLS = [(64, 1, 1, 135)]

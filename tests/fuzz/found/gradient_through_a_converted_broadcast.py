# The way back needs the converted broadcast, which only one path has.
import numpy as np

from fuzz.values import array


def f(a0, p0):
    if p0:
        return a0.T @ np.broadcast_to(3, a0.shape)
    return None


def inputs(n, m, k, style):
    return array("float64", (n, 1), 264, style), np.int64(m)


CALLS = [(2, 1, 1, 0)]

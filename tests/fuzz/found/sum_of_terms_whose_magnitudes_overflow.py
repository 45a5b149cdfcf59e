# 3e38 and -3e38 cancel, and the order of adding decides which small terms they swallow first.
import numpy as np

from fuzz.values import array


def f(a0, p0):
    a0[:, 1:] = p0
    return (a0[1:] - a0[:-1]).mean()


def inputs(n, m, k, style):
    return array("float32", (m, k), 634, style), np.float32(k)


CALLS = [(1, 6, 3, 167)]

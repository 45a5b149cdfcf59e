import numpy as np

from fuzz.values import array


def f(a0, a1):
    return a1.T @ np.full_like(a0, 0.1)


def inputs(n, m, k, style):
    return array("float32", (n, m), 832, style), array("bool", (n, 1), 290, style)


CALLS = [(70001, 2, 1, 126)]

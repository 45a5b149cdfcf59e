import numpy as np


def f(a0):
    return np.clip(a0, 0.0, a0)


def inputs(n, m, k, style):
    return (np.array([1.0, 0.0, -2.0]),)


CALLS = [(3, 1, 0, 0)]

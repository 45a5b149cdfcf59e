# The variance is truly 0. NumPy's is all rounding, and so is the slope of what it divides.
import numpy as np


def f(x, scale):
    x[...] = 2**0.5
    return scale / x.var()


def inputs(n, m):
    return np.ones((n, m)), -1.25


CALLS = [(7, 3)]

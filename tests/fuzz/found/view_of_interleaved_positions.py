# The positions of a matrix lie side by side, so NumPy refuses a view of another item size.
import numpy as np


def f(x):
    return np.nonzero(x)[0].view(np.float32)


def inputs(n, m):
    return (np.ones((n, m)),)


CALLS = [(2, 3), (1, 1)]

# A view of another item size is a host call. It shows which of two NaNs a sum kept.
import numpy as np


def f(a0):
    for i1 in range(1, len(a0)):
        a0[i1] = a0[i1 - 1] + a0[i1]
    return a0.view(np.uint8)


def inputs(n, m, k, style):
    return (np.array([-np.inf, np.inf, np.nan, 1, -np.nan], np.float32),)


CALLS = [(5, 1, 1, 0)]

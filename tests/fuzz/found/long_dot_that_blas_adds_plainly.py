# BLAS can be over 200 ULP from the true sum of equal terms, and we are within one.
import numpy as np


def f(x):
    return x @ np.expm1(x)


def inputs(n, m):
    return (np.full(n, 3, np.float32),)


CALLS = [(70001, 1)]

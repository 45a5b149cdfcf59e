# Inside a ufunc, NumPy's warning of such a cast bears the ufunc's name.
import numpy as np


def f(a0):
    return np.hypot(a0, a0, out=a0, casting="unsafe")


def inputs(n, m):
    return (np.full((n, m), 2**64 - 1, np.uint64),)


CALLS = [(67, 6)]

# NumPy's einsum adds one by one with a single operand too, and ends far from the true sum.
import numpy as np


def f(x):
    return np.einsum("ij->", x)


def inputs(n, m):
    return (np.full((n, m), 0.1),)


CALLS = [(20011, 5)]

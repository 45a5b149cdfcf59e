# NumPy adds these 3,600 terms one by one, and is further from the true sum than we are.
import numpy as np


def f(x):
    return np.einsum("ij,jk,k->i", x, x[:60].T, x[:60, 0])


def inputs(n, m):
    return (np.full((n, m), 0.1),)


CALLS = [(60, 60)]

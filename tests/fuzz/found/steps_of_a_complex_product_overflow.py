# NumPy fuses the steps of a complex product in one memory order and not in the other.
import numpy as np

EXACT_VARIANTS, COVERING_VARIANTS = 0, 1


def f(z):
    return np.multiply.reduce(z + z, axis=0)


def inputs(n, m):
    return (np.full((n, m), 2e200 + 1e200j).T,)


CALLS = [(1, 1), (3, 2)]

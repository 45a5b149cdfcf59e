# Central differences see nothing of `p`, which vanishes in the divisor.
import numpy as np


def f(k, p):
    return k % (k + p)


def inputs(n, m):
    return np.full(n, -(3**38)), 2.0


CALLS = [(3, 1)]

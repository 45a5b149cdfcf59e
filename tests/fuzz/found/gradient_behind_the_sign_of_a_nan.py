# NumPy's sign of this NaN changes with the stride and the processor, and the slope with it.
import numpy as np


def f(x):
    return np.copysign(x, np.log(x))


def inputs(n, m):
    return (np.full(n, -1.25),)


CALLS = [(7, 1)]

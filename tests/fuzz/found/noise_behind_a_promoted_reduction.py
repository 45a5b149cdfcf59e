# The verifier's noise was written to a read-only array, so the logarithm's rounding went unexcused.
import numpy as np

from fuzz.values import array


def f(halves, x):
    halves -= halves.all(axis=0, keepdims=True)
    return np.sum(np.log2(np.abs(x)) * 0.1)


def inputs(n, m):
    return (array("float16", (m, m), 830, 0), array("float64", (n, m), 249, 0))


CALLS = [(40, 1), (33, 1), (57, 1)]

# NumPy takes two empty slices for one array, and then does not look at the mask.
import numpy as np

from fuzz.values import array


def f(a0, a1):
    np.copyto(a0[1::2], a0[2:], where=a1 >= 200)
    a1[1] += a1


def inputs(n, m, k, style):
    a0 = array("int32", (1, m), 604, style)
    a1 = array("int32", (k, n, m), 406, style)
    return (a0, a1)


CALLS = [(1, 1, 2, 0)]

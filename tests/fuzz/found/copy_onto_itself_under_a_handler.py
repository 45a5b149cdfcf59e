# NumPy does not look at the mask of a copy from a view to itself, so no handler runs.
import numpy as np

from fuzz.values import array


def f(a0):
    try:
        np.copyto(a0[-3:], a0[-3:], where=np.concatenate([a0, a0]) < 5)
    except ValueError:
        a0[0] = 5


def inputs(n, m, k, style):
    a0 = array("float16", (n, m), 888, style)
    return (a0,)


CALLS = [(17, 8, 4, 176), (3, 4, 1, 0), (1, 1, 1, 0)]

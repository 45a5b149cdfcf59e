# NumPy takes an empty array and a slice of it for one, and does not see that it is read-only.
import numpy as np

from fuzz.values import array


def f(a0):
    v1 = np.lib.stride_tricks.sliding_window_view(a0, 3, axis=1)
    np.copyto(v1[1::2], v1, where=0)


def inputs(n, m, k, style):
    a0 = array("int64", (n, m), 891, style)
    return (a0,)


CALLS = [(0, 3, 1, 0)]

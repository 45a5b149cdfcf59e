import numpy as np

from fuzz.values import array


def f(a0, p0):
    v3 = np.outer(np.diff(np.concatenate([a0, a0, a0]), axis=0), a0)
    v4 = np.repeat(v3, 2, axis=0)
    for i6 in range(len(v4)):
        v4[i6] = v4[i6] * i6
    for _ in range(len(v4)):
        v4 = np.concatenate([v4, v4[-1:] * 2])
    return v4


def inputs(n, m, k, style):
    a0 = array("float64", (1, m), 555, style)
    p0 = n - 2
    return (a0, p0)


CALLS = [(2, 8, 1, 0)]

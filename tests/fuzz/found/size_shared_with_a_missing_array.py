import numpy as np

from fuzz.values import array


def f(a0, p0):
    if p0 > p0:
        a0[:] += a0
    else:
        a0 = a0 * 0.5
    for _ in a0:
        a0 = np.concatenate([a0, a0])
    a0[1 + 1] = p0


def inputs(n, m, k, style):
    a0 = array("uint32", (n, m), 169, style)
    p0 = -1.25
    return (a0, p0)


CALLS = [(2, 1, 1, 0)]

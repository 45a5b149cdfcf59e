import numpy as np

from fuzz.values import array


def f(a0):
    for _ in a0:
        i3 = 0
        while i3 < 4:
            i3 += 1
            a0 = np.exp2(a0) if i3 < 0.5 else a0
    for _ in a0:
        a0 = a0[::2]


def inputs(n, m, k, style):
    a0 = array("uint32", (n, 1), 982, style)
    return (a0,)


CALLS = [(1, 1, 1, 0)]

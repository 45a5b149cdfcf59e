# A peeled trip computes a cast again, and must not choose the memory order of the first.
import numpy as np

from fuzz.values import array

EXACT_VARIANTS, COVERING_VARIANTS = (0, 1)


def f(a0, a1, a2, a3, p0):
    a1 = a3[p0, p0]
    v3 = np.expm1(a2)
    for _ in a0:
        v3 -= a2
        a2 = a2 / v3
    v5 = a2.reshape(a1)
    v6 = v5
    if a1:
        v3, a2 = (a2, v3)
    v5[2::1] = v6.all()
    return (v3, a3)


def inputs(n, m, k, style):
    a0 = array("float32", (m, k), 878, style)
    a1 = array("int64", (), 851, style)
    a2 = array("int64", (n, m), 850, style)
    a3 = array("int64", (m, m), 689, style)
    p0 = n - 2
    return (a0, a1, a2, a3, p0)


CALLS = [(4, 2, 1, 0), (3, 3, 1, 111)]

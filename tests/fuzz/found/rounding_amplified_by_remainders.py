import math

import numpy as np

from fuzz.callees import bump
from fuzz.values import array

EXACT_VARIANTS, COVERING_VARIANTS = 1, 3


def f(a0, a1, p0, p1):
    a0 *= math.tanh(p1)
    a0[:, 1:-1] += a0[:, 2:] - a0[:, :-2]
    v1 = np.exp((-np.negative(a0)) * (7 * a0.swapaxes(0, -1)))
    v2 = p0 - (p1**2)
    for _ in range(p0 % 11 + 1):
        v1[v1 > 1] /= 2
        a0 -= v1 % a0
    v4 = bump(v1.copy(), (p0 + 2))
    if (v2 == 2) or not (v4 < p1).all():
        v1[:] = v1[::-1]
    v6 = v4[v4.size % len(v4)] % a0
    for i7 in range(min(len(a0), 8), 0, -1):
        v1 = v1 * np.where(v6 <= v2, v6 / 2, v6)
        v6 = np.where((v4 + v6[i7 % len(v6)]), v6 * 0.5, v6)
    return v1, v2, v6, (-1.5)


def inputs(n, m, k, style):
    a0 = array("float32", (m, m), 364, style)
    a1 = array("float32", (), 736, style)
    p0 = n - 2
    p1 = k > 2
    return (
        a0,
        a1,
        p0,
        p1,
    )


CALLS = [(7, 5, 3, 0), (16, 15, 2, 116), (1, 0, 3, 0), (8, 6, 3, 117)]

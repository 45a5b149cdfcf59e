import math

import numpy as np

from fuzz.values import array

EXACT_VARIANTS, COVERING_VARIANTS = 1, 3


def f(a0, a1, a2, a3, p0):
    a0 = a0 + np.exp(a0).copy()
    spare = a2 * 2 if (p0 > p0) else np.ones(2, bool)
    for _ in range(2):
        if any(row.all() > a1 for row in a0[:4]):
            a2 = spare = a2[-3:] + 0.5
        for _ in zip(a3, a0, strict=False):
            a3[:1] *= np.tanh(a3[3 % len(a3)]) * 2
            a3 = a3[1:]
        a2[:, 1:-1] += a2[:, 2:] - a2[:, :-2]
    a2 = a2[::-1] if spare is None else spare[::-1]
    v2 = a0[(a3 >= a3)]
    v3 = a3[1:-1]
    v2 *= v2[1:] % v2[:-1]
    a3, a2 = a2, a3
    return v2, v3, (math.sqrt(abs(a3.mean())) - np.pad((-a2), 1))


def inputs(n, m, k, style):
    a0 = array("float64", (n, m), 570, style)
    a1 = array("complex64", (), 334, style)
    a2 = array("complex64", (k, n, m), 253, style)
    a3 = array("complex64", (n,), 676, style)
    p0 = -1.25
    return (
        a0,
        a1,
        a2,
        a3,
        p0,
    )


CALLS = [(7, 5, 3, 0), (15, 8, 2, 0), (3, 1, 2, 146), (17, 6, 3, 147)]

# A scalar gives `** 2` to the C library, whose `pow` may round otherwise than a product.
import numpy as np

from fuzz.values import array


def f(a3, p0, p1):
    v1 = 1 + a3
    v2 = v1.item(p1 % v1.size)
    v3 = p0 * v2
    return (p1 * v3) ** 2


def inputs(n, m, k, style):
    a3 = array("float32", (m,), 636, style)
    p0 = np.int64(m)
    p1 = n - 2
    return (a3, p0, p1)


CALLS = [(7, 5, 1, 0)]

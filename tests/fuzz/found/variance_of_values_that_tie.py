# Three squares are added as (a + c) + b, and that last bit decides which quotients tie.
from fuzz.values import array


def f(a0):
    v1 = a0 + a0
    v1[0] = 1
    for _ in a0:
        v1 = v1 / (v1 * v1.var(axis=0, keepdims=True))
    return v1


def inputs(n, m, k, style):
    return (array("complex128", (k, n, m), 114, style),)


CALLS = [(7, 5, 3, 0)]

# Added in another order, the deviations from the mean come to exactly 0.
from fuzz.values import array


def f(a0):
    try:
        for _ in a0:
            a0 -= a0.mean(axis=-1, keepdims=True)
    except IndexError:
        return a0
    return a0.sum() and a0[1]


def inputs(n, m, k, style):
    return (array("float64", (m,), 233, style),)


CALLS = [(1, 6, 1, 0)]

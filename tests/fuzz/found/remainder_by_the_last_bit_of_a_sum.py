import numpy as np


def f(a0, a1):
    middle = a1[1:2]
    for _ in range(3):
        a0[...] = middle
        middle %= a1 @ a0


def inputs(n, m):
    return np.ones(n, bool), np.float32([-0.31504682, 0.9381553, -0.020269157])


CALLS = [(3, 1)]

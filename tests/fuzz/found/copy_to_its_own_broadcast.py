# NumPy skips the copy, and its refusal, unless an axis of one has the stride of a broadcast.
import numpy as np

EXACT_VARIANTS, COVERING_VARIANTS = 0, 1


def f(a0):
    np.copyto(np.broadcast_to(a0, a0.shape), a0)


def inputs(n, step):
    return (np.arange(n * step)[::step],)


CALLS = [(9, 2), (1, 1), (1, 2), (0, 1), (3, 1)]

# Noise in the variance takes the result to infinity, which hides what noise in `vdot` does.
import numpy as np


def f(x, z):
    scaled = np.ones_like(x) * np.vdot(z[::-1], x[:, 0])
    return np.fmax(scaled, np.cumprod(scaled.var(axis=1, keepdims=True), axis=0))


def inputs(n, m):
    random = np.random.default_rng(0)
    return random.normal(size=(n, m)) * 1e37, random.normal(size=(n, 1)) * (1 + 2j)


CALLS = [(67, 2), (90, 2), (150, 4)]

"""Two updates of rank one, and then products with the matrix and its transpose."""

import numpy as np


def inputs(rng, scale):
    n = round(700 * scale**0.5)
    return rng.normal(size=(n, n)), *rng.normal(size=(6, n)), 1.5, 1.2


def main(A, u1, v1, u2, v2, y, z, alpha, beta):
    A += np.outer(u1, v1) + np.outer(u2, v2)
    x = beta * y @ A + z
    w = alpha * A @ x
    return w, (A @ w) @ A

"""LU factorisation in place, by dot products of row and column slices."""

import numpy as np


def inputs(rng, scale):
    n = round(120 * scale ** (1 / 3))
    return (rng.normal(size=(n, n)) + n * np.eye(n),)


def main(A):
    n = A.shape[0]
    for i in range(n):
        for j in range(i):
            A[i, j] -= A[i, :j] @ A[:j, j]
            A[i, j] /= A[j, j]
        for j in range(i, n):
            A[i, j] -= A[i, :i] @ A[:i, j]
    return A

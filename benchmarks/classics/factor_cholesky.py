"""Cholesky factorisation by columns, and a solve by forward and back substitution."""

import numpy as np


def inputs(rng, scale):
    n = round(200 * scale ** (1 / 3))
    B = rng.normal(size=(n, n))
    return B @ B.T + n * np.eye(n), rng.normal(size=n)


def main(A, b):
    n = len(b)
    L = np.zeros_like(A)
    for j in range(n):
        L[j, j] = np.sqrt(A[j, j] - np.dot(L[j, :j], L[j, :j]))
        L[j + 1 :, j] = (A[j + 1 :, j] - L[j + 1 :, :j] @ L[j, :j]) / L[j, j]
    y = np.zeros(n)
    for i in range(n):
        y[i] = (b[i] - L[i, :i] @ y[:i]) / L[i, i]
    x = np.zeros(n)
    for i in range(n - 1, -1, -1):
        x[i] = (y[i] - L[i + 1 :, i] @ x[i + 1 :]) / L[i, i]
    return x

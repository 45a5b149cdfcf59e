"""Gauss-Seidel sweeps: a row at a time where that is allowed, and else element by element."""


def inputs(rng, scale):
    return rng.random((80 * scale, 80)), 6


def main(A, sweeps):
    for _ in range(sweeps):
        for i in range(1, A.shape[0] - 1):
            A[i, 1:-1] += A[i - 1, 1:-1] + A[i + 1, 1:-1] + A[i, 2:]
            for j in range(1, A.shape[1] - 1):
                A[i, j] += A[i, j - 1]
                A[i, j] /= 5.0
    return A

"""A sparse matrix in compressed rows, times a vector."""

import numpy as np


def inputs(rng, scale):
    n = 8000 * scale
    starts = np.concatenate([[0], np.cumsum(rng.integers(4, 40, n))])
    count = starts[-1]
    return starts, rng.integers(n, size=count), rng.normal(size=count), rng.normal(size=n)


def main(starts, columns, values, x):
    y = np.empty(len(starts) - 1)
    for row in range(len(y)):
        low, high = starts[row], starts[row + 1]
        y[row] = values[low:high] @ x[columns[low:high]]
    return y

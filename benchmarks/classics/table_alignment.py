"""The score of the best local alignment of two sequences, from a table of integers."""

import numpy as np


def inputs(rng, scale):
    return rng.integers(4, size=200 * scale), rng.integers(4, size=180), 2


def main(a, b, gap):
    table = np.zeros((len(a) + 1, len(b) + 1), dtype=np.int64)
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            match = 3 if a[i - 1] == b[j - 1] else -3
            table[i, j] = max(
                0, table[i - 1, j - 1] + match, table[i - 1, j] - gap, table[i, j - 1] - gap
            )
    return table.max()

"""Floyd and Warshall's shortest paths between all pairs, one pivot at a time."""

import numpy as np


def inputs(rng, scale):
    n = round(200 * scale ** (1 / 3))
    return (rng.integers(1, 1000, (n, n)).astype(np.int32),)


def main(path):
    for k in range(len(path)):
        path[:] = np.minimum(path, np.add.outer(path[:, k], path[k, :]))
    return path

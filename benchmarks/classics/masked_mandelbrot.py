"""The Mandelbrot set on a whole grid at once, with a mask of the points that are still inside."""

import numpy as np


def inputs(rng, scale):
    shift = rng.uniform(0, 0.01)
    return np.linspace(-2.0, 0.7, 200) + shift, np.linspace(-1.2, 1.2, 150 * scale), 30


def main(xs, ys, steps):
    c = xs + ys[:, None] * 1j
    z = np.zeros(c.shape, dtype=np.complex128)
    counts = np.zeros(c.shape, dtype=np.int64)
    for n in range(steps):
        inside = np.abs(z) < 2.0
        counts[inside] = n
        z[inside] = z[inside] ** 2 + c[inside]
    return counts

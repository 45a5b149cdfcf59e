"""A convolution layer, by a loop over the windows of the image."""

import numpy as np


def inputs(rng, scale):
    images = rng.standard_normal((8 * scale, 32, 32, 3), dtype=np.float32)
    return images, rng.standard_normal((3, 3, 3, 16), dtype=np.float32)


def main(images, weights):
    size = weights.shape[0]
    height, width = images.shape[1] - size + 1, images.shape[2] - size + 1
    out = np.empty((len(images), height, width, weights.shape[3]), dtype=np.float32)
    for i in range(height):
        for j in range(width):
            window = images[:, i : i + size, j : j + size, :, np.newaxis]
            out[:, i, j, :] = np.sum(window * weights[np.newaxis], axis=(1, 2, 3))
    return out

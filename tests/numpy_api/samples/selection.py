"""Elements chosen by conditions and by indices."""

import numpy as np

from numpy_api.table import sample


@sample("f4[n,m]", "i2[m]", float)
def choices(x, i, number):
    chosen = np.where(x > 0, x, number), np.where(i, x, i), np.where(number > 1, 1, 2)
    np.copyto(x, number, where=x < -1)
    return chosen, np.select([x > 1, x < 0], [x, i], -1)


@sample("f8[n,m]")
def positions(x):
    mask = x > 0
    return np.where(mask), np.nonzero(x), mask.nonzero(), np.flatnonzero(mask), np.argwhere(mask)


@sample("f8[n,m]", "i8[k]<n", "i8[n,2]<m", least=1)
def takes(x, rows, columns):
    taken = np.take(x, rows), x.take(rows, 0), np.take(x, 0, 1), np.take(x, [0, -1], 1), x.take(0)
    modes = np.take(x, 9 * rows - 7, 1, mode="wrap"), np.take(x, 9 * rows - 7, mode="clip")
    kept = np.compress(x[0] > 0, x, 1), np.extract(x > 0, x), np.take_along_axis(x, columns, 1)
    np.put_along_axis(x, columns, 0.5, axis=1)
    return taken, modes, kept, x.compress(x[:, 0] > 0, 0), x[np.s_[1:, ::2]]


@sample("f8[n]", "f4[n,m]", "i8[k]<n", "f8[k]", least=1)
def updates_at_repeated_indices(x, y, rows, values):
    np.add.at(x, rows, values)
    np.maximum.at(y, (rows, 0), np.float32(1))
    np.multiply.at(y, rows, 0.1)
    np.negative.at(x, rows)

"""Views under other axes, and arrays put together from parts."""

import numpy as np

from numpy_api.table import sample


@sample("f8[n,m,2]", (-1, 2))
def reshapes(x, passed_shape):
    n, m, _ = x.shape
    plain = x.reshape(-1), x.reshape(n * m, 2), np.reshape(x, (2, -1)), x.reshape(passed_shape)
    return plain, x.reshape(2, -1, order="F"), x.flatten(), x.flatten("F"), x.sum().reshape(1, 1)


@sample("f8[n,m]")
def ravels(x):
    return x.ravel(), np.ravel(x, "F"), x.ravel("K"), x.flatten("K"), (x[:, 0] + 1).ravel()


@sample("f8[n,m,k]")
def transposes(x):
    moved = x.T, x.mT, x.transpose(1, 0, 2), np.transpose(x, (0, 1, 2)), x.swapaxes(0, -1)
    rolled = np.moveaxis(x, 0, -1), np.moveaxis(x, (0, 1), (2, 0)), np.rollaxis(x, 0, 2)
    flipped = np.flip(x), np.flip(x, 1), np.fliplr(x), np.flipud(x)
    moved += np.swapaxes(x, 0, 1), np.matrix_transpose(x)
    return moved, rolled, flipped, [np.rot90(x, turns) for turns in range(4)]


@sample("f8[n]", "f4[n,1,m]", float)
def new_and_dropped_axes(v, x, number):
    ranks = np.atleast_1d(number, v), np.atleast_2d(v), np.atleast_3d(v, x[:, 0], x)
    stretched = np.broadcast_to(v, (2, len(v))), np.broadcast_to(number, x.shape)
    shape = np.broadcast_shapes(x.shape, (3, 1))
    return ranks, stretched, shape, np.expand_dims(v, (0, -1)), x.squeeze(1), np.squeeze(x, (-2,))


@sample("f8[n,m]", captures=3)
def squeezing_every_axis(x):
    return np.squeeze(x)


@sample("f8[n,6]", "m")
def splits(x, cut):
    equal = np.split(x, 3, axis=-1), np.hsplit(x, 2), np.dsplit(x[None], 2)
    return equal, np.split(x, [1, cut], 1), np.array_split(x, 3), np.vsplit(x, [2])


@sample("f8[n,m]", "i4[k,m]", "f4[n]", float)
def joins(x, y, v, number):
    along = np.concatenate([x, y]), np.concatenate((x, x), -1), np.concatenate([v, number], None)
    stacked = np.stack([x, x]), np.stack([v, v], 1, dtype=float), np.dstack([x, x])
    named = np.hstack([v, number]), np.vstack([x, y]), np.column_stack([v, x]), np.append(x, v)
    mixed_orders = np.concatenate([x, x.copy()]), np.concatenate([x.copy(), x])
    return along, stacked, named, mixed_orders, np.r_[0, v, number], np.r_[:3, 0:1:3j], np.c_[v, x]


@sample("f8[n,m]", least=1)
def joins_of_a_list_that_grows(x):
    rows = []
    for i in range(len(x)):
        rows.append(x[i] * i)
    return np.stack(rows, axis=1), np.concatenate(rows), np.vstack(rows), np.hstack(x)


@sample("f8[n,m]", "i8[n]<3", "k")
def repeats_and_rolls(x, counts, k):
    tiled = np.tile(x, k), np.tile(x, (2, 1, k)), np.tile(x, 1)
    repeated = np.repeat(x, 2), x.repeat(k, axis=1), np.repeat(x, counts, 0), np.repeat(1.5, k)
    return tiled, repeated, np.roll(x, 1), np.roll(x, -k, 0), np.roll(x, (7, 2), (0, 1))


@sample("f8[n,m]", "k")
def constant_padding(x, k):
    return np.pad(x, 1), np.pad(x, ((0, k), (1, 0)), constant_values=((1, 2), (3, 4)))


@sample("i4[n]", "f8[n,m]", least=1)
def continued_padding(v, x):
    modes = "edge", "wrap", "reflect", "symmetric", "maximum"
    return [np.pad(v, (9, 2), mode) for mode in modes], np.pad(x, [[1], [2]], "reflect")


@sample("f8[n,m]", "i8[k]<n", least=2)
def moves_that_numpy_makes(x, rows):
    edits = (
        np.delete(x, 0, 1),
        np.delete(x, rows, 0),
        np.insert(x, 1, 0.5, 0),
        np.insert(x, rows, 1),
    )
    windows = np.lib.stride_tricks.sliding_window_view(x, 2, axis=0)
    strided = np.lib.stride_tricks.as_strided(x, (2, 2), x.strides, writeable=False)
    built = np.block([[x, x], [x, x]]), np.choose(x > 0, [x, 1.0]), np.broadcast_arrays(x, x)
    np.put(x, rows, 3)
    np.putmask(x, x < -1, 0)
    np.place(x, x > 1, [4, 5])
    return edits, windows, strided, built


if hasattr(np, "unstack"):

    @sample("f8[n,2]")
    def unstacking(x):
        return np.unstack(x, axis=1)


@sample("f4[n]", "f8[2,n]")
def joins_write_their_parts_in_turn(v, out):
    return np.stack([v, v], out=out), np.concatenate([v[1:], v[:1]], out=v)

"""Subscripts, for reading and for writing."""

import numpy as np

from numpy_api.table import EACH_KIND, sample


@sample("f8[n,m]", "k")
def slices(x, k):
    plain = x[:], x[...], x[()], x[None, :, None], x[::-1, ::2], x[-99:99], x[99:-99:-3]
    return plain, x[k:], x[:-k], x[k - 3 :, : k + 1], x[:: k + 1], x[:: -1 - k], x[k:0:-2]


@sample("f8[n,m]", "i8[k]<n", least=1)
def integers(x, rows):
    return x[0], x[-1, -1], x[..., 0], x[0, 0, ...], x[rows[0]], x[np.array(0)], x[rows[0] :]


@sample("f8[b,n,m]", "i8[k]<n", "u1[k]<m", least=1)
def index_arrays(x, rows, columns):
    together = x[:, rows], x[:, rows, columns], x[:, rows[:, None], columns], x[:, -1 - rows, 0]
    apart = x[0, :, columns], x[[0], :, [0]], x[:, rows, None, columns]
    return together, apart, x[[0, -1]], x[[]], x[0][np.ix_(rows, columns)], x[:, rows.tolist()]


@sample("T[n,m]", "?[n,m]", "?[n]", "?[m]", dtypes=EACH_KIND)
def masks(x, whole, rows, columns):
    return x[whole], x[rows], x[:, columns], x[None, rows], x[rows, :1], x[True], x[False]


@sample("T[n,m]", "T[m]", "i8[k]<n", "?[n,m]", dtypes=EACH_KIND, least=1)
def assignments(x, v, rows, mask):
    x[0, 0] = 1
    x[-1] = v[::-1]
    x[:, 0] = [1]
    x[rows] = v
    x[rows, -1] += v[0]
    x[mask] = 0
    x[~mask] = x[~mask][::-1]
    x[mask[:, 0]] = v[None, None]
    v[...] = 2.7


@sample("f8[n,m]", "f8[n]", "f8[n,n]")
def assignments_that_overlap(x, v, square):
    x[1:] = x[:-1]
    x[:, :-1] += x[:, 1:]
    v[:] = v[::-1]
    v[np.argsort(v)] = v
    square[...] = square.T


@sample("f8[n,m]")
def writes_reach_the_base_where_numpy_makes_a_view(x):
    for view in (x.reshape(-1), x.T.reshape(-1), x.ravel(), x[::2].ravel(), x[x > 0]):
        view += 1


@sample("f8[n,n]", "i8[k]<n", least=1)
def flat_positions(x, places):
    read = x.flat[0], x.flat[::2], x.flat[places]
    x.flat[:: len(x) + 1] += 1
    x.flat[places] = [5, 6]
    x.flat[-1] = 0
    copy = x.copy()
    copy.flat = [1, 2, 3]
    return read, copy


@sample("f8[n,m]", "i8[k]<n", "k", least=1)
def tables_of_positions(x, rows, k):
    n, m = x.shape
    square = x[:, :1] * x[:, 0]
    flat = np.unravel_index(x.argmax(), x.shape), np.unravel_index(rows, (n, m), "F")
    triangles = np.tril_indices(n, -1), np.triu_indices(n, k - 3, m), np.diag_indices(n)
    like = np.tril_indices_from(x), np.triu_indices_from(x, 1), np.diag_indices_from(square)
    return flat, triangles, like, np.ravel_multi_index((rows, 0), (n, m)), np.resize(x, (k, 2))

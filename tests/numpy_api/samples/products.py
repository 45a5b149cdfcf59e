"""Products of vectors, matrices and tensors."""

import numpy as np

from numpy_api.table import sample


@sample("f8[n,k]", "f4[k,m]", "f8[k]", "f8[b,n,k]", "f8[n,m]")
def matrix_products(a, b, v, batch, out):
    plain = a @ b, a @ v, v @ b, v @ v, batch @ b, batch @ v, v @ batch.mT
    options = np.matmul(b.T, b, dtype=float), np.matmul(a, b, out=out.astype("f4"))
    return plain, options, np.matmul(a, b, out=out), np.vecdot(a, v), np.vecdot(b, b, axis=0)


@sample("i1[n]", "?[n]", "f2[n]", "c8[n,m]")
def products_of_other_dtypes(i, p, half, z):
    return i @ i, p @ p, half @ half, i @ z, np.vdot(z, z), np.vdot(i, half), np.outer(p, i)


@sample("f8[n,m]", "f8[m,n]", "f8[m]")
def products_of_flattened_operands(a, b, v):
    return np.vdot(a, b), np.outer(a, v), np.linalg.outer(v, v), np.dot(2.0, a)


if hasattr(np, "matvec"):

    @sample("c16[b,n,m]", "f8[m]", "c16[n]")
    def stacks_of_matrices_and_vectors(x, v, u):
        return np.matvec(x, v), np.vecmat(u, x)


@sample("f8[n,k]", "f8[k,m]", "f8[k]", "f8[b,n,k]")
def dots(a, b, v, batch):
    dots = np.dot(a, b), a.dot(v), np.dot(v, 2), np.dot(batch, b), np.dot(batch, batch.mT)
    tensors = np.tensordot(batch, a), np.tensordot(a, batch, ([1], [2])), np.tensordot(v, v, 1)
    return dots, tensors, np.inner(a, batch), np.kron(a, b), np.kron(v, a)


@sample("f8[n,k]", "f8[k,m]")
def products_of_the_array_standard(a, b):
    contracted = np.linalg.tensordot(a, a), np.linalg.tensordot(a, b, axes=1)
    return (
        np.linalg.matmul(a, b),
        np.linalg.vecdot(a, a),
        np.linalg.vecdot(b, b, axis=0),
        contracted,
    )


@sample("f8[3]", "f4[n,3]", "i8[3,m]")
def cross_products(v, rows, columns):
    return (
        np.cross(v, v[::-1]),
        np.linalg.cross(rows, v),
        np.cross(columns, columns * columns, axis=0),
    )


@sample("f8[n,n]", "i2[b,n,m]")
def einsum_of_one_operand(square, x):
    views = np.einsum("ii->i", square), np.einsum("bji", x), np.einsum("i...->...i", x)
    return views, np.einsum("ii", square), np.einsum("bij->b", x)


# The order of an optimised result changes with NumPy's release.
@sample("f8[b,n,k]", same_layout=False)
def optimised_einsum(x):
    return np.einsum("bik,bjk->bij", x, x, optimize=True)


@sample("f8[b,n,k]", "f4[k,m]", "f8[k]")
def einsum_of_several_operands(x, w, v):
    matrices = np.einsum("bik,kj->bji", x, w), np.einsum("bik,bjk->bij", x, x)
    vectors = np.einsum("...k,...k", x, v), np.einsum("k,k", v, v), np.einsum("i,j", v, v)
    chains = np.einsum("bik,kj,k->b", x, w, v), np.einsum(",bik,bil->kl", 2, x, x)
    spellings = np.einsum(x, [..., 0], w, [0, 1], [1, ...]), np.einsum("kj,kl", w, w, dtype=float)
    return matrices, vectors, chains, spellings


@sample("f8[n]!", "f8[m]!", signed_zeros=True)
def einsum_without_a_sum(u, v):
    return np.einsum("i,j->ij", u, v), np.einsum("i,i->i", u, u)

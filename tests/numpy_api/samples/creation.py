"""New arrays, conversions, and what an array says about itself."""

import numpy as np

from numpy_api.table import sample


@sample("f4[n,m]", float)
def filled_arrays(x, value):
    n, m = x.shape
    scratch = np.empty((m, n), np.int32)
    scratch.fill(4)
    plain = np.zeros((n, m)), np.ones(n, bool), np.full([m, 2], value), np.ones(x.shape, order="F")
    cast = np.full(n, value, np.int8), np.full((n, m), x), np.zeros(()), np.full(2, 7, "c8")
    alike = np.zeros_like(x), np.ones_like(x, int), np.full_like(x, 0.5, shape=(m,))
    other = np.empty_like(x, shape=(2, n))
    other[...] = 1
    return scratch, other, plain, cast, alike, np.zeros_like(x, order="A"), np.ones_like(value)


@sample("f8[n,m]", "f4", float)
def conversions(x, scalar, number):
    same = np.asarray(x), np.asanyarray(x, float), x.astype(float, copy=False), np.float32(x)
    copies = np.array(x), np.copy(x), x.copy(), x.copy("F"), x.astype("i2"), np.array(x, ndmin=3)
    nested = (
        np.array([[scalar, 1], [number, 0]]),
        np.array([x, x], "f4"),
        np.array([[1, 2]], order="F"),
    )
    single = np.array(number), np.asarray(scalar, int), np.float32(number), np.int8(scalar)
    return same, copies, nested, single, scalar.astype(float), scalar.copy(), np.astype(x, bool)


@sample("f8[n,m]")
def conversions_that_depend_on_the_layout(x):
    return np.ascontiguousarray(x), np.asfortranarray(x), x.copy("A")


@sample("i4[n,m]", "c8[n]", least=1)
def attributes(x, z):
    counts = x.size, x.nbytes, x.itemsize, x.strides, np.size(x, 1), np.shape(z), np.ndim(2.0)
    flags = x.flags.c_contiguous, x.flags["F_CONTIGUOUS"], x.flags.writeable, np.isfortran(x)
    flags += np.shares_memory(x, x[1:]), np.may_share_memory(x, z), x.device, x.ndim, x.dtype
    parts = x.real, x.imag, x.conj(), z.real, z.imag, z.conj(), z[0].real, np.imag(z[0])
    python = x.tolist(), z.tolist(), x.item(0), x.item(0, -1), z[0].item(), x.max().tolist()
    return counts, flags, parts, python, x.view(np.uint32), x.view(), x.copy().view(np.uint8)


@sample("f4[n]", "i2[n]", float)
def dtype_queries(x, i, number):
    limits = np.finfo(x.dtype).eps, np.iinfo(i.dtype).max, np.dtype("f2").itemsize
    promoted = np.result_type(x, number), np.promote_types(x.dtype, i.dtype), np.can_cast(i, "f4")
    classes = np.isscalar(number), np.isscalar(x), np.iscomplexobj(x), np.isrealobj([number])
    kinds = np.isdtype(i.dtype, "integral"), np.common_type(x, i), np.iterable(x)
    return limits, promoted, classes, kinds, np.issubdtype(i.dtype, np.integer)


@sample("n", "m", float)
def ranges(n, m, step):
    whole = (
        np.arange(n),
        np.arange(m, 0, -1),
        np.arange(-n, m, 2),
        np.arange(n, 9, -m),
        np.arange(3),
    )
    narrow = np.arange(n, dtype="f4"), np.arange(1, m, dtype=np.uint8), np.arange(np.int32(n))
    return (
        whole,
        narrow,
        np.arange(0, n, 0.3),
        np.arange(step, 9, step),
        np.arange(0.5, 4, dtype=int),
    )


@sample("f4[m]", "n", float)
def evenly_spaced(x, n, stop):
    lines = np.linspace(0, stop, n), np.linspace(1, 2, n, endpoint=False), np.linspace(x[0], 3, n)
    others = np.linspace(x, 2 * x, n), np.linspace(0, 9, n, dtype=int), np.logspace(0, 2, n, base=2)
    return lines, others, np.linspace(0, stop, 5, retstep=True)


@sample("f4[n]", "i8[m]")
def grids(x, y):
    n, m = len(x), len(y)
    meshes = np.meshgrid(x, y), np.meshgrid(x, y, x, indexing="ij"), np.meshgrid(x, y, sparse=True)
    tricks = np.mgrid[0:n, 1:m], np.mgrid[:n], np.ogrid[:n, 0:1:3j], np.mgrid[0:1:0.25, :m]
    return meshes, tricks, np.indices((n, m)), np.indices((n, 2), "f4", True), np.ix_(y, y > 0)


@sample("f8[n,m]", "f4[k]", lambda rng, sizes: sizes["m"] - 4)
def diagonals_and_triangles(x, v, offset):
    n, m = x.shape
    made = np.eye(n), np.eye(n, m, offset, int), np.identity(m), np.tri(n, m, -1, dtype=x.dtype)
    views = np.diag(x), x.diagonal(offset), np.diagonal(x, 1, 1, 0)
    built = (
        np.diag(v),
        np.diag(v, offset),
        np.diagflat(x),
        np.triu(x, offset),
        np.tril(x),
        np.triu(v),
    )
    trace = np.trace(x, 1), np.linalg.trace(x[None]), np.linalg.diagonal(x[None], offset=1)
    np.fill_diagonal(x, [7, 8])
    np.fill_diagonal(x[1:], 3)
    np.fill_diagonal(x[:, 1:], 5, wrap=True)
    return made, views, built, trace


@sample("f4[n,m]", "i8[n]<m", "k", least=1)
def ranges_that_serve_as_arrays(x, labels, k):
    n = len(x)
    x[range(n), labels] -= 1
    arrays = np.array(range(1, k)), np.array(range(k), "u1"), np.array([range(n), labels])
    return x[range(n), labels], arrays, np.take(x, range(n)), str(range(k))


@sample("f4[n]")
def an_empty_list_has_no_say_in_the_dtype(x):
    return np.array([x, [1] * len(x)]), np.array([x[:0], []])


@sample("k", float)
def scalars_of_every_dtype(k, number):
    signed = np.int8(k), np.int16(k), np.int32(number), np.int64(k), np.bool_(k)
    unsigned = np.uint8(k), np.uint16(k), np.uint32(k), np.uint64(k) * np.uint64(2**63 + 1)
    floats = np.float16(number), np.float32(k), np.float64(k)
    return signed, unsigned, floats, np.complex64(number), np.complex128(k), np.log(2**63)

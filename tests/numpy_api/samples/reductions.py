"""Reductions, statistics, running totals and differences."""

import numpy as np

from numpy_api.table import EVERY_DTYPE, sample


@sample("f8[n,m,k]", "i1[n,m]", "f8[m,k]")
def sums(x, i, out):
    plain = np.sum(x), x.sum((0, 2)), x.sum(-1, keepdims=True), np.sum(x, 0, out=out), x.sum(())
    options = (
        np.sum(x, where=x > 0),
        x.prod(1, initial=2),
        x.max(1, initial=0.5),
        np.sum([1, out.sum()]),
    )
    widened = (
        i.sum(),
        i.prod(0),
        i.sum(dtype="i1"),
        (i > 0).sum(1),
        np.sum(2.5),
        np.count_nonzero(i),
    )
    return plain, options, widened, np.any(i), i.all(0), np.count_nonzero(i, 1)


@sample("f4[n,m,k]", least=1)
def extremes(x):
    values = np.max(x), x.min((0, 1), keepdims=True), np.ptp(x, 1), x.min(where=x > 0, initial=9)
    places = x.argmax(), np.argmin(x, 1), x.argmax(-1, keepdims=True), np.argmin(x, keepdims=True)
    named = np.amax(x, 0), np.amin(x, 0), np.min(x), np.argmax(x, 0)
    return values, places, named


@sample("f4[n,m]", "i2[n,m]", "c8[n]", "f2[m]")
def moments(x, i, z, half):
    means = x.mean(), np.mean(i, 0), x.mean(1, keepdims=True), half.mean(), x.mean(0, where=x > 0)
    spreads = (
        x.var(),
        np.var(i, 1, ddof=1),
        x.std(0, keepdims=True),
        z.var(),
        np.std(x, dtype=float),
    )
    return means, spreads, x.std(), np.prod(x.shape), x.any(0), np.all(x)


@sample("f4[n,m]", "f8[n]", least=1)
def averages(x, w):
    return np.average(x), np.average(x, 0, w, returned=True), np.average(w, weights=w * w)


@sample("f4[n,m]", "i4[n]", "c16[n]", least=1)
def norms(x, i, z):
    euclidean = np.linalg.norm(x), np.linalg.norm(i), np.linalg.norm(z), np.linalg.norm(x, "fro")
    orders = [np.linalg.norm(x, order, axis=1) for order in (0, 1, 2, 3, np.inf, -np.inf)]
    named = np.linalg.vector_norm(x, ord=1), np.linalg.matrix_norm(x, keepdims=True)
    return euclidean, orders, named, np.linalg.norm(x, axis=0, keepdims=True), np.linalg.norm(x, 2)


@sample("f8[n,m]", least=1)
def reductions_that_skip_nan(x):
    x[1:, ::2] = np.nan
    totals = np.nansum(x), np.nanprod(x, 0), np.nancumsum(x, 1), np.nanmax(x, 1), np.nanmin(x)
    spreads = np.nanmean(x, 0), np.nanvar(x, 0, ddof=1), np.nanstd(x)
    totals += np.nancumprod(x, 0), np.nanmean(x, 1, "f4", where=x < 1)
    return totals, spreads, np.nanargmax(x), np.nanargmin(x, 0)


@sample("f8[n,m]", "u1[n]")
def running_totals_and_differences(x, u):
    totals = np.cumsum(x), x.cumsum(0), np.cumprod(x, 1), u.cumsum(), np.cumsum(u, dtype="f4")
    steps = np.diff(x), np.diff(x, 2, 0), np.diff(u, prepend=0, append=u), np.diff(u > 4)
    return totals, steps, np.trapezoid(x), np.trapezoid(x, u * 1.0, axis=0)


@sample("f4[n,m]", "i8[n]", float, least=3)
def gradients(x, i, step):
    return np.gradient(x, step), np.gradient(i), np.gradient(x, axis=1, edge_order=2)


@sample("f4[n,m]", "i8[k]<n", least=1)
def ufunc_methods(x, starts):
    pairs = np.add.outer(x[0], starts), np.less.outer(x, x[0]), np.multiply.outer(x, 2)
    folded = np.add.reduce(x), np.logical_or.reduce(x > 1, 1), np.bitwise_xor.reduce(starts)
    running = np.maximum.accumulate(x, 1), np.subtract.accumulate(x)
    pairs += (np.subtract.outer(x[0], x[0]),)
    return pairs, folded, running, np.subtract.reduce(x, 1), np.add.reduceat(x, starts)


@sample("T[n,m]", dtypes=EVERY_DTYPE, least=1)
def reductions_of_every_dtype(x):
    return x.sum(0), x.prod(1), x.mean(), x.var(0), x.max(1), x.argmin(), x.cumsum(1), x.any(1)


@sample("T[n,m]!", dtypes="i1 u8 f4 f8", least=1)
def reductions_of_extreme_values(x):
    return x.max(0), x.min(), x.argmax(1), x.argmin(0), x.sum(1), np.minimum.accumulate(x)


@sample("i1[n,m]", "f4[m]", "i2[n,m]")
def reductions_into_another_dtype(x, totals, running):
    return x.sum(0, out=totals), x.cumsum(0, out=running), x.any(0, out=totals.copy())


if hasattr(np, "cumulative_sum"):

    @sample("u1[n,m]")
    def running_totals_from_the_identity(x):
        return np.cumulative_sum(x, axis=1, include_initial=True), np.cumulative_prod(x.ravel())

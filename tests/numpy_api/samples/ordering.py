"""Sorting, searching, sets, bins and the statistics of ranks."""

import numpy as np

from numpy_api.table import sample


@sample("f8[n,m]", "i2[n,m]", least=2)
def sorting(x, i):
    copies = np.sort(x), np.sort(x, None), np.argsort(i, 0, stable=True), x.argsort()
    parts = np.partition(x, 1)[:, 1], np.argpartition(x, -1, 0)[-1], np.lexsort((x[0], i[0]))
    x.sort(0)
    i.partition(range(2))
    return copies, parts


@sample("f8[n,m]", "f4[k]", float)
def searching(x, v, number):
    edges = np.sort(v)
    return np.searchsorted(edges, x), edges.searchsorted(number, "right"), np.digitize(x, edges)


@sample("i4[n,m]", "i4[k]")
def sets(x, v):
    distinct = np.unique(x, True, True, True), np.unique(x[:, :1] > 0), np.unique_all(v)
    named = np.unique_values(v), np.unique_counts(v), np.unique_inverse(v)
    combined = np.union1d(x, v), np.intersect1d(x, v), np.setdiff1d(x, v), np.setxor1d(x, v)
    return distinct, named, combined, np.isin(x, v), np.isin(x, [1, 2], invert=True)


@sample("u1[n]", "f4[n]", "k", least=1)
def bins(labels, x, k):
    counts = np.bincount(labels), np.bincount(labels, x, k + 8), np.bincount(x > 0)
    bars = np.histogram(x, k), np.histogram(x, [-1, 0, 2], weights=x), np.histogram(x, "sturges")
    return counts, bars, np.histogram(x, 4, (-k, k)), np.histogram_bin_edges(x)


@sample("f8[n,m]", "k", least=1)
def ranks(x, k):
    middles = np.median(x), np.median(x, 0, keepdims=True), np.nanmedian(x, 1)
    others = np.percentile(x, [10, k], 0), np.quantile(x, 0.3, method="nearest")
    return middles, others, np.nanpercentile(x, k), np.nanquantile(x, [0.5], 1)


@sample("f8[n,m]", least=3)
def covariances(x):
    return np.cov(x), np.cov(x, rowvar=False, ddof=0), np.cov(x[0]), np.corrcoef(x[0], x[1])

"""The arrays that generated programs are called with."""

import numpy as np

_EXTREMES = (np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-40, 3e38, -1e300, 5e-324)


def array(dtype, shape, seed, style):
    """`style` 0 is C order and mild values. Others pick a layout, and odd ones add extremes."""
    random = np.random.default_rng([seed, style])
    with np.errstate(all="ignore"):
        values = _values(np.dtype(dtype), shape, random, style % 2)
    return _laid_out(values, random) if style and shape else values


def _values(dtype, shape, random, has_extremes):
    if dtype.kind == "b":
        return np.asarray(random.random(shape) < 0.5)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        values = np.asarray(random.integers(max(limits.min, -9), 10, shape), dtype)
        extremes = np.array([limits.min, limits.max, limits.max - 1, 0], dtype)
    else:
        values = 2 * random.standard_normal(shape)
        if dtype.kind == "c":  # what infinities make of a complex product is NumPy's own affair
            return np.asarray(values + 1j * random.standard_normal(shape), dtype)
        values = np.where(random.random(shape) < 0.2, np.round(values), values).astype(dtype)
        extremes = np.array(_EXTREMES).astype(dtype)
    if has_extremes:
        values = np.where(random.random(shape) < 0.12, random.choice(extremes, shape), values)
    return values


def _laid_out(values, random):
    order = random.permutation(values.ndim)
    steps = random.choice([1, 1, 1, 1, 2, -1, -3], values.ndim)
    memory = np.zeros([values.shape[axis] * abs(steps[axis]) for axis in order], values.dtype)
    view = memory.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]
    view[...] = values
    return view

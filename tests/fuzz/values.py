"""The arrays that generated programs are called with. Each lies against a page that traps."""

import ctypes
import math
import mmap
import os

import numpy as np

_LIBC = ctypes.CDLL(None) if os.name == "posix" else None
_EXTREMES = (np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-40, 3e38, -1e300, 5e-324)

has_guards_of_its_own = os.name == "posix"  # under `--guard-pages`, NumPy's allocator has them


def array(dtype, shape, seed, style):
    """`style` 0 is C order and mild values. Others pick a layout, and odd ones add extremes."""
    random = np.random.default_rng([seed, style])
    with np.errstate(all="ignore"):
        values = _values(np.dtype(dtype), shape, random, style % 2)
    order, steps = range(len(shape)), [1] * len(shape)
    if style:
        order = random.permutation(len(shape))
        steps = random.choice([1, 1, 1, 1, 2, -1, -3], len(shape))
    memory = _guarded([shape[axis] * abs(steps[axis]) for axis in order], values.dtype, seed % 3)
    slices = (slice(None, None, step) for step in steps)
    view = memory.transpose(np.argsort(order))[(*slices, ...)]
    view[...] = values
    return view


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


def _guarded(shape, dtype, is_at_end):
    if not has_guards_of_its_own:
        return np.zeros(shape, dtype)
    size, page = int(math.prod(shape)) * dtype.itemsize, mmap.PAGESIZE
    usable = -(-size // page) * page
    memory = np.frombuffer(mmap.mmap(-1, usable + 2 * page, mmap.MAP_PRIVATE), np.uint8)
    for offset in (0, page + usable):
        if _LIBC.mprotect(ctypes.c_void_p(memory.ctypes.data + offset), ctypes.c_size_t(page), 0):
            raise OSError("mprotect failed")
    return np.ndarray(shape, dtype, memory, page + (usable - size if is_at_end else 0))

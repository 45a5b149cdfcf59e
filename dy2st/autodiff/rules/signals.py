"""Fourier transforms, convolution and interpolation."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from dy2st.autodiff.rules.registry import gradient_of, only_real
from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array
from dy2st.numpy_api.functions.allocation import full
from dy2st.numpy_api.functions.ranges import arange
from dy2st.numpy_api.traced import from_size, size_of
from dy2st_ops.sizes import if_negative


def _resized(x: Any, shape: Sequence[Any]) -> Any:
    """Cut, or filled up with zeros, as a transform does with its input."""
    if [*map(size_of, x.shape)] == [*map(size_of, shape)]:
        return x
    resized = full(shape, 0, x.dtype)
    resized[tuple(map(slice, x.shape))] = x[tuple(map(slice, shape))]
    return resized


def _fourier(name: str, grad: Any, result: Any, a: Any, s: Any, axes: Any, norm: Any) -> Any:
    """The matrix of a transform is symmetric, so the gradient goes through the same transform."""
    if isinstance(axes, int):
        s, axes = None if s is None else [s], [axes]
    elif axes is None:
        axes = list(range(a.ndim)[0 if s is None else -len(s) :])
    last, lengths = axes[-1], [grad.shape[axis] for axis in axes]
    if name == "rfft":
        wanted = -1 if s is None else size_of(s[-1])
        lengths[-1] = from_size(if_negative(wanted, size_of(a.shape[last]), wanted))
    transform = np.fft.ifftn if name.startswith("i") else np.fft.fftn
    back = transform(grad, lengths, axes, norm)
    if name == "irfft":
        # A coefficient also stands for its mirror image, unless it is that itself.
        twice = 2 * arange(lengths[-1])[(..., *[None] * (a.ndim - 1 - last))]
        is_paired = (twice > 0) & (twice < lengths[-1])
        back = np.where(is_paired, 2 * back, np.where(twice > lengths[-1], 0, back))
    return [_resized(back, a.shape)]


for _name in ("fft", "ifft", "rfft", "irfft"):
    _transforms = (getattr(np.fft, _name + suffix) for suffix in ("", "2", "n"))
    gradient_of(*_transforms)(functools.partial(_fourier, _name))


def _convolved(grad: Any, a: Any, v: Any, leans_right: Any) -> Sequence[Any]:
    """Every mode gives the middle of the full convolution."""
    length = _length(a) + _length(v) - 1
    padded = full(length, 0, grad.dtype)
    padded[(length - _length(grad) + leans_right) // 2 :][: _length(grad)] = grad
    return np.convolve(padded, v[::-1], "valid"), np.convolve(padded, a[::-1], "valid")


def _length(x: Any) -> Any:
    if x.ndim != 1:
        raise Unsupported("only for vectors")
    return x.shape[0]


@gradient_of(np.convolve)
def convolve(grad: Any, result: Any, a: Any, v: Any, mode: str) -> Sequence[Any]:
    return _convolved(grad, a, v, 0)


@gradient_of(np.correlate)
def correlate(grad: Any, result: Any, a: Any, v: Any, mode: str) -> Sequence[Any]:
    is_longer = from_size(if_negative(size_of(_length(a) - _length(v)), 1, 0))
    by_a, by_v = _convolved(grad, a, np.conj(v[::-1]), is_longer)
    return by_a, np.conj(by_v[::-1])


@gradient_of(np.interp)
def interp(
    grad: Any, result: Any, x: Any, xp: Any, fp: Any, left: Any, right: Any, period: Any
) -> Sequence[Any]:
    only_real(fp)
    if period is not None:
        raise Unsupported("not with a `period`")
    shape = as_array(x).shape
    x, grad = as_array(x).flatten(), as_array(grad).flatten()
    # NumPy widens them too. Differences of the integers in a table would wrap.
    x, xp, fp = (each.astype(np.float64) for each in (x, xp, fp))
    is_left, is_right = x < xp[0], x > xp[-1]
    high = np.minimum(np.maximum(np.searchsorted(xp, x, "right"), 1), xp.shape[0] - 1)
    low = np.maximum(high - 1, 0)
    width = np.where(xp[high] > xp[low], xp[high] - xp[low], np.inf)
    along = np.where(x >= xp[high], 1, np.maximum((x - xp[low]) / width, 0))

    def shared(amounts: Any) -> Any:
        totals = full(xp.shape, 0, grad.dtype)
        np.add.at(totals, low, amounts * (1 - along))
        np.add.at(totals, high, amounts * along)
        return totals

    by_x = np.where(is_left | is_right, 0, grad * (fp[high] - fp[low]) / width)
    by_left, by_right = np.where(is_left, grad, 0), np.where(is_right, grad, 0)
    by_fp = grad - (0 if left is None else by_left) - (0 if right is None else by_right)
    return np.reshape(by_x, shape), shared(-by_x), shared(by_fp), by_left.sum(), by_right.sum()


@gradient_of(np.polyval)
def polyval(grad: Any, result: Any, p: Any, x: Any) -> Sequence[Any]:
    powers = arange(p.shape[0])[::-1].astype(result.dtype)
    slope = np.polyval((p * powers)[:-1], x)
    return as_array(grad)[..., None] * x[..., None] ** powers, grad * slope

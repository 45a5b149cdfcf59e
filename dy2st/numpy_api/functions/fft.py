"""`numpy.fft`, through NumPy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array
from dy2st.numpy_api.functions.arguments import axis_from
from dy2st.numpy_api.numbers import as_index
from dy2st.numpy_api.probing import Sampled, delegate, shape_of, sizes_from
from dy2st.numpy_api.registry import Composite, implements
from dy2st.numpy_api.traced import ArrayLike, IntLike, size_of
from dy2st_ops.library.views import spliced
from dy2st_ops.sizes import Size, floordiv, if_negative

# The length of a transformed axis, from the length that it has and the one asked for, if any.
_Length = Callable[[Size, Size | None], Size]

_PROBE_SIZE = 2  # a real signal is made from two coefficients at least


def _whole(size: Size, wanted: Size | None) -> Size:
    return size if wanted is None else wanted


def _half(size: Size, wanted: Size | None) -> Size:
    return floordiv(_whole(size, wanted), 2) + 1


def _from_half(size: Size, wanted: Size | None) -> Size:
    return 2 * (size - 1) if wanted is None else wanted


def _along_one_axis(function: Callable[..., Any], length: _Length) -> Composite:
    def transform(a: ArrayLike, n: IntLike = None, axis: IntLike = -1, norm: Any = None) -> Any:
        a = as_array(a)
        axis = axis_from(axis, a.ndim)
        n = None if n is None else as_index(n)
        shape = spliced(shape_of(a), axis, length(shape_of(a)[axis], size_of(n)))
        arguments = a, Sampled(n, None), axis, norm
        return delegate(function, *arguments, shapes=[shape], probe_size=_PROBE_SIZE)

    return transform


def _along_axes(function: Callable[..., Any], last_length: _Length, usual_axes: Any) -> Composite:
    def transform(a: ArrayLike, s: Any = None, axes: Any = usual_axes, norm: Any = None) -> Any:
        a = as_array(a)
        s = None if s is None else sizes_from(s)
        if axes is None:
            transformed = list(range(a.ndim)[0 if s is None else -len(s) :])
        elif isinstance(axes, bytes):
            raise Unsupported("the axes of a Fourier transform are bytes", "use a tuple of ints")
        else:
            transformed = axes = [axis_from(axis, a.ndim) for axis in axes]
        if not transformed or len(set(transformed)) < len(transformed):
            raise Unsupported("a Fourier transform has no axes, or has one twice")
        shape = list(shape_of(a))
        for axis, n in zip(transformed, s or [None] * len(transformed), strict=True):
            wanted = None if n is None else if_negative(size_of(n), shape[axis], size_of(n))
            shape[axis] = (last_length if axis == transformed[-1] else _whole)(shape[axis], wanted)
        arguments = a, Sampled(s, s and [_PROBE_SIZE] * len(s)), axes, norm
        return delegate(function, *arguments, shapes=[shape], probe_size=_PROBE_SIZE)

    return transform


def _frequencies(function: Callable[..., Any], length: _Length) -> Composite:
    def frequencies(n: IntLike, d: Any = 1.0) -> Any:
        if shape_of(d) or shape_of(n):
            raise Unsupported(f"`{function.__name__}` of an array is not supported")
        shape = (length(size_of(as_index(n)), None),)
        return delegate(function, n, d, shapes=[shape])

    return frequencies


def _shift(function: Callable[..., Any]) -> Composite:
    def shift(x: ArrayLike, axes: Any = None) -> Any:
        x = as_array(x)
        if axes is not None:
            axes = [axis_from(axis, x.ndim) for axis in sizes_from(axes)]
        return delegate(function, x, axes, shapes=[shape_of(x)])

    return shift


for _name, _length in {"fft": _whole, "ifft": _whole, "rfft": _half, "irfft": _from_half}.items():
    _one, _two, _all = (getattr(np.fft, _name + suffix) for suffix in ("", "2", "n"))
    implements(_one)(_along_one_axis(_one, _length))
    implements(_two)(_along_axes(_two, _length, usual_axes=(-2, -1)))
    implements(_all)(_along_axes(_all, _length, usual_axes=None))
implements(np.fft.hfft)(_along_one_axis(np.fft.hfft, _from_half))
implements(np.fft.ihfft)(_along_one_axis(np.fft.ihfft, _half))
implements(np.fft.fftfreq)(_frequencies(np.fft.fftfreq, _whole))
implements(np.fft.rfftfreq)(_frequencies(np.fft.rfftfreq, _half))
implements(np.fft.fftshift)(_shift(np.fft.fftshift))
implements(np.fft.ifftshift)(_shift(np.fft.ifftshift))

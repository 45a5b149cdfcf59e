"""Real and imaginary parts, conjugates and angles."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from dy2st.numpy_api import releases
from dy2st.numpy_api.conversion import as_array, as_numeric, as_operand
from dy2st.numpy_api.functions.arguments import array_method, sizes
from dy2st.numpy_api.functions.blocks import (
    filled,
    new_array,
)
from dy2st.numpy_api.numbers import is_number
from dy2st.numpy_api.registry import attribute, implements, setter
from dy2st.numpy_api.traced import (
    ArrayLike,
    TracedArray,
    apply,
)
from dy2st.numpy_api.ufuncs import (
    call_ufunc,
)
from dy2st_ops.library.views import Component, Protect


def _component(x: Any, imaginary: bool) -> Any:
    part = apply(Component(imaginary), as_array(x))
    return part if isinstance(x, TracedArray) else as_operand(part)


@implements(np.real)
@attribute("real", np.ndarray, np.generic)
def real(val: ArrayLike) -> Any:
    if is_number(val):
        return val.real
    x = as_numeric(val)
    return _component(x, imaginary=False) if x.dtype.kind == "c" else x


@implements(np.imag)
@attribute("imag", np.ndarray, np.generic)
def imag(val: ArrayLike) -> Any:
    if is_number(val):
        return val.imag
    x = as_numeric(val)
    if x.dtype.kind == "c":
        return _component(x, imaginary=True)
    if not isinstance(x, TracedArray):
        return x.dtype.type()
    return apply(Protect(), np.zeros_like(x, order="A"))


def _set_component(imaginary: bool, x: Any, value: ArrayLike) -> None:
    if imaginary and x.dtype.kind != "c":
        raise TypeError("array does not have imaginary part to set")
    part = (imag if imaginary else real)(x)
    part[...] = value if releases.PARTS_ARE_SET_AS_ITEMS else as_array(value)


setter("real", np.ndarray)(functools.partial(_set_component, False))
setter("imag", np.ndarray)(functools.partial(_set_component, True))


@implements(np.isreal)
def isreal(x: ArrayLike) -> Any:
    return imag(x) == 0


@implements(np.iscomplex)
def iscomplex(x: ArrayLike) -> Any:
    values = as_operand(x)
    if values.dtype.kind == "c":
        return imag(values) != 0
    return as_operand(filled(new_array(sizes(values), np.dtype(bool)), False))


@array_method("conj")
@array_method("conjugate")
def conjugate(x: Any, /) -> Any:
    return np.conjugate(x) if x.dtype.kind == "c" else x


@implements(np.angle)
def angle(z: ArrayLike, deg: Any = False) -> Any:
    x = as_operand(z)
    radians = call_ufunc(np.arctan2, imag(x) if x.dtype.kind == "c" else 0, real(x))
    return radians * (180 / np.pi) if deg else radians

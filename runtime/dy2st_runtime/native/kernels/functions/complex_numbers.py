"""Functions of complex numbers."""

from __future__ import annotations

import math

from dy2st_runtime.native.kernels.elements import Pair
from dy2st_runtime.native.kernels.functions import circular, exponential
from dy2st_runtime.native.kernels.functions.series import (
    Usually,
    multiply_add,
)
from dy2st_runtime.native.llvm.values import Val, select


def magnitude(z: Pair) -> Val:
    """`hypot`, as NumPy's vector code has it."""
    a, b = abs(z.real), abs(z.imag)
    large, small = select(a > b, a, b), select(a > b, b, a)
    ratio = select(large == 0.0, small, small / large)
    result = multiply_add(ratio, ratio, 1.0).intrinsic("sqrt") * large
    return select((a == math.inf) | (b == math.inf), math.inf, result)


def exp(z: Pair) -> Usually:
    turned = circular.turned(exponential.exp(z.real), z.imag)
    return Usually(turned.result, turned.is_rare | ~(abs(z.real) < 80.0))


def divide(a: Pair, b: Pair) -> Usually:
    """By Smith's method, as in NumPy."""
    is_wide = abs(b.real) >= abs(b.imag)
    large, small = select(is_wide, b.real, b.imag), select(is_wide, b.imag, b.real)
    ratio = small / large
    scale = 1.0 / (large + small * ratio)
    real = select(is_wide, a.real + a.imag * ratio, a.real * ratio + a.imag)
    imag = select(is_wide, a.imag - a.real * ratio, a.imag * ratio - a.real)
    return Usually(Pair(real * scale, imag * scale), large == 0.0)


def squares(z: Pair, limit: Val) -> Usually:
    """Two numbers that compare as the magnitude and the limit do."""
    margin, smallest = (2.0**-48, 1e-100) if limit.ty.bits == 64 else (2.0**-19, 1e-10)
    square, bound = multiply_add(z.real, z.real, z.imag * z.imag), limit * limit
    is_moderate = (limit > smallest) & (limit < 1 / smallest)
    is_clear = abs(square - bound) > select(is_moderate, bound * margin, math.inf)
    return Usually(Pair(square, bound), ~is_clear)

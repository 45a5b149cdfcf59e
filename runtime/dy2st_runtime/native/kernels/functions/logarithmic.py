"""Logarithms and powers."""

from __future__ import annotations

import math

from dy2st_runtime.native.kernels.functions.exponential import power_of_two, reduced_expm1
from dy2st_runtime.native.kernels.functions.series import (
    FORMATS,
    Usually,
    ln2_parts,
    multiply_add,
    polynomial,
)
from dy2st_runtime.native.llvm.types import F64
from dy2st_runtime.native.llvm.values import Val, select


def _fraction_and_exponent(x: Val) -> tuple[Val, Val]:
    """`f` and `k` such that a normal `x` is `(1 + f) * 2**k`, with `1 + f` within a root of two."""
    form = FORMATS[x.ty.bits]
    root, one = x.like(math.sqrt(0.5)).bits_as("u"), x.like(1.0).bits_as("u")
    moved = x.bits_as("u") + (one - root)
    fraction = ((moved & (1 << form.mantissa) - 1) + root).bits_as("f") - 1.0
    shift = 2.0**form.mantissa
    biased = ((moved >> form.mantissa) | x.like(shift).bits_as("u")).bits_as("f")
    return fraction, biased - (shift + form.bias)


def _atanh_series(square: Val, terms: int) -> Val:
    """`2 * atanh(s) = 2 * s + s * series`, and that is the logarithm of `(1 + s) / (1 - s)`."""
    return square * polynomial(square, [2 / (2 * n + 3) for n in range(terms)])


def log(x: Val) -> Val:
    form = FORMATS[x.ty.bits]
    is_subnormal = x < 2.0 ** (1 - form.bias)
    fraction, exponent = _fraction_and_exponent(select(is_subnormal, x * 2.0**form.mantissa, x))
    exponent -= select(is_subnormal, x.like(form.mantissa), 0.0)
    ratio = fraction / (fraction + 2.0)
    series = _atanh_series(ratio * ratio, form.log_terms)
    half_square = fraction * fraction * 0.5
    high, low = ln2_parts(x)
    small = multiply_add(ratio, half_square + series, exponent * low) - half_square
    result = multiply_add(exponent, high, small + fraction)
    special = select(x == 0.0, -math.inf, select(x < 0.0, math.nan, x))
    return select((x > 0.0) & (x < math.inf), result, special)


def log1p(x: Val) -> Val:
    """The logarithm of the rounded sum, corrected by what the rounding lost."""
    total = x + 1.0
    is_ordinary = (total > 0.0) & (total < math.inf)
    correction = select(is_ordinary, (x - (total - 1.0)) / total, 0.0)
    return select(total == 1.0, x, log(total) + correction)


def log2(x: Val) -> Usually:
    """The exponent is added last, so that a power of two is exact."""
    fraction, exponent = _fraction_and_exponent(x)
    ratio = fraction / (fraction + 2.0)
    series = _atanh_series(ratio * ratio, FORMATS[x.ty.bits].log_terms)
    natural = multiply_add(ratio, series - fraction, fraction)
    is_normal = (x >= 2.0 ** (1 - FORMATS[x.ty.bits].bias)) & (x < math.inf)
    return Usually(multiply_add(natural, 1 / math.log(2), exponent), ~is_normal)


def _long_log(x: Val) -> tuple[Val, Val]:
    """The logarithm of a normal number, as a sum of two that has some 58 correct bits."""
    fraction, exponent = _fraction_and_exponent(x)
    divisor = fraction + 2.0
    inverse = 1.0 / divisor
    ratio = fraction * inverse
    missing = (-ratio).intrinsic("fma", divisor, fraction) - ratio * (fraction - (divisor - 2.0))
    square = ratio * ratio
    series = _atanh_series(square, FORMATS[x.ty.bits].log_terms + 1)
    high, low = ln2_parts(x)
    small = missing * inverse * multiply_add(square, 2.0, 2.0) + exponent * low
    head = exponent * high + ratio * 2.0
    tail = multiply_add(ratio, series, (exponent * high - head + ratio * 2.0) + small)
    total = head + tail
    return total, head - total + tail


def power(base: Val, exponent: Val) -> Usually:
    """For positive bases with modest results."""
    x, y = base.to(F64), exponent.to(F64)
    head, tail = _long_log(x)
    product = y * head
    series, scale = reduced_expm1(
        product, multiply_add(y, tail, y.intrinsic("fma", head, -product))
    )
    result = ((series + 1.0) * power_of_two(scale)).to(base.ty)
    is_usual = (x > 1e-300) & (x < 1e300) & (abs(y) < 100.0) & (abs(product) < 700.0)
    if base.ty.bits == 64:
        # A short base may have an exact power, as 10 ** 2 and 4 ** 1.5 do, and people count on it.
        is_usual &= (x.bits_as("u") & (1 << 26) - 1) != 0
        is_usual &= y != 1.0
    return Usually(result, ~is_usual)

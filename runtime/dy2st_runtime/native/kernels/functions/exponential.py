"""The exponential and the hyperbolic functions."""

from __future__ import annotations

import math

from dy2st_runtime.native.kernels.functions.series import (
    FORMATS,
    Usually,
    ln2_parts,
    multiply_add,
    nearest_multiple,
    polynomial,
)
from dy2st_runtime.native.llvm.values import Val, select


def reduced_expm1(x: Val, tail: Val | None = None) -> tuple[Val, Val]:
    """`p` and `k` such that `exp(x + tail) = (1 + p) * 2**k`."""
    multiple, exponent = nearest_multiple(x, math.log(2))
    for part in ln2_parts(x):
        x = multiply_add(multiple, -part, x)
    x = x if tail is None else x + tail
    degree = FORMATS[x.ty.bits].exp_degree
    series = polynomial(x, [1 / math.factorial(n) for n in range(2, degree + 1)])
    return multiply_add(x * x, series, x), exponent


def power_of_two(exponent: Val) -> Val:
    form = FORMATS[exponent.ty.bits]
    return ((exponent + form.bias) << form.mantissa).bits_as("f")


def exp(x: Val) -> Val:
    form = FORMATS[x.ty.bits]
    highest = (form.bias + 2) * math.log(2)
    # Lanes that underflow are set aside, since arithmetic on subnormals is slow.
    vanishes = x < -(form.bias + form.mantissa + 1) * math.log(2)
    series, exponent = reduced_expm1(select(vanishes, 0.0, select(x > highest, highest, x)))
    # Two factors, as one could not reach the subnormals or the largest numbers.
    half = ((exponent + 4096).bits_as("u") >> 1).bits_as("i") - 2048
    scaled = (series + 1.0) * power_of_two(half) * power_of_two(exponent - half)
    return select(vanishes, 0.0, scaled)


def _is_extreme(x: Val) -> Val:
    """Whether `exp(x)` is near the ends of the normal numbers, or beyond them."""
    return ~(abs(x) < (FORMATS[x.ty.bits].bias - 2) * math.log(2))


def exp2(x: Val) -> Usually:
    whole, exponent = nearest_multiple(x, 1.0)
    series, scale = reduced_expm1((x - whole) * math.log(2))
    return Usually((series + 1.0) * power_of_two(exponent + scale), _is_extreme(x * math.log(2)))


def _expm1(x: Val) -> Val:
    series, exponent = reduced_expm1(x)
    scale = power_of_two(exponent)
    return multiply_add(series, scale, scale - 1.0)


def expm1(x: Val) -> Usually:
    x = select(x < -40.0, -40.0, x)
    return Usually(_expm1(x).intrinsic("copysign", x), _is_extreme(x))


def sinh(x: Val) -> Usually:
    grown = _expm1(abs(x))
    return Usually(((grown + grown / (grown + 1.0)) * 0.5).intrinsic("copysign", x), _is_extreme(x))


def cosh(x: Val) -> Usually:
    grown = _expm1(abs(x)) + 1.0
    return Usually(multiply_add(grown, 0.5, 0.5 / grown), _is_extreme(x))


def tanh(x: Val) -> Val:
    grown = _expm1(select(abs(x) > 20.0, 20.0, abs(x)) * 2.0)
    return (grown / (grown + 2.0)).intrinsic("copysign", x)

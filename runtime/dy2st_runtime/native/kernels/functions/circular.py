"""Sines and their kin, and their inverses."""

from __future__ import annotations

import math
from fractions import Fraction

from dy2st_runtime.native.kernels.elements import Pair
from dy2st_runtime.native.kernels.functions.series import (
    FORMATS,
    Usually,
    multiply_add,
    nearest_multiple,
    polynomial,
    split,
)
from dy2st_runtime.native.llvm.values import Val, select

_HALF_PI = Fraction("1.570796326794896619231321691639751442098584699687552910487472296")


def _in_first_octant(x: Val) -> tuple[Val, Val, Val]:
    """The sine and the cosine of what is left of `x` by whole quarter turns, and their number."""
    form = FORMATS[x.ty.bits]
    multiple, quadrant = nearest_multiple(x, math.pi / 2)
    angle = x
    for part in split(_HALF_PI, *[form.mantissa + 1] * 3):
        angle = multiple.intrinsic("fma", -part, angle)
    square = angle * angle
    terms = range(1, form.sine_terms + 1)
    odd = polynomial(square, [(-1) ** n / math.factorial(2 * n + 1) for n in terms])
    even = polynomial(square, [(-1) ** n / math.factorial(2 * n) for n in (*terms, terms.stop)])
    sine = select(x == 0.0, x, multiply_add(angle * square, odd, angle))
    return sine, multiply_add(square, even, 1.0), quadrant


def _sine_in(quadrant: Val, sine: Val, cosine: Val) -> Val:
    unsigned = select((quadrant & 1) == 0, sine, cosine)
    return (unsigned.bits_as("i") ^ ((quadrant & 2) << sine.ty.bits - 2)).bits_as("f")


def _is_huge(angle: Val) -> Val:
    return abs(angle) > FORMATS[angle.ty.bits].largest_angle


def sin(x: Val) -> Usually:
    sine, cosine, quadrant = _in_first_octant(x)
    return Usually(_sine_in(quadrant, sine, cosine), _is_huge(x))


def cos(x: Val) -> Usually:
    sine, cosine, quadrant = _in_first_octant(x)
    return Usually(_sine_in(quadrant + 1, sine, cosine), _is_huge(x))


def tan(x: Val) -> Usually:
    sine, cosine, quadrant = _in_first_octant(x)
    is_even = (quadrant & 1) == 0
    return Usually(select(is_even, sine, -cosine) / select(is_even, cosine, sine), _is_huge(x))


def turned(radius: Val, angle: Val) -> Usually:
    """The complex number at that distance and angle."""
    sine, cosine, quadrant = _in_first_octant(angle)
    parts = (radius * _sine_in(quadrant + turns, sine, cosine) for turns in (1, 0))
    return Usually(Pair(*parts), _is_huge(angle) | angle.is_nan())


def arctan2(y: Val, x: Val) -> Usually:
    """The nearest eighth of a turn, and a series for what is left."""
    a, b = abs(x), abs(y)
    is_flat, is_steep = b <= a * math.tan(math.pi / 8), a < b * math.tan(math.pi / 8)
    across = select(is_flat, b, select(is_steep, -a, b - a))
    slope = across / select(is_flat, a, select(is_steep, b, b + a))
    eighths = select(is_flat, 0.0, select(is_steep, x.like(2.0), 1.0))
    is_left = x.bits_as("i") < 0
    slope, eighths = select(is_left, -slope, slope), select(is_left, 4.0 - eighths, eighths)
    form, square = FORMATS[x.ty.bits], slope * slope
    terms = [(-1) ** n / (2 * n + 1) for n in range(1, form.arctan_terms + 1)]
    high, low = split(_HALF_PI / 2, form.mantissa - 1, form.mantissa + 1)
    rest = multiply_add(slope * square, polynomial(square, terms), eighths * low) + slope
    angle = multiply_add(eighths, high, rest).intrinsic("copysign", y)
    return Usually(angle, ~((a + b > 2.0 ** (8 - form.bias)) & (a + b < math.inf)))


def arctan(x: Val) -> Usually:
    return arctan2(x, x.like(1.0))


def _other_leg(x: Val) -> Val:
    return (-x).intrinsic("fma", x, 1.0).intrinsic("sqrt")


def arcsin(x: Val) -> Usually:
    return arctan2(x, _other_leg(x))


def arccos(x: Val) -> Usually:
    return arctan2(_other_leg(x), x)

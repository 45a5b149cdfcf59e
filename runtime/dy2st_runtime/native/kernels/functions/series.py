"""What the functions share: exact constants, reduction of an argument, and polynomials."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

from dy2st_ops.records import record
from dy2st_runtime.native.kernels.elements import Pair
from dy2st_runtime.native.llvm.values import Operand, Val

_LN2 = Fraction("0.693147180559945309417232121458176568075500134360255254120680009")


@record()
class Format:
    mantissa: int
    bias: int
    exp_degree: int
    log_terms: int
    sine_terms: int
    arctan_terms: int
    erf_terms: int
    largest_angle: float  # that three parts of pi reduce accurately


FORMATS = {
    32: Format(23, 127, 7, 4, 4, 9, 10, 2.0**16),
    64: Format(52, 1023, 13, 10, 8, 20, 19, 2.0**30),
}


@record(eq=False)
class Usually:
    """A result that holds but in the rare lanes, for which NumPy is asked."""

    result: Val | Pair
    is_rare: Val


def split(number: Fraction, *widths: int) -> list[float]:
    """Floats of so many significant bits each, whose sum comes near `number`."""
    parts = []
    for width in widths:
        scale = Fraction(2) ** (width - math.frexp(number)[1])
        parts.append(round(number * scale) / scale)
        number -= parts[-1]
    return [*map(float, parts)]


def multiply_add(a: Val, b: Operand, c: Operand) -> Val:
    return a.intrinsic("fmuladd", b, c)


def polynomial(x: Val, coefficients: Sequence[float]) -> Val:
    """Lowest power first. A long one is summed as two halves, which run side by side."""
    if len(coefficients) > 6:
        square = x * x
        even, odd = (polynomial(square, coefficients[start::2]) for start in range(2))
        return multiply_add(odd, x, even)
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = multiply_add(total, x, coefficient)
    return total


def nearest_multiple(x: Val, unit: float) -> tuple[Val, Val]:
    """`x / unit` rounded, as a float and as an integer."""
    shift = x.like(1.5 * 2.0 ** FORMATS[x.ty.bits].mantissa)
    shifted = multiply_add(x, 1 / unit, shift)
    return shifted - shift, shifted.bits_as("i") - shift.bits_as("i")


def ln2_parts(x: Val) -> list[float]:
    """The first is so short that its product with an exponent is exact."""
    mantissa = FORMATS[x.ty.bits].mantissa
    return split(_LN2, mantissa - 11, mantissa + 1)

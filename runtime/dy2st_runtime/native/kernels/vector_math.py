"""`exp`, `log` and their kin on vectors of float32 or float64, within 4 ULP.

Each reduces its argument to a short interval, and sums a Taylor series there.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from dy2st_runtime.native.llvm.types import F64
from dy2st_runtime.native.llvm.values import Operand, Val, select

_LN2 = Fraction("0.693147180559945309417232121458176568075500134360255254120680009")
_HALF_PI = Fraction("1.570796326794896619231321691639751442098584699687552910487472296")


@dataclass(frozen=True, slots=True)
class _Format:
    mantissa: int
    bias: int
    exp_degree: int
    log_terms: int
    sine_terms: int
    largest_angle: float  # that three parts of pi reduce accurately


_FORMATS = {32: _Format(23, 127, 7, 4, 4, 2.0**16), 64: _Format(52, 1023, 13, 10, 8, 2.0**30)}


def _split(number: Fraction, *widths: int) -> list[float]:
    """Floats of so many significant bits each, whose sum comes near `number`."""
    parts = []
    for width in widths:
        scale = Fraction(2) ** (width - math.frexp(number)[1])
        parts.append(round(number * scale) / scale)
        number -= parts[-1]
    return [*map(float, parts)]


def _multiply_add(a: Val, b: Operand, c: Operand) -> Val:
    return a.intrinsic("fmuladd", b, c)


def _polynomial(x: Val, coefficients: Sequence[float]) -> Val:
    """Lowest power first. A long one is summed as two halves, which run side by side."""
    if len(coefficients) > 6:
        square = x * x
        even, odd = (_polynomial(square, coefficients[start::2]) for start in range(2))
        return _multiply_add(odd, x, even)
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = _multiply_add(total, x, coefficient)
    return total


def _nearest_multiple(x: Val, unit: float) -> tuple[Val, Val]:
    """`x / unit` rounded, as a float and as an integer."""
    shift = x.like(1.5 * 2.0 ** _FORMATS[x.ty.bits].mantissa)
    shifted = _multiply_add(x, 1 / unit, shift)
    return shifted - shift, shifted.bits_as("i") - shift.bits_as("i")


def _ln2_parts(x: Val) -> list[float]:
    """The first is so short that its product with an exponent is exact."""
    mantissa = _FORMATS[x.ty.bits].mantissa
    return _split(_LN2, mantissa - 11, mantissa + 1)


def _reduced_expm1(x: Val, tail: Val | None = None) -> tuple[Val, Val]:
    """`p` and `k` such that `exp(x + tail) = (1 + p) * 2**k`."""
    multiple, exponent = _nearest_multiple(x, math.log(2))
    for part in _ln2_parts(x):
        x = _multiply_add(multiple, -part, x)
    x = x if tail is None else x + tail
    degree = _FORMATS[x.ty.bits].exp_degree
    series = _polynomial(x, [1 / math.factorial(n) for n in range(2, degree + 1)])
    return _multiply_add(x * x, series, x), exponent


def _power_of_two(exponent: Val) -> Val:
    form = _FORMATS[exponent.ty.bits]
    return ((exponent + form.bias) << form.mantissa).bits_as("f")


def exp(x: Val) -> Val:
    form = _FORMATS[x.ty.bits]
    highest = (form.bias + 2) * math.log(2)
    # Lanes that underflow are set aside, since arithmetic on subnormals is slow.
    vanishes = x < -(form.bias + form.mantissa + 1) * math.log(2)
    series, exponent = _reduced_expm1(select(vanishes, 0.0, select(x > highest, highest, x)))
    # Two factors, as one could not reach the subnormals or the largest numbers.
    half = ((exponent + 4096).bits_as("u") >> 1).bits_as("i") - 2048
    scaled = (series + 1.0) * _power_of_two(half) * _power_of_two(exponent - half)
    return select(vanishes, 0.0, scaled)


def tanh(x: Val) -> Val:
    size = abs(x)
    series, exponent = _reduced_expm1(select(size > 20.0, 20.0, size) * 2.0)
    scale = _power_of_two(exponent)
    expm1 = _multiply_add(series, scale, scale - 1.0)
    return (expm1 / (expm1 + 2.0)).intrinsic("copysign", x)


def _fraction_and_exponent(x: Val) -> tuple[Val, Val]:
    """`f` and `k` such that a normal `x` is `(1 + f) * 2**k`, with `1 + f` within a root of two."""
    form = _FORMATS[x.ty.bits]
    root, one = x.like(math.sqrt(0.5)).bits_as("u"), x.like(1.0).bits_as("u")
    moved = x.bits_as("u") + (one - root)
    fraction = ((moved & (1 << form.mantissa) - 1) + root).bits_as("f") - 1.0
    shift = 2.0**form.mantissa
    biased = ((moved >> form.mantissa) | x.like(shift).bits_as("u")).bits_as("f")
    return fraction, biased - (shift + form.bias)


def _atanh_series(square: Val, terms: int) -> Val:
    """`2 * atanh(s) = 2 * s + s * series`, and that is the logarithm of `(1 + s) / (1 - s)`."""
    return square * _polynomial(square, [2 / (2 * n + 3) for n in range(terms)])


def log(x: Val) -> Val:
    form = _FORMATS[x.ty.bits]
    is_subnormal = x < 2.0 ** (1 - form.bias)
    fraction, exponent = _fraction_and_exponent(select(is_subnormal, x * 2.0**form.mantissa, x))
    exponent -= select(is_subnormal, x.like(form.mantissa), 0.0)
    ratio = fraction / (fraction + 2.0)
    series = _atanh_series(ratio * ratio, form.log_terms)
    half_square = fraction * fraction * 0.5
    high, low = _ln2_parts(x)
    small = _multiply_add(ratio, half_square + series, exponent * low) - half_square
    result = _multiply_add(exponent, high, small + fraction)
    special = select(x == 0.0, -math.inf, select(x < 0.0, math.nan, x))
    return select((x > 0.0) & (x < math.inf), result, special)


def _long_log(x: Val) -> tuple[Val, Val]:
    """The logarithm of a normal number, as a sum of two that has some 58 correct bits."""
    fraction, exponent = _fraction_and_exponent(x)
    divisor = fraction + 2.0
    inverse = 1.0 / divisor
    ratio = fraction * inverse
    missing = (-ratio).intrinsic("fma", divisor, fraction) - ratio * (fraction - (divisor - 2.0))
    square = ratio * ratio
    series = _atanh_series(square, _FORMATS[x.ty.bits].log_terms + 1)
    high, low = _ln2_parts(x)
    small = missing * inverse * _multiply_add(square, 2.0, 2.0) + exponent * low
    head = exponent * high + ratio * 2.0
    tail = _multiply_add(ratio, series, (exponent * high - head + ratio * 2.0) + small)
    total = head + tail
    return total, head - total + tail


def _unless_rare(usual: Val, is_rare: Val, general: Callable[[], Val]) -> Val:
    result = usual.function.variable(usual)
    with usual.function.when(is_rare.any()):
        result.set(select(is_rare, general(), usual))
    return result.get()


def power(base: Val, exponent: Val, general: Callable[[Val, Val], Val]) -> Val:
    """Needs a fused multiply-add. All but positive bases with modest results go to `general`."""
    x, y = base.to(F64), exponent.to(F64)
    head, tail = _long_log(x)
    product = y * head
    series, scale = _reduced_expm1(
        product, _multiply_add(y, tail, y.intrinsic("fma", head, -product))
    )
    result = ((series + 1.0) * _power_of_two(scale)).to(base.ty)
    is_usual = (x > 1e-300) & (x < 1e300) & (abs(y) < 100.0) & (abs(product) < 700.0)
    if base.ty.bits == 64:
        # A short base may have an exact power, as 10 ** 2 and 4 ** 1.5 do, and people count on it.
        is_usual &= (x.bits_as("u") & (1 << 26) - 1) != 0
        is_usual &= y != 1.0
    return _unless_rare(result, ~is_usual, lambda: general(base, exponent))


def magnitude(real: Val, imag: Val) -> Val:
    """`hypot`, as NumPy's vector code has it."""
    a, b = abs(real), abs(imag)
    large, small = select(a > b, a, b), select(a > b, b, a)
    ratio = select(large == 0.0, small, small / large)
    result = _multiply_add(ratio, ratio, 1.0).intrinsic("sqrt") * large
    return select((a == math.inf) | (b == math.inf), math.inf, result)


def log1p(x: Val) -> Val:
    """The logarithm of the rounded sum, corrected by what the rounding lost."""
    total = x + 1.0
    is_ordinary = (total > 0.0) & (total < math.inf)
    correction = select(is_ordinary, (x - (total - 1.0)) / total, 0.0)
    return select(total == 1.0, x, log(total) + correction)


def _sine_after(x: Val, quarter_turns: int, general: Callable[[Val], Val]) -> Val:
    """Needs a fused multiply-add. Huge angles are rare, and go to `general`."""
    form = _FORMATS[x.ty.bits]
    multiple, quadrant = _nearest_multiple(x, math.pi / 2)
    angle = x
    for part in _split(_HALF_PI, *[form.mantissa + 1] * 3):
        angle = multiple.intrinsic("fma", -part, angle)
    square = angle * angle
    terms = range(1, form.sine_terms + 1)
    odd = _polynomial(square, [(-1) ** n / math.factorial(2 * n + 1) for n in terms])
    even = _polynomial(square, [(-1) ** n / math.factorial(2 * n) for n in (*terms, terms.stop)])
    sine, cosine = _multiply_add(angle * square, odd, angle), _multiply_add(square, even, 1.0)
    quadrant = quadrant + quarter_turns
    unsigned = select((quadrant & 1) == 0, sine, cosine)
    signed = (unsigned.bits_as("i") ^ ((quadrant & 2) << x.ty.bits - 2)).bits_as("f")
    result = signed if quarter_turns else select(x == 0.0, x, signed)
    return _unless_rare(result, abs(x) > form.largest_angle, lambda: general(x))


def sin(x: Val, general: Callable[[Val], Val]) -> Val:
    return _sine_after(x, 0, general)


def cos(x: Val, general: Callable[[Val], Val]) -> Val:
    return _sine_after(x, 1, general)

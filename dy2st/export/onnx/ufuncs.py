"""Element-wise functions, by NumPy's names."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from dy2st.export.onnx.graph import BOOL, FLOAT64, Inexpressible, Tensor


def apply_ufunc(name: str, *operands: Tensor) -> Tensor:
    first = operands[0]
    if any(x.dtype != first.dtype for x in operands):
        raise Inexpressible(f"`{name}` of {' and '.join(str(x.dtype) for x in operands)}")
    if first.dtype.kind != "f" and name in _ON_INTEGERS:
        return _ON_INTEGERS[name](*operands)
    if first.dtype == FLOAT64 and name in _ON_DOUBLES:
        return _ON_DOUBLES[name](*operands)
    if name in _OPS:
        return first.apply(_OPS[name], *operands[1:])
    if name not in _FORMULAS:
        raise Inexpressible(f"`{name}` of {first.dtype}")
    return _FORMULAS[name](*operands)


def is_nan(x: Tensor) -> Tensor:
    return x.apply("IsNaN", dtype=BOOL)


def _is_inf(x: Tensor) -> Tensor:
    return x.apply("IsInf", dtype=BOOL)


def _is_negative(x: Tensor) -> Tensor:
    """The sign bit, of anything but a NaN."""
    return (x < 0) | (x.like(1) / x < 0)


def _with_sign_of(x: Tensor, sign: Tensor) -> Tensor:
    return x.apply("Abs") * _is_negative(sign).where(x.like(-1), 1)


def _log1p(x: Tensor) -> Tensor:
    """Kahan's form: the error in `1 + x` cancels."""
    near = x + 1
    return (near.equals(1) | x.equals(math.inf)).where(x, near.apply("Log") * (x / (near - 1)))


def _expm1(x: Tensor) -> Tensor:
    power = x.apply("Exp")
    corrected = power.equals(1).where(x, (power - 1) * x / power.apply("Log"))
    return (x.apply("Abs") < 1).where(corrected, power - 1)


def _sinh(x: Tensor) -> Tensor:
    return (_expm1(x) - _expm1(-x)) / 2


def _hypot(x: Tensor, y: Tensor) -> Tensor:
    large, small = (x.apply("Abs").apply(op, y.apply("Abs")) for op in ("Max", "Min"))
    ratio = small / large
    scaled = large.equals(0).where(large, large * (ratio * ratio + 1).apply("Sqrt"))
    return (_is_inf(x) | _is_inf(y)).where(math.inf, scaled)


def _arctan(x: Tensor) -> Tensor:
    """The float32 angle, and what it misses, which is too small to differ from its tangent."""
    x = apply_ufunc("clip", x, x.like(-1e300), x.like(1e300))
    angle = x.cast(np.dtype(np.float32)).apply("Atan").cast(x.dtype)
    sine, cosine = angle.apply("Sin"), angle.apply("Cos")
    return angle + (x * cosine - sine) / (cosine + x * sine)


def _arcsinh(x: Tensor) -> Tensor:
    """Of what is not negative."""
    small = _log1p(x + x * x / ((x * x + 1).apply("Sqrt") + 1))
    return (x < 1e9).where(small, x.apply("Log") + math.log(2))


def _arctan2(y: Tensor, x: Tensor) -> Tensor:
    ratio = y.equals(0).where(y, y / x)
    slope = (_is_inf(x) & _is_inf(y)).where(x.apply("Sign") * y.apply("Sign"), ratio)
    turn = _is_negative(x).where(_with_sign_of(y.like(math.pi), y), 0)
    return is_nan(x).where(x, apply_ufunc("arctan", slope) + turn)


def _logaddexp(x: Tensor, y: Tensor) -> Tensor:
    gap = x.equals(y).where(0, (x - y).apply("Abs"))
    return x.apply("Max", y) + _log1p((-gap).apply("Exp"))


def _float_divmod(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    rest = x.apply("Mod", y, fmod=1)
    is_across = ~rest.equals(0) & ((rest < 0) ^ (y < 0))
    quotient = ((x - rest) / y - is_across.cast(x.dtype)).apply("Round")
    return y.equals(0).where(x / y, quotient), is_across.where(rest + y, rest)


def _integer_divmod(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """NumPy gives 0 for a divisor of 0. A runtime may trap there, and at the least int over -1."""
    is_special = y.equals(0) | y.equals(-1) if y.dtype.kind == "i" else y.equals(0)
    divisor = is_special.where(1, y)
    quotient = x / divisor
    rest = x - quotient * divisor
    is_across = ~rest.equals(0) & ((rest < 0) ^ (divisor < 0))
    floored = quotient - is_across.cast(x.dtype)
    return is_special.where(x * y, floored), is_across.where(rest + divisor, rest)


def _integer_fmod(x: Tensor, y: Tensor) -> Tensor:
    rest = _integer_divmod(x, y)[1]
    return (~rest.equals(0) & ((rest < 0) ^ (x < 0))).where(rest - y, rest)


def _integer_power(x: Tensor, exponent: Tensor) -> Tensor:
    """By squaring: `Pow` goes through floats."""
    known = x.graph.constants.get(exponent.name)
    if known is None or known.ndim or known < 0:
        raise Inexpressible("an integer power whose exponent is not a constant of 0 or more")
    result = x * 0 + 1
    for digit in f"{int(known):b}":
        result = result * result * x if digit == "1" else result * result
    return result


def _shifted(direction: str) -> Callable[[Tensor, Tensor], Tensor]:
    def shift(x: Tensor, count: Tensor) -> Tensor:
        """`BitShift` is for unsigned ints. Inverting a negative one makes it such."""
        flips = x.like(0) - (x < 0).cast(x.dtype) if direction == "RIGHT" else x.like(0)
        bits, by = ((value).cast(np.dtype(np.uint64)) for value in (x ^ flips, count))
        moved = bits.apply("BitShift", by, direction=direction).cast(x.dtype)
        return (by < 8 * x.dtype.itemsize).where(moved, 0) ^ flips

    return shift


_OPS = {
    **{"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow"},
    **{"negative": "Neg", "positive": "Identity", "conjugate": "Identity", "float_power": "Pow"},
    **{"absolute": "Abs", "fabs": "Abs", "maximum": "Max", "minimum": "Min", "rint": "Round"},
    **{name: name.title() for name in ("sqrt", "exp", "log", "floor", "ceil", "erf")},
    **{name: name.title() for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"arc{name}": f"A{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
}

_FORMULAS: dict[str, Callable[..., Tensor]] = {
    "equal": Tensor.equals,
    "not_equal": lambda x, y: ~x.equals(y),
    "less": lambda x, y: x < y,
    "less_equal": lambda x, y: x <= y,
    "greater": lambda x, y: y < x,
    "greater_equal": lambda x, y: y <= x,
    "bitwise_and": lambda x, y: x & y,
    "bitwise_or": lambda x, y: x | y,
    "bitwise_xor": lambda x, y: x ^ y,
    "invert": lambda x: ~x,
    "logical_and": lambda x, y: x.cast(BOOL) & y.cast(BOOL),
    "logical_or": lambda x, y: x.cast(BOOL) | y.cast(BOOL),
    "logical_xor": lambda x, y: x.cast(BOOL) ^ y.cast(BOOL),
    "logical_not": lambda x: ~x.cast(BOOL),
    "isnan": is_nan,
    "isinf": _is_inf,
    "isfinite": lambda x: x.apply("Abs") < math.inf,
    "signbit": _is_negative,
    "sign": lambda x: is_nan(x).where(x, x.apply("Sign")),
    "copysign": _with_sign_of,
    "heaviside": lambda x, at_0: x.equals(0).where(
        at_0, is_nan(x).where(x, (x.like(0) < x).cast(x.dtype))
    ),
    "clip": lambda x, low, high: x.apply("Max", low).apply("Min", high),
    "fmax": lambda x, y: (is_nan(x) | (x < y)).where(y, x),
    "fmin": lambda x, y: (is_nan(x) | (y < x)).where(y, x),
    "square": lambda x: x * x,
    "reciprocal": lambda x: x.like(1) / x,
    "cbrt": lambda x: _with_sign_of(x.apply("Abs").apply("Pow", 1 / 3), x),
    "trunc": lambda x: _with_sign_of(x.apply("Abs").apply("Floor"), x),
    "floor_divide": lambda x, y: _float_divmod(x, y)[0],
    "remainder": lambda x, y: _float_divmod(x, y)[1],
    "fmod": lambda x, y: x.apply("Mod", y, fmod=1),
    "exp2": lambda x: x.like(2).apply("Pow", x),
    "log2": lambda x: x.apply("Log") / math.log(2),
    "log10": lambda x: x.apply("Log") / math.log(10),
    "log1p": _log1p,
    "expm1": _expm1,
    "expit": lambda x: x.like(1) / ((-x).apply("Exp") + 1),
    "logaddexp": _logaddexp,
    "hypot": _hypot,
    "arctan2": _arctan2,
    **dict.fromkeys(("deg2rad", "radians"), lambda x: x * (math.pi / 180)),
    **dict.fromkeys(("rad2deg", "degrees"), lambda x: x * (180 / math.pi)),
}

_ON_INTEGERS: dict[str, Callable[..., Tensor]] = {
    **dict.fromkeys(("floor", "ceil", "trunc"), lambda x: x),
    **dict.fromkeys(("isnan", "isinf"), lambda x: ~x.equals(x)),
    "isfinite": lambda x: x.equals(x),
    "sign": lambda x: x.apply("Sign"),
    "fmax": lambda x, y: x.apply("Max", y),
    "fmin": lambda x, y: x.apply("Min", y),
    "reciprocal": lambda x: x.apply("Abs").equals(1).where(x, 0),
    "floor_divide": lambda x, y: _integer_divmod(x, y)[0],
    "remainder": lambda x, y: _integer_divmod(x, y)[1],
    "fmod": _integer_fmod,
    "power": _integer_power,
    "left_shift": _shifted("LEFT"),
    "right_shift": _shifted("RIGHT"),
}

# onnxruntime has these for float32 alone.
_ON_DOUBLES: dict[str, Callable[..., Tensor]] = {
    "arctan": _arctan,
    "arcsin": lambda x: _arctan(x / ((x + 1) * (-x + 1)).apply("Sqrt")),
    "arccos": lambda x: _arctan(((-x + 1) / (x + 1)).apply("Sqrt")) * 2,
    "arcsinh": lambda x: _with_sign_of(_arcsinh(x.apply("Abs")), x),
    "arccosh": lambda x: _arcsinh((x - 1).apply("Sqrt") * (x + 1).apply("Sqrt")),
    "arctanh": lambda x: (_log1p(x) - _log1p(-x)) / 2,
    "tan": lambda x: x.apply("Sin") / x.apply("Cos"),
    "sinh": _sinh,
    "cosh": lambda x: (x.apply("Exp") + (-x).apply("Exp")) / 2,
}

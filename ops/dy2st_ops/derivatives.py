"""The gradient of each ufunc: `rule(grad, result, *operands)` gives one for each operand."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Rule = Callable[..., Sequence[Any]]

_LN2, _LN10 = math.log(2), math.log(10)


def _is_complex(x: Any) -> bool:
    return bool(x.dtype.kind == "c")


def _nonzero(x: Any) -> Any:
    """A divisor for a quotient whose dividend vanishes with it."""
    return np.where(x == 0, 1, x)


def _absolute(g: Any, y: Any, x: Any) -> Sequence[Any]:
    return [g * np.conj(x) / _nonzero(y) if _is_complex(x) else g * np.sign(x)]


def _sign(g: Any, y: Any, x: Any) -> Sequence[Any]:
    if not _is_complex(x):
        return [0]
    return [1j * (g * y).imag * np.conj(y) / _nonzero(np.abs(x))]


def _divide(g: Any, y: Any, a: Any, b: Any) -> Sequence[Any]:
    scaled = g / b
    return scaled, -scaled * y


def _power(g: Any, y: Any, base: Any, exponent: Any) -> Sequence[Any]:
    by_exponent = g * y * np.log(_nonzero(base))
    if isinstance(exponent, np.number) and exponent in (2, 3):
        return g * (2 * base if exponent == 2 else 3 * np.square(base)), by_exponent
    return g * exponent * base ** (_nonzero(exponent) - 1), by_exponent


def _extremum(g: Any, y: Any, a: Any, b: Any) -> Sequence[Any]:
    """Equal operands get half each."""
    share = np.where(a == b, 0.5 * g, g)
    return np.where(a == y, share, 0), np.where(b == y, share, 0)


def _arctan2(g: Any, y: Any, a: Any, b: Any) -> Sequence[Any]:
    length = np.hypot(a, b)
    scaled = g / length
    return scaled * (b / length), -scaled * (a / length)


def _shares(g: Any, exp: np.ufunc, gap: Any) -> Sequence[Any]:
    """Not from the result: for large operands it has rounded to the larger one."""
    first, second = exp(np.minimum(gap, 0)), exp(np.minimum(-gap, 0))
    scaled = g / (first + second)
    return scaled * first, scaled * second


def _flat(g: Any, y: Any, *operands: Any) -> Sequence[Any]:
    return [0] * len(operands)


UFUNC_GRADIENTS: dict[np.ufunc, Rule] = {
    np.add: lambda g, y, a, b: (g, g),
    np.subtract: lambda g, y, a, b: (g, -g),
    np.multiply: lambda g, y, a, b: (g * b, g * a),
    np.divide: _divide,
    np.power: _power,
    np.float_power: _power,
    np.remainder: lambda g, y, a, b: (g, -g * np.floor_divide(a, b)),
    np.fmod: lambda g, y, a, b: (g, -g * np.rint((a - y) / b)),
    np.divmod: lambda g, y, a, b: (0, 0) if g[1] is None else (g[1], -g[1] * y[0]),
    np.modf: lambda g, y, x: [0 if g[0] is None else g[0]],
    np.frexp: lambda g, y, x: [np.ldexp(g[0], -y[1])],
    np.ldexp: lambda g, y, x, n: (np.ldexp(g, n), 0),
    np.negative: lambda g, y, x: [-g],
    np.positive: lambda g, y, x: [g],
    np.conjugate: lambda g, y, x: [np.conj(g)],
    np.absolute: _absolute,
    np.fabs: _absolute,
    np.sign: _sign,
    np.copysign: lambda g, y, a, b: (g * np.sign(a) * np.sign(y), 0),
    np.heaviside: lambda g, y, x, at_zero: (0, np.where(x == 0, g, 0)),
    np.nextafter: lambda g, y, a, b: (g, 0),
    np.reciprocal: lambda g, y, x: [-g * y * y],
    np.square: lambda g, y, x: [g * (2 * x)],
    np.sqrt: lambda g, y, x: [0.5 * g / y],
    np.cbrt: lambda g, y, x: [g / (3 * y * y)],
    np.hypot: lambda g, y, a, b: (g * (a / _nonzero(y)), g * (b / _nonzero(y))),
    np.exp: lambda g, y, x: [g * y],
    np.exp2: lambda g, y, x: [g * y * _LN2],
    np.expm1: lambda g, y, x: [g * np.exp(x)],
    np.log: lambda g, y, x: [g / x],
    np.log2: lambda g, y, x: [g / (x * _LN2)],
    np.log10: lambda g, y, x: [g / (x * _LN10)],
    np.log1p: lambda g, y, x: [g / (1 + x)],
    np.logaddexp: lambda g, y, a, b: _shares(g, np.exp, a - b),
    np.logaddexp2: lambda g, y, a, b: _shares(g, np.exp2, a - b),
    np.sin: lambda g, y, x: [g * np.cos(x)],
    np.cos: lambda g, y, x: [-g * np.sin(x)],
    np.tan: lambda g, y, x: [g * (1 + y * y)],
    np.arcsin: lambda g, y, x: [g / np.sqrt((1 - x) * (1 + x))],
    np.arccos: lambda g, y, x: [-g / np.sqrt((1 - x) * (1 + x))],
    np.arctan: lambda g, y, x: [g / (1 + x * x)],
    np.arctan2: _arctan2,
    np.sinh: lambda g, y, x: [g * np.cosh(x)],
    np.cosh: lambda g, y, x: [g * np.sinh(x)],
    np.tanh: lambda g, y, x: [g * (1 - y * y)],
    np.arcsinh: lambda g, y, x: [g / np.cosh(y)],
    np.arccosh: lambda g, y, x: [g / np.sinh(y)],
    np.arctanh: lambda g, y, x: [g / ((1 - x) * (1 + x))],
    **dict.fromkeys([np.deg2rad, np.radians], lambda g, y, x: [np.radians(g)]),
    **dict.fromkeys([np.rad2deg, np.degrees], lambda g, y, x: [np.degrees(g)]),
    **dict.fromkeys([np.maximum, np.minimum, np.fmax, np.fmin], _extremum),
    **dict.fromkeys([np.floor, np.ceil, np.rint, np.trunc, np.floor_divide, np.spacing], _flat),
}

# The ufunc that computes what a function of `operator` or `math` does, where the names differ.
_UFUNC_NAMES = {
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "neg": "negative",
    "pos": "positive",
    "pow": "power",
    "asin": "arcsin",
    "acos": "arccos",
    "atan": "arctan",
    "atan2": "arctan2",
    "asinh": "arcsinh",
    "acosh": "arccosh",
    "atanh": "arctanh",
}
WITHOUT_A_UFUNC: dict[str, Rule] = {
    "erf": lambda g, y, x: [g * np.exp(-x * x) * (2 / math.sqrt(math.pi))],
    "erfc": lambda g, y, x: [g * np.exp(-x * x) * (-2 / math.sqrt(math.pi))],
    "remainder": UFUNC_GRADIENTS[np.fmod],
}


def rule_named(function: str) -> Rule | None:
    """The rule for a function of the `operator` or the `math` module."""
    ufunc: Any = getattr(np, _UFUNC_NAMES.get(function, function), None)
    return WITHOUT_A_UFUNC.get(function) or UFUNC_GRADIENTS.get(ufunc)


def reversed_along(x: Any, axis: int) -> Any:
    return x[(*[slice(None)] * axis, slice(None, None, -1))]


def sums_from_the_end(x: Any, axis: int) -> Any:
    return reversed_along(np.cumsum(reversed_along(x, axis), axis), axis)


def products_of_the_others(x: Any, axes: tuple[int, ...]) -> Any:
    """For each element, the product of all others along `axes`. It divides by none of them."""
    others: Any = 1
    for axis in axes:
        before = _products_before(x, axis)
        after = reversed_along(_products_before(reversed_along(x, axis), axis), axis)
        others = others * before * after
        x = np.prod(x, axis, keepdims=True)
    return others


def _products_before(x: Any, axis: int) -> Any:
    leading = (slice(None),) * axis
    products = np.ones_like(x)
    products[(*leading, slice(1, None))] = np.cumprod(x[(*leading, slice(None, -1))], axis)
    return products


def cumprod_gradient(grad: Any, result: Any, x: Any, axis: int) -> Any:
    """Before the first zero, divide by the element; at it, take the products without it."""
    zeros_so_far = np.cumsum(x == 0, axis)
    is_first_zero = (x == 0) & (zeros_so_far == 1)
    without_it = np.cumprod(np.where(is_first_zero, 1, x), axis)
    at_it = sums_from_the_end(grad * without_it, axis)
    return np.where(is_first_zero, at_it, sums_from_the_end(grad * result, axis) / _nonzero(x))

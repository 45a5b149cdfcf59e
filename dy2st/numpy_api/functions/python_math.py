"""The `math` module."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.host import host
from dy2st.numpy_api.numbers import as_index, to_float, to_int
from dy2st.numpy_api.probing import folding
from dy2st.numpy_api.registry import Composite, implements
from dy2st.numpy_api.traced import TracedObject, apply, check, class_of
from dy2st.numpy_api.ufuncs import call_ufunc
from dy2st_ops.library.numbers import MATH_PREDICATES, Math

_UNARY = (
    *("sqrt", "cbrt", "exp", "exp2", "expm1", "log2", "log10", "log1p", "erf", "erfc"),
    *("sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    *MATH_PREDICATES,
)
_BINARY = ("atan2", "copysign", "fmod", "pow")

# Python has its own algorithm for these, so they run in Python. Newer versions add some.
_HOSTED: dict[str, Any] = {
    **dict.fromkeys(("gamma", "lgamma", "remainder", "nextafter", "ulp", "ldexp"), float),
    **dict.fromkeys(("fsum", "dist", "fma"), float),
    **dict.fromkeys(("factorial", "comb", "perm", "isqrt", "lcm"), int),
    "modf": (float, float),
    "frexp": (float, int),
}


def _pure(function: Callable[..., Any]) -> Callable[[Composite], Composite]:
    return lambda composite: implements(function)(folding(function, composite))


def _real(x: Any) -> Any:
    """Unlike `float`, the `math` module does not read text."""
    if isinstance(x, TracedObject | str | bytes):
        raise Unsupported(f"a `{class_of(x).__name__}` is used as a number")
    return to_float(x)


def _unary(name: str) -> Composite:
    return lambda x, /: apply(Math(name), _real(x))


def _binary(name: str) -> Composite:
    return lambda x, y, /: apply(Math(name), _real(x), _real(y))


def _hosted(function: Callable[..., Any], returns: Any) -> Composite:
    return lambda *arguments, **keywords: host(function, arguments, keywords, returns=returns)


def _to_integer(special_method: str, ufunc: np.ufunc) -> Composite:
    def rounded(x: Any, /) -> Any:
        if hasattr(class_of(x), special_method):
            if issubclass(class_of(x), int | np.integer):
                return to_int(x)
        elif ufunc is np.trunc:
            raise TypeError(f"type {class_of(x).__name__} doesn't define __trunc__ method")
        return to_int(call_ufunc(ufunc, _real(x)))

    return rounded


for _name in _UNARY:
    _pure(getattr(math, _name))(_unary(_name))
for _name in _BINARY:
    _pure(getattr(math, _name))(_binary(_name))
for _name, _returns in _HOSTED.items():
    if _function := getattr(math, _name, None):
        _pure(_function)(_hosted(_function, _returns))
for _name in ("floor", "ceil", "trunc"):
    _pure(getattr(math, _name))(_to_integer(f"__{_name}__", getattr(np, _name)))


@_pure(math.log)
def log(x: Any, /, *base: Any) -> Any:
    if len(base) > 1:
        raise TypeError("log expected at most 2 arguments")
    return log(x) / log(*base) if base else apply(Math("log"), _real(x))


@_pure(math.fabs)
def fabs(x: Any, /) -> Any:
    return abs(_real(x))


@_pure(math.degrees)
def degrees(x: Any, /) -> Any:
    return _real(x) * (180 / math.pi)


@_pure(math.radians)
def radians(x: Any, /) -> Any:
    return _real(x) * (math.pi / 180)


@_pure(math.hypot)
def hypot(*coordinates: Any) -> Any:
    if len(coordinates) == 2:
        return apply(Math("hypot"), *map(_real, coordinates))
    return host(math.hypot, coordinates, returns=float)


@_pure(math.gcd)
def gcd(*integers: Any) -> Any:
    divisor = 0
    for integer in integers:
        divisor = to_int(call_ufunc(np.gcd, divisor, as_index(integer)))
    check(divisor >= 0, "the divisor outgrows 64 bits", OverflowError)
    return divisor


@_pure(math.isclose)
def isclose(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    a, b, rel_tol, abs_tol = map(_real, (a, b, rel_tol, abs_tol))
    check((rel_tol >= 0) & (abs_tol >= 0), "tolerances must be non-negative")
    distance = abs(b - a)
    near = (distance <= abs(rel_tol * a)) | (distance <= abs(rel_tol * b)) | (distance <= abs_tol)
    return (a == b) | (near & (abs(a) < math.inf) & (abs(b) < math.inf))

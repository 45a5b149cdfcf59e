"""`round`, `divmod` and `pow`, and the attributes and methods of Python's numbers."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_numeric
from dy2st.numpy_api.host import host
from dy2st.numpy_api.numbers import is_number, to_complex, to_float, to_int
from dy2st.numpy_api.probing import delegate, folding
from dy2st.numpy_api.registry import attribute, implements, method
from dy2st.numpy_api.traced import Traced, class_of
from dy2st.numpy_api.ufuncs import call_ufunc


def _round(number: Any, ndigits: Any = None) -> Any:
    if ndigits is None and issubclass(class_of(number), int | np.integer):
        return to_int(number)
    if ndigits is None and issubclass(class_of(number), float | np.floating):
        return to_int(call_ufunc(np.rint, number))
    return delegate(round, number, ndigits, shapes=[()])


def _divmod(dividend: Any, divisor: Any, /) -> Any:
    if is_number(dividend) and is_number(divisor):
        return dividend // divisor, dividend % divisor
    if not any(issubclass(class_of(x), np.ndarray | np.generic) for x in (dividend, divisor)):
        raise Unsupported("`divmod` is given neither two plain numbers nor an array")
    return call_ufunc(np.divmod, dividend, divisor)


def _pow(base: Any, exp: Any, mod: Any = None) -> Any:
    return base**exp if mod is None else host(pow, [base, exp, mod], returns=int)


implements(round)(folding(round, _round))
implements(divmod)(folding(divmod, _divmod))
implements(pow)(folding(pow, _pow))


@attribute("real", int, float, complex)
def real(number: Any) -> Any:
    if class_of(number) is complex:
        return to_float(as_numeric(number).real)
    return +number  # a bool gives an int


@attribute("imag", int, float, complex)
def imag(number: Any) -> Any:
    if class_of(number) is complex:
        return to_float(as_numeric(number).imag)
    return 0.0 if class_of(number) is float else 0


@method("conjugate", int, float, complex)
def conjugate(number: Any) -> Any:
    if class_of(number) is complex:
        return to_complex(call_ufunc(np.conjugate, number))
    return +number


@attribute("numerator", int)
def numerator(number: Any) -> Any:
    return +number


@attribute("denominator", int)
def denominator(number: Any) -> int:
    return 1


@method("is_integer", float, np.floating)
def is_integer(number: Any) -> Any:
    return to_float(number) % 1 == 0  # the remainder of an infinity is NaN


def _hosted(cls: type, name: str, returns: Any, number: Any) -> Any:
    function = getattr(cls, name)
    if isinstance(number, Traced):
        return host(function, [number], returns=returns)
    return function(number)


for _cls, _name, _returns in (
    (int, "bit_length", int),
    (int, "bit_count", int),
    (int, "as_integer_ratio", (int, int)),
    (float, "as_integer_ratio", (int, int)),
    (float, "hex", str),
):
    method(_name, _cls)(functools.partial(_hosted, _cls, _name, _returns))

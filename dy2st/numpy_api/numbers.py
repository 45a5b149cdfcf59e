"""Python's own numbers: their conversions and their arithmetic."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from dy2st.numpy_api import releases
from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.host import host
from dy2st.numpy_api.registry import implements
from dy2st.numpy_api.traced import (
    COMPARISONS,
    IntLike,
    Traced,
    TracedArray,
    TracedObject,
    apply,
    check,
    class_of,
    require,
)
from dy2st_ops.library.memory import Load
from dy2st_ops.library.numbers import Arithmetic, MakeComplex, ToNumber
from dy2st_ops.relations import equal
from dy2st_ops.types import Number

KINDS = (bool, int, float, complex)  # each widens to the next

_BITWISE = ("and_", "or_", "xor")
_LARGEST_EXACT_INT = 2**53
_NO_PART = object()


def is_number(value: Any) -> bool:
    return class_of(value) in KINDS


def as_key(value: Any) -> Any:
    """What a dict or a set compares. They go by the exact value, where NumPy's `==` would round."""
    return value.item() if issubclass(class_of(value), np.number) else value


def only_element(x: TracedArray) -> Any:
    for size in x.value.type.shape:
        require(equal(size, 1, "the array must have exactly one element"))
    return apply(Load(), x, *[0] * x.ndim)


def to_number(kind: type, value: Any) -> Any:
    """`kind(value)`, for one of Python's four kinds of number."""
    if not isinstance(value, Traced):
        return kind(value)
    if isinstance(value, TracedObject):
        return host(kind, [value], returns=kind)
    if isinstance(value, TracedArray):
        if value.ndim and kind is not bool:
            raise Unsupported(f"`{kind.__name__}` of an array that has axes", "index it first")
        value = only_element(value)
    if value.cls is kind:
        return value
    if value.value.type.dtype.kind == "c" and kind in (int, float):
        raise Unsupported(f"`{kind.__name__}` of a complex number", "take its `.real` first")
    return apply(ToNumber(kind), value)


@implements(bool, operator.truth)
def truth(value: Any = False, /) -> Any:
    return to_number(bool, value)


@implements(operator.not_)
def negation(value: Any, /) -> Any:
    return arithmetic("xor", truth(value), True)


@implements(int)
def to_int(value: Any = 0, /) -> Any:
    return to_number(int, value)


@implements(float)
def to_float(value: Any = 0.0, /) -> Any:
    return to_number(float, value)


@implements(complex)
def to_complex(real: Any = 0.0, imag: Any = _NO_PART) -> Any:
    if imag is _NO_PART:
        return to_number(complex, real)
    if any(issubclass(class_of(part), complex | str) for part in (real, imag)):
        raise Unsupported("`complex` of two parts that are not real numbers")
    return apply(MakeComplex(), to_float(real), to_float(imag))


@implements(operator.index)
def as_index(value: Any, /) -> IntLike:
    """A Python int from anything that has `__index__`."""
    if not isinstance(value, Traced):
        return int(operator.index(value))
    type_ = value.value.type
    kinds = "biu" if isinstance(type_, Number) else "iu"
    if isinstance(value, TracedObject) or type_.dtype.kind not in kinds or type_.shape:
        raise TypeError(f"'{value.cls.__name__}' object cannot be interpreted as an integer")
    return to_int(value)


def arithmetic(function: str, *operands: Any) -> Any:
    """`operator.<function>` on Python numbers."""
    if not any(isinstance(operand, Traced) for operand in operands):
        return getattr(operator, function)(*operands)
    kinds = [KINDS.index(class_of(operand)) for operand in operands]
    releases.try_on_numbers(getattr(operator, function), *(KINDS[kind] for kind in kinds))
    kind = KINDS[max(*kinds, 0 if function in _BITWISE else 1)]
    if function == "pos":
        return to_number(kind, *operands)
    if function == "pow" and kind is int and operands[1] < 0:
        kind = float
    # Python divides and compares ints exactly; floats agree only where they hold the ints.
    if (function == "truediv" and kind is int) or (function in COMPARISONS and kind is not int):
        kind = max(kind, float, key=KINDS.index)
        for operand in operands:
            _check_is_exact_as_float(operand)
    return apply(Arithmetic(function), *(to_number(kind, operand) for operand in operands))


def _check_is_exact_as_float(number: Any) -> None:
    if class_of(number) is not int:
        return
    if isinstance(number, int) and abs(number) > _LARGEST_EXACT_INT:
        raise Unsupported("an int above 2**53 is compared with a float, or divided")
    if isinstance(number, Traced):
        check(abs(number) <= _LARGEST_EXACT_INT, "an int is too large to be a float", OverflowError)


def python_takes_it(function: str, left: Any, right: Any) -> bool:
    """Whether `complex` answers before NumPy is asked: a `float64` is a `float` to it."""
    has_method = function in ("add", "sub", "mul", "truediv", "pow", "eq", "ne")
    return has_method and class_of(left) is complex and class_of(right) is np.float64

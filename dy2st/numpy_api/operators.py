"""Python's operators on numbers, scalars and arrays."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from dy2st.numpy_api import registry
from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_operand, cast
from dy2st.numpy_api.host import holds_stand_in, host
from dy2st.numpy_api.numbers import arithmetic, is_number, python_takes_it, to_float
from dy2st.numpy_api.traced import (
    BINARY_OPERATORS,
    COMPARISONS,
    SEQUENCES,
    Traced,
    TracedArray,
    class_of,
)
from dy2st.numpy_api.ufuncs import call_any_ufunc, call_ufunc, result_dtype

_UFUNCS: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.true_divide,
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "pow": np.power,
    "matmul": np.matmul,
    "lshift": np.left_shift,
    "rshift": np.right_shift,
    "and_": np.bitwise_and,
    "or_": np.bitwise_or,
    "xor": np.bitwise_xor,
    "lt": np.less,
    "le": np.less_equal,
    "eq": np.equal,
    "ne": np.not_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "neg": np.negative,
    "pos": np.positive,
    "invert": np.invert,
    "abs": np.absolute,
}

# `array ** exponent` is another ufunc for these, which shows in special values and in dtypes.
_POWER_SHORTCUTS = {(int, 2): np.square, (int, -1): np.reciprocal, (float, 0.5): np.sqrt}

_STRICT_ORDERINGS = {"lt": np.less, "le": np.less, "gt": np.greater, "ge": np.greater}


def _operate(name: str, /, *operands: Any) -> Any:
    return _operate_into(None, name, *operands)


def _operate_into(out: Any, name: str, *operands: Any) -> Any:
    classes = [class_of(operand) for operand in operands]
    if np.ndarray not in classes and not holds_stand_in(operands):
        with np.errstate(all="ignore"):
            return getattr(operator, name)(*operands)
    if len(operands) == 2 and python_takes_it(name, *operands):
        operands = operands[0], to_float(operands[1])
    if all(map(is_number, operands)):
        return arithmetic(name, *operands)
    if not _numpy_takes_it(name, operands):
        return _operate_on_objects(name, *operands)
    if name in _STRICT_ORDERINGS and _ignore_imaginary_nans(*classes):
        return _order_complex_scalars(name, *operands)
    if name == "pow" and (shortcut := _power_shortcut(*operands)):
        return call_ufunc(shortcut, operands[0], out=out)
    if name == "pow" and _may_be_a_scalars_root(*operands):
        return _scalar_power(*operands)
    return call_any_ufunc(_UFUNCS[name], *operands, out=out)


def _numpy_takes_it(name: str, operands: Sequence[Any]) -> bool:
    classes = [class_of(operand) for operand in operands]
    if name == "mul" and np.ndarray not in classes and any(map(_is_sequence, operands)):
        return False  # a scalar leaves this to the sequence, which repeats itself
    is_numpys = [issubclass(cls, np.ndarray | np.generic) for cls in classes]
    is_data = [is_number(operand) or _is_sequence(operand) for operand in operands]
    return any(is_numpys) and all(map(operator.or_, is_numpys, is_data))


def _is_sequence(operand: Any) -> bool:
    return isinstance(operand, SEQUENCES)


def _ignore_imaginary_nans(left: type, right: type) -> bool:
    """To the ufuncs such a NaN is unordered, but some pairs of scalars compare by themselves."""
    if not all(
        issubclass(cls, np.number | np.bool_ | int | float | complex) for cls in (left, right)
    ):
        return False
    is_complex = [np.issubdtype(cls, np.complexfloating) for cls in (left, right)]
    if not any(is_complex):
        return False
    zero = left(complex(0, math.nan) if is_complex[0] else 0)
    one = right(complex(1, math.nan) if is_complex[1] else 1)
    with np.errstate(all="ignore"):
        return bool(zero < one)


def _order_complex_scalars(name: str, *operands: Any) -> Any:
    left, right = _in_one_dtype(*operands)
    breaks_a_tie = (left.real == right.real) & call_ufunc(_UFUNCS[name], left.imag, right.imag)
    return call_ufunc(_STRICT_ORDERINGS[name], left.real, right.real) | breaks_a_tie


def _power_shortcut(base: Any, exponent: Any) -> np.ufunc | None:
    if not isinstance(base, TracedArray) or not is_number(exponent):
        return None
    if isinstance(exponent, Traced) and (base.dtype.kind in "iu" or base.dtype.char in "fd"):
        return None  # `power` itself gives the same, which saves a fork
    for (kind, value), shortcut in _POWER_SHORTCUTS.items():
        applies = base.dtype.kind in "fc" or shortcut is np.square
        if applies and class_of(exponent) is kind and operator.eq(exponent, value):
            return shortcut
    return None


def _may_be_a_scalars_root(base: Any, exponent: Any) -> bool:
    are_floats = all(issubclass(class_of(x), float | np.floating) for x in (base, exponent))
    may_be_half = are_floats and (isinstance(exponent, Traced) or exponent == 0.5)
    return may_be_half and result_dtype(base, exponent) != np.float16


def _scalar_power(base: Any, exponent: Any) -> Any:
    """`power` takes the root for 0.5, which shows at -inf and -0. `float_power` does not."""
    operands = _in_one_dtype(base, exponent)
    return cast(call_ufunc(np.float_power, *operands), operands[0].dtype)


def _in_one_dtype(*operands: Any) -> list[Any]:
    return [cast(operand, result_dtype(*operands)) for operand in operands]


def _operate_on_objects(name: str, *operands: Any) -> Any:
    classes = [class_of(operand) for operand in operands]
    function = getattr(operator, name)
    if classes[0] is str and (name == "mod" or (name == "add" and classes[1] is str)):
        return host(function, operands, returns=str)
    if name == "mul" and set(classes) == {str, int}:
        return host(function, operands, returns=str)
    if name in COMPARISONS and set(classes) == {str}:
        return host(function, operands, returns=bool)
    if name in ("eq", "ne") and {str, type(None)} & set(classes):
        arrays = [operand for operand in operands if isinstance(operand, TracedArray)]
        if not arrays:
            return name == "ne"
        return as_operand(np.full_like(arrays[0], name == "ne", bool))
    if name in ("eq", "ne") and {tuple, list} & set(classes) and any(map(is_number, operands)):
        return name == "ne"
    names = " and ".join(f"`{cls.__name__}`" for cls in classes)
    raise Unsupported(f"the operator `{name.rstrip('_')}` on {names} is not supported")


def _operate_in_place(name: str, target: Any, other: Any, /) -> Any:
    return _operate_into(target if isinstance(target, TracedArray) else None, name, target, other)


for _name in _UFUNCS:
    registry.implements(getattr(operator, _name))(functools.partial(_operate, _name))
for _name in BINARY_OPERATORS:
    _in_place = getattr(operator, f"i{_name.rstrip('_')}")
    registry.implements(_in_place)(functools.partial(_operate_in_place, _name))
registry.implements(abs)(functools.partial(_operate, "abs"))

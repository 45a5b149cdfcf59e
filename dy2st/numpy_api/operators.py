"""Python's operators on numbers, scalars and arrays."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from dy2st.numpy_api import registry
from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.complex_order import operator_goes_by_parts, ordered_by_parts
from dy2st.numpy_api.conversion import as_operand
from dy2st.numpy_api.host import holds_stand_in, host
from dy2st.numpy_api.numbers import arithmetic, is_number, python_takes_it, to_float
from dy2st.numpy_api.traced import (
    BINARY_OPERATORS,
    COMPARISONS,
    SEQUENCES,
    Traced,
    TracedArray,
    TracedNumeric,
    apply,
    class_of,
)
from dy2st.numpy_api.ufuncs import call_any_ufunc, call_ufunc, in_one_dtype
from dy2st_ops.library.elementwise import Select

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
    if operator_goes_by_parts(_UFUNCS[name], *classes):
        return ordered_by_parts(_UFUNCS[name], *operands)
    if name == "pow" and (shortcut := _power_shortcut(*operands)):
        return call_ufunc(shortcut, operands[0], out=out)
    if name == "pow" and all(issubclass(cls, float | np.floating) for cls in classes):
        operands = _for_a_scalars_power(*operands)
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


def _for_a_scalars_power(base: Any, exponent: Any) -> tuple[Any, Any]:
    """`power` takes the root for 0.5, and a scalar does not. To it, -inf and -0 have no sign."""
    base, exponent = in_one_dtype(base, exponent)
    is_half = exponent == 0.5
    if not isinstance(is_half, Traced) and not is_half:
        return base, exponent
    unsigned = apply(Select(), base == -np.inf, base.dtype.type(np.inf), base + 0)
    return apply(Select(), is_half, unsigned, base), exponent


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
        if arrays:
            return as_operand(np.full_like(arrays[0], name == "ne", bool))
        if any(isinstance(operand, TracedNumeric) for operand in operands):
            return function(*(cls() for cls in classes))  # NumPy chooses the kind of bool
        return name == "ne"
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

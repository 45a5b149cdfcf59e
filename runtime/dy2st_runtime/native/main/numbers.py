"""Python's numbers and NumPy's scalars in registers. Where Python would raise, the code fails."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dy2st_ops.builder import constant_of
from dy2st_ops.ir import Node
from dy2st_ops.library.elementwise import Pointwise, Ufunc
from dy2st_ops.library.numbers import COMPARISONS, Arithmetic, MakeComplex, Math, ToNumber, ToScalar
from dy2st_ops.relations import Comparison
from dy2st_ops.types import Array, DType
from dy2st_runtime.native.choosing import Choose
from dy2st_runtime.native.kernels import elements
from dy2st_runtime.native.kernels.elements import Element, Pair, parts_of, partwise
from dy2st_runtime.native.kernels.ufuncs import (
    code_for,
    complex_equal,
    complex_product,
    floor_divmod,
)
from dy2st_runtime.native.llvm.types import F64, U64
from dy2st_runtime.native.llvm.values import Val, select

FailIf = Callable[[Val], None]
Code = Callable[..., Element]  # takes a `FailIf`, then the operands


def holds(comparison: Comparison, left: Val, right: Val) -> Val:
    match comparison:
        case Comparison.EQUAL:
            return left == right
        case Comparison.AT_MOST:
            return left <= right
        case Comparison.STRETCHES_TO:
            return (left == right) | (left == 1)
        case Comparison.BROADCASTS_WITH:
            return (left == right) | (left == 1) | (right == 1)
        case Comparison.INDEXES:
            return (left + right).to(U64) < (right + right).to(U64)


def _total(function: Callable[..., Element]) -> Code:
    return lambda fail_if, *operands: function(*operands)


def _checked(operation: str, fail_if: FailIf, left: Val, right: Val) -> Val:
    result, overflows = left.function.overflowing(operation, left, right)
    fail_if(overflows)
    return result


def _negative(fail_if: FailIf, x: Val) -> Val:
    return _checked("ssub", fail_if, x.like(0), x)


def _int_divmod(part: int, fail_if: FailIf, left: Val, right: Val) -> Val:
    fail_if((right == 0) | ((right == -1) & (left == -(2**63))))
    return floor_divmod(left, right)[part]


def _shift_left(fail_if: FailIf, x: Val, count: Val) -> Val:
    fail_if(count.to(U64) > 63)
    fail_if(x << count >> count != x)
    return x << count


def _shift_right(fail_if: FailIf, x: Val, count: Val) -> Val:
    fail_if(count < 0)
    return x >> select(count < 63, count, 63)


def _int_power(fail_if: FailIf, base: Val, exponent: Val) -> Val:
    f = base.function
    fail_if(exponent < 0)
    result, square, rest = f.variable(1), f.variable(base), f.variable(exponent)
    with f.forever() as done:
        result.set(
            _checked("smul", fail_if, result.get(), select((rest.get() & 1) == 1, square.get(), 1))
        )
        rest.set(rest.get() >> 1)
        f.leave_if(rest.get() == 0, done)
        square.set(_checked("smul", fail_if, square.get(), square.get()))
    return result.get()


def _is_finite(x: Val) -> Val:
    return abs(x) < math.inf


def _as_math_checks(result: Val, fail_if: FailIf, operands: Sequence[Val]) -> Val:
    """Python raises for a NaN made of numbers, and for an infinity made of finite ones."""
    with result.function.when(~_is_finite(result)):
        any_nan = functools.reduce(operator.or_, map(Val.is_nan, operands))
        all_finite = functools.reduce(operator.and_, map(_is_finite, operands))
        fail_if(all_finite | (result.is_nan() & ~any_nan))
    return result


def _library(name: str, fail_if: FailIf, *operands: Val) -> Val:
    first, *others = operands
    if name in ("sqrt", "copysign"):
        result = first.intrinsic(name, *others)
    else:
        result = first.function.call_as_written(F64, name, *operands)
    return _as_math_checks(result, fail_if, operands)


def _float_square(fail_if: FailIf, x: Val, _: Val) -> Val:
    return _as_math_checks(x * x, fail_if, [x])


def _float_divide(fail_if: FailIf, left: Val, right: Val) -> Val:
    fail_if(right == 0.0)
    return left / right


def _float_divmod(part: int, fail_if: FailIf, left: Val, right: Val) -> Val:
    fail_if(right == 0.0)
    rest = left.remainder(right)
    is_across = (rest != 0.0) & ((right < 0.0) != (rest < 0.0))
    if part == 1:
        zero = rest.like(0.0).intrinsic("copysign", right)
        return select(rest == 0.0, zero, select(is_across, rest + right, rest))
    exact = (left - rest) / right - select(is_across, rest.like(1.0), 0.0)
    floor = exact.intrinsic("floor")
    nearest = select(exact - floor > 0.5, floor + 1.0, floor)
    return select(exact == 0.0, rest.like(0.0).intrinsic("copysign", left / right), nearest)


def _complex_abs(fail_if: FailIf, z: Pair) -> Val:
    f, squares = z.real.function, z.real * z.real + z.imag * z.imag
    result = f.variable(squares.intrinsic("sqrt"))
    with f.when(~((squares > 1e-280) & (squares < 1e280))):
        result.set(_library("hypot", fail_if, z.real, z.imag))
    return result.get()


def _complex_square(fail_if: FailIf, z: Pair, _: Pair) -> Pair:
    """Python multiplies by one as well, which shows in the signs of zeros."""
    result = complex_product(Pair(z.real.like(1.0), z.real.like(0.0)), complex_product(z, z))
    fail_if(~(_is_finite(result.real) & _is_finite(result.imag)))
    return result


def _same_as(*names: str) -> dict[str, Code]:
    return {name: _total(getattr(operator, name)) for name in names}


def _partwise(*names: str) -> dict[str, Code]:
    return {name: _total(functools.partial(partwise, getattr(operator, name))) for name in names}


def _int_abs(fail_if: FailIf, x: Val) -> Val:
    return select(x < 0, _negative(fail_if, x), x)


_INTS: dict[str, Code] = _same_as(*COMPARISONS, "and_", "or_", "xor", "invert")
_INTS |= {name: functools.partial(_checked, f"s{name}") for name in ("add", "sub", "mul")}
_INTS.update(neg=_negative, abs=_int_abs, lshift=_shift_left, rshift=_shift_right, pow=_int_power)
_INTS.update(floordiv=functools.partial(_int_divmod, 0), mod=functools.partial(_int_divmod, 1))

_FLOATS: dict[str, Code] = _same_as(*COMPARISONS, "add", "sub", "mul", "neg", "abs")
_FLOATS.update(truediv=_float_divide, pow=functools.partial(_library, "pow"))
_FLOATS.update(
    floordiv=functools.partial(_float_divmod, 0), mod=functools.partial(_float_divmod, 1)
)

_COMPLEX: dict[str, Code] = _partwise("add", "sub", "neg")
_COMPLEX.update(mul=_total(complex_product), abs=_complex_abs)
_COMPLEX.update(eq=_total(complex_equal), ne=_total(lambda a, b: ~complex_equal(a, b)))

_ARITHMETIC = {bool: _same_as("and_", "or_", "xor"), int: _INTS, float: _FLOATS, complex: _COMPLEX}
_SQUARES: dict[type, Code] = {float: _float_square, complex: _complex_square}
_PREDICATES = {"isnan": Val.is_nan, "isinf": lambda x: abs(x) == math.inf, "isfinite": _is_finite}


def _converted(source: DType, target: DType, fail_if: FailIf, element: Element) -> Element:
    """An integer must hold the number, once its fraction is dropped."""
    if target.kind in "iu" and not np.can_cast(source, target):
        limits = np.iinfo(target)
        if source.kind == "f":
            whole = elements.cast(element, source, np.dtype(np.float64)).intrinsic("trunc")
            fail_if(~((whole >= float(limits.min)) & (whole < float(limits.max + 1))))
        else:
            own = np.iinfo(source)
            fail_if((element < max(limits.min, own.min)) | (element > min(limits.max, own.max)))
    if source.kind in "iu" and target.kind in "fc":  # Python makes a float of it first
        element, source = parts_of(element)[0].to(F64), np.dtype(np.float64)
    return elements.cast(element, source, target)


def scalar_code(node: Node) -> Code | None:
    """For an op from numbers and scalars to one of them."""
    types: list[Any] = node.operand_types
    if len(node.results) != 1 or isinstance(node.result.type, Array):
        return None
    match node.op:
        case Arithmetic(function):
            is_square = function == "pow" and constant_of(node.operands[1]) == 2
            square = _SQUARES.get(types[0].kind) if is_square else None
            return square or _ARITHMETIC[types[0].kind].get(function)
        case Math(function) if function in _PREDICATES:
            return _total(_PREDICATES[function])
        case Math(function):
            return functools.partial(_library, function)
        case Choose():
            return _total(elements.choose)
        case MakeComplex():
            return _total(Pair)
        case ToNumber() | ToScalar():
            return functools.partial(_converted, types[0].dtype, node.result.type.dtype)
        case Ufunc(np.multiply) if types[0].dtype.kind == "c":
            return _total(complex_product)
        case Pointwise():
            code = code_for(node.op, [type_.dtype for type_ in types])
            return code and _total(code)
    return None

"""Pointwise ops on elements in registers. A ufunc with no code here runs NumPy's own inner loop."""

from __future__ import annotations

import functools
import math
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from dy2st_ops.library.elementwise import Cast, Copy, Select, Ufunc, loop_dtypes
from dy2st_ops.op import Op
from dy2st_ops.types import DType
from dy2st_runtime.native.kernels import elements
from dy2st_runtime.native.kernels.elements import Element, Pair, partwise
from dy2st_runtime.native.kernels.functions import (
    circular,
    complex_numbers,
    error_function,
    exponential,
    logarithmic,
)
from dy2st_runtime.native.kernels.functions.series import Usually
from dy2st_runtime.native.llvm.machine import processor
from dy2st_runtime.native.llvm.values import Val, select
from dy2st_runtime.native.own_ops import CompareMagnitude
from dy2st_runtime.native.support.layout import inner_loop

Code: TypeAlias = Callable[..., Element]

LOOP_COST = 60  # like every cost, in simple vector instructions
_COSTS = dict.fromkeys(("divide", "reciprocal", "sqrt"), 7)
_COSTS |= dict.fromkeys(("exp", "exp2", "expm1", "sinh", "cosh", "tanh"), 22)
_COSTS |= dict.fromkeys(
    ("log", "log2", "log1p", "sin", "cos", "tan", "floor_divide", "remainder"), 32
)
_COSTS |= dict.fromkeys(("power", "erf", "arcsin", "arccos", "arctan", "arctan2"), 60)


def _is_sign_set(x: Val) -> Val:
    return x.bits_as("i") < 0


def floor_divmod(dividend: Val, divisor: Val) -> tuple[Val, Val]:
    """Of integers, as in NumPy: a divisor of 0 gives 0, and the one overflow wraps."""
    is_signed = dividend.ty.kind == "i"
    traps = (divisor == 0) | (divisor == -1) if is_signed else divisor == 0
    safe = select(traps, 1, divisor)
    quotient = dividend / safe
    remainder = dividend - quotient * safe
    if is_signed:
        rounded_up = (remainder != 0) & ((remainder ^ safe) < 0)
        quotient = quotient - rounded_up.to(dividend.ty)
        remainder = select(rounded_up, remainder + safe, remainder)
    return select(traps, dividend * divisor, quotient), remainder


def _shift(direction: Callable[[Val, Val], Val], x: Val, count: Val) -> Val:
    """A count beyond the width shifts every bit out."""
    beyond = x >> x.ty.bits - 1 if direction is operator.rshift and x.ty.kind == "i" else 0
    return select(count.bits_as("u") < x.ty.bits, direction(x, count), beyond)


def complex_product(a: Pair, b: Pair) -> Pair:
    return Pair(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def _product_in_an_array(a: Pair, b: Pair) -> Pair:
    """NumPy's loops fuse one multiplication of each part, where its scalars and Python do not."""
    if not processor().has_fma:
        return complex_product(a, b)
    real = a.real.intrinsic("fma", b.real, -(a.imag * b.imag))
    return Pair(real, a.real.intrinsic("fma", b.imag, a.imag * b.real))


def complex_equal(a: Pair, b: Pair) -> Val:
    return (a.real == b.real) & (a.imag == b.imag)


_COMPARISONS: dict[np.ufunc, Code] = {
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
}
_BITWISE: dict[np.ufunc, Code] = {
    np.bitwise_and: operator.and_,
    np.bitwise_or: operator.or_,
    np.bitwise_xor: operator.xor,
    np.invert: operator.invert,
}
_BOOLS: dict[np.ufunc, Code] = {
    **_COMPARISONS,
    **_BITWISE,
    **dict.fromkeys((np.logical_and, np.multiply, np.minimum), operator.and_),
    **dict.fromkeys((np.logical_or, np.add, np.maximum), operator.or_),
    np.logical_xor: operator.xor,
    np.logical_not: operator.invert,
}
_REALS: dict[np.ufunc, Code] = {
    **_COMPARISONS,
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.negative: operator.neg,
    np.absolute: abs,
    np.positive: lambda x: x,
    np.conjugate: lambda x: x,
    np.square: lambda x: x * x,
    np.sign: lambda x: select(x > 0, 1, select(x < 0, -1, select(x == 0, 0, x))),
    np.logical_and: lambda a, b: (a != 0) & (b != 0),
    np.logical_or: lambda a, b: (a != 0) | (b != 0),
    np.logical_xor: lambda a, b: (a != 0) ^ (b != 0),
    np.logical_not: lambda x: x == 0,
}
_INTEGERS: dict[np.ufunc, Code] = {
    **_REALS,
    **_BITWISE,
    **dict.fromkeys((np.maximum, np.fmax), lambda a, b: select(a > b, a, b)),
    **dict.fromkeys((np.minimum, np.fmin), lambda a, b: select(a < b, a, b)),
    np.floor_divide: lambda a, b: floor_divmod(a, b)[0],
    np.remainder: lambda a, b: floor_divmod(a, b)[1],
    np.left_shift: functools.partial(_shift, operator.lshift),
    np.right_shift: functools.partial(_shift, operator.rshift),
}
_FLOATS: dict[np.ufunc, Code] = {
    **_REALS,
    np.divide: operator.truediv,
    np.reciprocal: lambda x: 1.0 / x,
    np.fabs: abs,
    np.maximum: lambda a, b: select(a.is_nan(), a, select(a > b, a, b)),
    np.minimum: lambda a, b: select(a.is_nan(), a, select(a < b, a, b)),
    np.fmax: lambda a, b: select(b.is_nan(), a, select(a > b, a, b)),
    np.fmin: lambda a, b: select(b.is_nan(), a, select(a < b, a, b)),
    np.sqrt: lambda x: x.intrinsic("sqrt"),
    np.floor: lambda x: x.intrinsic("floor"),
    np.ceil: lambda x: x.intrinsic("ceil"),
    np.trunc: lambda x: x.intrinsic("trunc"),
    np.rint: lambda x: x.intrinsic("rint"),
    np.copysign: lambda a, b: a.intrinsic("copysign", b),
    np.isnan: Val.is_nan,
    np.isinf: lambda x: abs(x) == math.inf,
    np.isfinite: lambda x: abs(x) < math.inf,
    np.signbit: _is_sign_set,
    np.exp: exponential.exp,
    np.log: logarithmic.log,
    np.log1p: logarithmic.log1p,
    np.tanh: exponential.tanh,
}
_COMPLEX: dict[np.ufunc, Code] = {
    np.add: functools.partial(partwise, operator.add),
    np.subtract: functools.partial(partwise, operator.sub),
    np.negative: functools.partial(partwise, operator.neg),
    np.multiply: _product_in_an_array,
    np.square: lambda x: _product_in_an_array(x, x),
    np.absolute: complex_numbers.magnitude,
    np.conjugate: lambda x: Pair(x.real, -x.imag),
    np.equal: complex_equal,
    np.not_equal: lambda a, b: ~complex_equal(a, b),
}
_BY_KIND = {"b": _BOOLS, "i": _INTEGERS, "u": _INTEGERS, "f": _FLOATS, "c": _COMPLEX}
# These count on a fused multiply-add, or are no faster than NumPy's without one.
_WITH_FMA: dict[tuple[np.ufunc, str], Callable[..., Usually]] = {
    (np.exp2, "f"): exponential.exp2,
    (np.expm1, "f"): exponential.expm1,
    (np.sinh, "f"): exponential.sinh,
    (np.cosh, "f"): exponential.cosh,
    (np.log2, "f"): logarithmic.log2,
    (np.power, "f"): logarithmic.power,
    (np.sin, "f"): circular.sin,
    (np.cos, "f"): circular.cos,
    (np.tan, "f"): circular.tan,
    (np.arcsin, "f"): circular.arcsin,
    (np.arccos, "f"): circular.arccos,
    (np.arctan, "f"): circular.arctan,
    (np.arctan2, "f"): circular.arctan2,
    (np.exp, "c"): complex_numbers.exp,
    (np.divide, "c"): complex_numbers.divide,
}


def own_code(ufunc: np.ufunc, dtypes: Sequence[DType]) -> Code | None:
    dtype = dtypes[0]
    if dtype == np.float16 or any(other != dtype for other in dtypes):
        return None
    if (ufunc, dtype.kind) in _WITH_FMA and processor().has_fma:
        general = _numpy_code(ufunc, (dtype,) * ufunc.nin)
        return general and functools.partial(_unless_rare, _WITH_FMA[ufunc, dtype.kind], general)
    if dtype.kind == "f" and ufunc is getattr(sys.modules.get("scipy.special"), "erf", None):
        return error_function.erf
    return _BY_KIND[dtype.kind].get(ufunc)


def _unless_rare(usual: Callable[..., Usually], general: Code, *operands: Element) -> Element:
    first = usual(*operands)
    f = first.is_rare.function
    result = elements.Register(f, first.result)
    with f.when(first.is_rare.any()):
        result.set(elements.choose(first.is_rare, general(*operands), first.result))
    return result.get()


def _compared_magnitude(comparison: Code, z: Pair, limit: Val) -> Element:
    def exactly(z: Pair, limit: Val) -> Pair:
        return Pair(complex_numbers.magnitude(z), limit)

    return comparison(*elements.parts_of(_unless_rare(complex_numbers.squares, exactly, z, limit)))


@functools.cache
def _numpy_code(ufunc: np.ufunc, inputs: tuple[DType, ...]) -> Code | None:
    dtypes = loop_dtypes(ufunc, inputs)
    characters = "".join(dtype.char for dtype in dtypes)
    loop = inner_loop(ufunc, f"{characters[:-1]}->{characters[-1]}")
    if loop is None or dtypes[:-1] != inputs:
        return None

    def through_memory(*operands: Element) -> Element:
        f, lanes = elements.parts_of(operands[0])[0].function, elements.lanes_of(operands[0])
        # NumPy gives up its vector code if buffers touch, so each has a margin.
        buffers = [f.stack(lanes * dtype.itemsize + 64) for dtype in dtypes]
        for buffer, operand in zip(buffers, operands, strict=False):
            elements.store(buffer, operand)
        function, data = map(f.imported, loop)
        steps = f.stack_of([dtype.itemsize for dtype in dtypes])
        f.run(function, f.stack_of(buffers), f.stack_of([lanes]), steps, data)
        return elements.load(buffers[-1], dtypes[-1], lanes)

    return through_memory


def code_for(op: Op, dtypes: Sequence[DType]) -> Code | None:
    """A function from the operands' elements, all in as many lanes, to the result's."""
    match op:
        case Ufunc(ufunc) if ufunc.nout == 1:
            return own_code(ufunc, dtypes) or _numpy_code(ufunc, tuple(dtypes))
        case CompareMagnitude(ufunc):
            return functools.partial(_compared_magnitude, _COMPARISONS[ufunc])
        case Cast(dtype):
            return lambda x: elements.cast(x, dtypes[0], dtype)
        case Select():
            return lambda test, a, b: elements.choose(elements.truth(test, dtypes[0]), a, b)
        case Copy():
            return lambda x: x
    return None


def cost_of(op: Op, dtypes: Sequence[DType]) -> int:
    if isinstance(op, Ufunc):
        return _COSTS.get(op.ufunc.__name__, 1) if own_code(op.ufunc, dtypes) else LOOP_COST
    return {Copy: 0, CompareMagnitude: 8}.get(type(op), 1)


def identity_of(ufunc: np.ufunc, dtype: DType) -> Any:
    """What a reduction may start from, or None if ours cannot run it in any order."""
    if own_code(ufunc, [dtype]) is None or loop_dtypes(ufunc, (dtype, dtype))[-1] != dtype:
        return None
    if ufunc in (np.maximum, np.fmax, np.minimum, np.fmin):
        is_maximum = ufunc in (np.maximum, np.fmax)
        if dtype.kind == "f":
            return (
                math.nan if ufunc in (np.fmax, np.fmin) else -math.inf if is_maximum else math.inf
            )
        if dtype.kind == "b":
            return not is_maximum
        return np.iinfo(dtype).min if is_maximum else np.iinfo(dtype).max
    is_complex_product = ufunc is np.multiply and dtype.kind == "c"  # 1 * inf has a NaN in it
    return None if is_complex_product else ufunc.identity

"""Division by a short constant in half the time, for loops in which each trip waits for the last.

The reciprocal in two parts gives the quotient to about 100 bits. If the divisor has at most 32,
no quotient comes that close to where its rounding changes, so the result is the very same.
"""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from dy2st_ops.builder import constant_of
from dy2st_ops.ir import Node
from dy2st_ops.library.elementwise import Ufunc
from dy2st_ops.library.numbers import Arithmetic
from dy2st_runtime.native.llvm.machine import processor
from dy2st_runtime.native.llvm.values import Val
from dy2st_runtime.passes.aliases import is_memory

_LIMIT = 2**32  # of the divisor's digits, of its magnitude, and of its reciprocal's
_TINY = 100 << 52  # the bits of a dividend below which the small part could underflow


def short_divisor(node: Node) -> float | None:
    if node.op not in (Ufunc(np.divide), Arithmetic("truediv")) or is_memory(node.result):
        return None
    divisor = constant_of(node.operands[1])
    if not isinstance(divisor, float) or not 1 / _LIMIT < abs(divisor) < _LIMIT:
        return None
    digits = abs(math.frexp(divisor)[0]) * _LIMIT
    is_short = digits.is_integer() and digits != _LIMIT / 2  # a power of two needs no help
    return float(divisor) if is_short and processor().has_fma else None


def divide(dividend: Val, divisor: float) -> Val:
    exact, large = 1 / Fraction(divisor), 1 / divisor
    if abs(large) > abs(exact):  # with one sign for both, zeros and infinities come out right
        large = math.nextafter(large, 0)
    small = float(exact - Fraction(large))
    f = dividend.function
    result = f.variable(dividend.intrinsic("fma", large, dividend * small))
    tiny, behind = f.label(), f.label()
    f.leave_if(abs(dividend).bits_as("u") - 1 < _TINY, tiny)
    with f.aside(tiny):
        result.set(dividend / divisor)
        f.emit('call void asm sideeffect "", ""()')  # or LLVM would always divide, and then choose
        f.jump(behind)
    f.fall_into(behind)
    return result.get()

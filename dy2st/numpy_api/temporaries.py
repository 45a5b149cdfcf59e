"""NumPy computes `x * 2 + y` in the memory of a large `x * 2`, whose order the result so keeps."""

from __future__ import annotations

import enum
import functools
import operator
from typing import Any

import numpy as np

from dy2st.numpy_api.traced import TracedArray
from dy2st_ops.ir import Value
from dy2st_ops.library.elementwise import REUSED_BYTES, Pointwise, ReusingUfunc, Ufunc, loop_dtypes
from dy2st_ops.library.memory import Arrange, EmptyLike
from dy2st_ops.library.products import Matmul
from dy2st_ops.library.reductions import Accumulate, Reduce

_COMMUTATIVE = (np.add, np.multiply, np.bitwise_and, np.bitwise_or, np.bitwise_xor)
REUSING_OPERATORS = (
    *(operator.add, operator.sub, operator.mul, operator.truediv, operator.floordiv),
    *(operator.and_, operator.or_, operator.xor, operator.lshift, operator.rshift),
)
# What these give is no view in NumPy either.
_OWNING = (Pointwise, Reduce, Accumulate, Matmul, EmptyLike, Arrange)


class Holding(enum.Enum):
    ALONE = enum.auto()  # nothing else holds the array
    BORROWED = enum.auto()  # something else does, or it is a view


class HeldArray(TracedArray):
    """An operand of one of the `REUSING_OPERATORS`. Its `holding` is None where that is unknown."""

    __slots__ = ("holding",)

    def __init__(self, value: Value, holding: Holding | None) -> None:
        super().__init__(value)
        self.holding = holding


def op_for(ufunc: np.ufunc, *operands: Any) -> Ufunc:
    """For operands that are not promoted yet. NumPy takes the first that it can."""
    for position, operand in enumerate(operands if ufunc in _COMMUTATIVE else operands[:1]):
        if isinstance(operand, HeldArray) and _may_take_the_result(operand, ufunc, *operands):
            return ReusingUfunc(ufunc, position) if _surely_does(operand) else Ufunc(ufunc)
    return Ufunc(ufunc)


def _may_take_the_result(operand: HeldArray, ufunc: np.ufunc, left: Any, right: Any) -> bool:
    dtype = loop_dtypes(ufunc, (left.dtype, right.dtype))[-1]
    is_alike = left.ndim == right.ndim and operand.dtype == dtype
    return is_alike and operand.holding is not Holding.BORROWED


def _surely_does(operand: HeldArray) -> bool:
    is_temporary = operand.holding is Holding.ALONE and isinstance(operand.value.op, _OWNING)
    return is_temporary and _numpy_reuses_temporaries()


@functools.cache
def _numpy_reuses_temporaries() -> bool:
    """It must see who calls it, and cannot on every platform."""
    shape = 2, REUSED_BYTES // 2
    return bool((np.zeros(shape, np.uint8, "F") + np.zeros(shape, np.uint8)).flags.f_contiguous)

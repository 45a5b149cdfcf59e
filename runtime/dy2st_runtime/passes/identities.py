"""Rules that give an op's results in simpler terms, or None where they do not apply."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from dy2st_ops.builder import Builder, constant_of
from dy2st_ops.ir import Value
from dy2st_ops.library.elementwise import Cast, Ufunc
from dy2st_ops.library.memory import Store
from dy2st_ops.op import Op
from dy2st_ops.types import Scalar

Rewritten: TypeAlias = Sequence[Value] | None
Rule: TypeAlias = Callable[[Builder, Op, Sequence[Value]], Rewritten]


def store_to_itself(builder: Builder, op: Op, operands: Sequence[Value]) -> Rewritten:
    """`x[i] += y` ends by storing the view that it has just changed, which changes nothing."""
    return [] if isinstance(op, Store) and operands[0] is operands[1] else None


def square_by_power(builder: Builder, op: Op, operands: Sequence[Value]) -> Rewritten:
    """A real `x ** 2` is `x * x` to the last bit, unless a float scalar gives it to C's `pow`."""
    if op != Ufunc(np.power) or constant_of(operands[1]) != 2:
        return None
    base = operands[0]
    exact_kinds = "iu" if isinstance(base.type, Scalar) else "iuf"
    return builder.emit(Ufunc(np.square), base) if base.type.dtype.kind in exact_kinds else None


def scalar_as_it_is(builder: Builder, op: Op, operands: Sequence[Value]) -> Rewritten:
    """Only capture tells a scalar from its copy."""
    return operands if isinstance(op, Cast) and operands[0].type == Scalar(op.dtype) else None


IDENTITIES: tuple[Rule, ...] = (store_to_itself, square_by_power, scalar_as_it_is)
